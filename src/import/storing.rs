//! Choosing the model for an import's files, and reading them again to store them.

use std::time::Duration;

use super::ahead::{BATCH_BYTES, Backlog, in_batches};
use super::error::ImportError;
use super::files::{Import, passing_over};
use super::input::{Content, Input, chains};
use super::options::Format;
use super::pass::Pass;
use super::reader::Sink;
use super::receipts::Receipts;
use super::summary::Summary;
use crate::export::names::{NO_MODEL, implied_embedder};
use crate::{BuiltinModel, Database, EmbedderId, Snapshot, Transaction};

/// An import that embeds for longer than this is worth a warning.
const SLOW: Duration = Duration::from_secs(60);

impl Import {
    /// The name of the model that a new database of these episodes should have, if it should have one.
    ///
    /// That is the one in their `embedder` fields, which must agree. Without any, episodes with
    /// supplied vectors need no model, coding agents' logs get the [`BuiltinModel`], and others the default one.
    pub fn embedder(&self) -> Result<Option<&str>, ImportError> {
        let mut named = self.surveys().flat_map(|survey| &survey.embedders);
        let has_vectors = self.surveys().any(|survey| survey.has_vectors);
        let is_coding = self.surveys().any(|survey| survey.format.is_some_and(Format::is_of_coding_agent));
        let name = match named.next() {
            None if is_coding && !has_vectors => BuiltinModel::NAME,
            None => implied_embedder(has_vectors),
            Some((name, place)) => match named.find(|(other, _)| *other != name) {
                None => name,
                Some((other, other_place)) => {
                    let problem = format!("the embedder is {other:?}, but at {place} it is {name:?}");
                    return Err(ImportError::invalid(other_place, problem));
                }
            },
        };
        Ok(Some(name).filter(|&name| name != NO_MODEL))
    }

    /// About how long [`run`](Self::run) would spend embedding, if that is more than a few seconds.
    ///
    /// It loads the model, and times it on a sample of the texts that `database` lacks. The
    /// [`BuiltinModel`] takes no time to speak of.
    pub fn embedding_time(&self, database: &Database) -> Result<Duration, ImportError> {
        let model = database.model_for(|| self.wanted_model())?;
        let Some(model) = model.filter(|model| !BuiltinModel::is(&model.id())) else {
            return Ok(Duration::ZERO);
        };
        Ok(self.workload.time(database.snapshot()?.catalog(), &*model, &self.options.secrets)?)
    }

    /// What to tell the user before a [`run`](Self::run) that would [embed](Self::embedding_time) for over a minute.
    pub fn slowness(&self, database: &Database) -> Result<Option<String>, ImportError> {
        let time = self.embedding_time(database)?;
        let about = match (time.as_secs_f64() / 60.0).round() as u64 {
            ..=1 => "a minute".into(),
            minutes @ ..120 => format!("{minutes} minutes"),
            minutes => format!("{} hours", minutes.saturating_add(30) / 60),
        };
        let (name, cost) = (BuiltinModel::NAME, "is hundreds of times as fast, but knows no synonyms");
        Ok((time > SLOW).then(|| format!("embedding will take about {about}; the model `{name}` {cost}")))
    }

    /// Stores the episodes in a transaction of their own, and gives `on_episode` the counts so far after each.
    ///
    /// Other writers [carry on](Database::transact) meanwhile. If one changes an episode that this does too, the
    /// files are read again, and the counts begin anew.
    pub fn run(
        &self,
        database: &Database,
        mut on_episode: impl FnMut(&Summary),
    ) -> Result<Summary, ImportError> {
        database.transact(|transaction| self.store_with_progress(transaction, &mut on_episode))
    }

    /// A [`preview`](Self::preview) of [`run`](Self::run), which names the model that it would use too.
    pub fn dry_run(&self, database: &Database) -> Result<Summary, ImportError> {
        self.wanted_model()?;
        Ok(Summary {
            model: database.model_name(|| self.wanted_model())?,
            ..self.preview(&database.snapshot()?)?
        })
    }

    /// Inserts the episodes that the database lacks, in order. After an error, drop the transaction: it
    /// holds those that came before.
    ///
    /// An episode without an id gets one that comes from its content, so that it is known again. A database that
    /// has had no episodes becomes as private as the files.
    pub fn store(&self, transaction: &mut Transaction) -> Result<Summary, ImportError> {
        self.store_with_progress(transaction, |_| {})
    }

    /// Like [`store`](Self::store), and gives `on_episode` the counts so far after each of the files' episodes.
    pub fn store_with_progress(
        &self,
        transaction: &mut Transaction,
        mut on_episode: impl FnMut(&Summary),
    ) -> Result<Summary, ImportError> {
        if self.episodes() > 0 {
            transaction.decide(|models| {
                Ok::<_, ImportError>(self.embedder()?.map(|name| models.load(name)).transpose()?)
            })?;
        }
        let model = transaction.embedder_id().map(EmbedderId::name).map(str::to_owned);
        let doubt = self.check_origin(transaction.embedder_id())?;
        for input in &self.inputs {
            match &input.content {
                Content::Path(path) => transaction.restrict_if_new(path)?,
                Content::Parts(paths) => {
                    paths.iter().try_for_each(|path| transaction.restrict_if_new(path))?
                }
                Content::Copy(_) => {}
            }
        }
        let before = transaction.before()?;
        transaction.expect(self.episodes().saturating_sub(self.unchanged) as usize);
        let mut summary = self.pass(&before, Some(transaction), &mut on_episode)?;
        let (new, bytes): (Vec<_>, Vec<_>) = self.inputs.iter().filter_map(Input::receipt).unzip();
        let mut receipts = Receipts::of(&before);
        receipts.extend(new);
        if let Some(receipts) = receipts.worth_storing(bytes.iter().sum()).filter(|_| summary.invalid == 0) {
            transaction.set_receipts(receipts);
        }
        summary.notes.extend(doubt);
        Ok(Summary { model, ..summary })
    }

    /// What [`store`](Self::store) would do to `database`.
    pub fn preview(&self, database: &Snapshot) -> Result<Summary, ImportError> {
        self.pass(database, None, &mut |_| {})
    }

    fn wanted_model(&self) -> Result<Option<&str>, ImportError> {
        Ok(self.embedder()?.filter(|_| self.episodes() > 0))
    }

    fn pass<'a>(
        &'a self,
        before: &'a Snapshot,
        transaction: Option<&'a mut Transaction>,
        on_episode: &'a mut dyn FnMut(&Summary),
    ) -> Result<Summary, ImportError> {
        let mut pass = Pass::new(&self.options, before, transaction, self.family.clone(), on_episode);
        pass.summary.already_present = self.unchanged;
        let read = |input: &Input, chain: &[usize], sink: &mut dyn Sink| {
            let sequels =
                chain.iter().map(|&index| self.inputs[index].document()).collect::<Result<Vec<_>, _>>()?;
            let context = input.context(&self.options, &sequels);
            input.read(None, &context, sink).map(|_| context.remarks.take())
        };
        let chained =
            self.inputs.iter().zip(chains(&self.inputs)).filter_map(|(input, chain)| Some((input, chain?)));
        let read_ahead = |(input, chain): (_, Vec<_>)| {
            let mut backlog = Backlog::default();
            let is_small = Input::bytes(input) <= BATCH_BYTES;
            (
                input,
                is_small.then(|| read(input, &chain, &mut backlog).map(|remarks| (backlog, remarks))),
                chain,
            )
        };
        in_batches(
            chained,
            |(input, _)| input.bytes(),
            read_ahead,
            |(input, ahead, chain)| {
                let remarks = match ahead.transpose()? {
                    Some((backlog, remarks)) => backlog.pass_on(&mut pass).map(|()| remarks),
                    None => read(input, &chain, &mut pass),
                };
                remarks.map(|remarks| pass.end_file(&input.name, remarks))
            },
        )?;
        let mut summary = pass.finish()?;
        summary.notes.extend((!self.passed_over.is_empty()).then(|| passing_over(&self.passed_over)));
        Ok(summary)
    }

    /// Texts can be embedded anew, but vectors that are said to belong with another model cannot be used.
    /// Returns a note if there are vectors that are not said to belong with any.
    fn check_origin(&self, model: Option<&EmbedderId>) -> Result<Option<String>, ImportError> {
        let with_vectors = || self.surveys().filter(|survey| survey.has_vectors);
        let is_ours = |name: &str| model.map_or(name == NO_MODEL, |id| id.is_called(name));
        let ours = model.map_or_else(|| NO_MODEL.to_owned(), EmbedderId::exact_name);
        let mut named = with_vectors().flat_map(|survey| &survey.embedders);
        if let Some((name, place)) = named.find(|(name, _)| !is_ours(name)) {
            let problem =
                format!("wrong embedder: these vectors go with {name:?}, and the database's with {ours:?}");
            return Err(ImportError::invalid(place, problem));
        }
        let is_in_doubt = model.is_some() && with_vectors().any(|survey| survey.embedders.is_empty());
        Ok(is_in_doubt
            .then(|| format!("the supplied vectors name no embedder, and are taken for those of {ours:?}")))
    }
}
