//! Changing the episodes that a database has from its bases. The changes go to its own file, as overrides.

use super::Transaction;
use crate::catalog::{Membership, Record};
use crate::error::{Error, Result};
use crate::limits;
use crate::query::EpisodeView;
use crate::types::{Episode, Judgement, Override, Value};
use crate::write::validate;

impl Transaction {
    fn overriding(&self, id: &str) -> Option<&Override> {
        self.changes.base().properties.overrides.get(id)
    }

    /// The head of episode `id`, if with the changes so far a base gives it. It may be in another scope.
    fn inherited_head(&self, id: &str) -> Result<Option<Record<'_>>> {
        let catalog = &self.before.catalog;
        if catalog.bases() == 0 || matches!(self.overriding(id), Some(Override::Hidden | Override::Replaced))
        {
            return Ok(None);
        }
        Ok(catalog.find(id)?.filter(|head| catalog.layer_of(head.ordinal) < catalog.bases()))
    }

    /// The same, if it is in the scope, as it was before the changes.
    pub(super) fn inherited(&self, id: &str) -> Result<Option<EpisodeView>> {
        let (catalog, Some(head)) = (&self.before.catalog, self.inherited_head(id)?) else { return Ok(None) };
        let head = Membership::new(self.changes.scope(), catalog)?.admit(Some(head))?;
        head.map(|head| EpisodeView::new(catalog, head)).transpose()
    }

    pub(super) fn check_not_inherited(&self, id: &str) -> Result<()> {
        self.inherited_head(id)?.map_or(Ok(()), |_| Err(Error::DuplicateId { id: id.into() }))
    }

    pub(super) fn is_in_a_base(&self, id: &str) -> Result<bool> {
        self.before.bases.iter().try_fold(false, |found, base| Ok(found || base.catalog.find(id)?.is_some()))
    }

    /// Has `store` put an episode into the file, where it replaces any that a base gives its `id`.
    pub(super) fn replacing(&mut self, id: &str, store: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        if self.inherited(id)?.is_none() {
            return self.check_not_inherited(id).and_then(|()| store(self));
        }
        store(self)?;
        self.changes.set_override(id, Some(Override::Replaced));
        Ok(())
    }

    fn judgement(&self, id: &str) -> Judgement {
        if let Some(Override::Judged(judgement)) = self.overriding(id) {
            judgement.clone()
        } else {
            Judgement::default()
        }
    }

    /// A copy of `inherited` with the changes so far. Steps can be added only to one in the file itself.
    pub(super) fn copy_of(&self, inherited: &EpisodeView) -> Result<Episode> {
        let mut episode = inherited.to_episode()?;
        self.judgement(inherited.id()).apply_to(&mut episode);
        Ok(episode)
    }

    pub(super) fn judge_outcome(&mut self, id: &str, outcome: Option<f64>) -> Result<()> {
        validate::number(outcome, format_args!("episode {id:?}, outcome"))?;
        let judgement = Judgement { outcome: Some(outcome), ..self.judgement(id) };
        self.changes.set_override(id, Some(Override::Judged(judgement)));
        Ok(())
    }

    pub(super) fn judge_metadata(
        &mut self,
        inherited: &EpisodeView,
        key: &str,
        value: Option<Value>,
    ) -> Result<()> {
        let (id, scope) = (inherited.id(), self.changes.scope());
        let place = format_args!("episode {id:?}");
        scope.check(place, key, value.as_ref())?;
        if scope.iter().any(|(own, _)| own == key) {
            return Ok(());
        }
        validate::pair(place, key, value.as_ref().unwrap_or(&Value::Bool(false)))?;
        let (mut judgement, mut judged) = (self.judgement(id), Episode::new(id));
        judgement.metadata.insert(key.into(), value);
        judged.metadata.extend(inherited.metadata()?.into_iter().map(|(key, value)| (key.to_owned(), value)));
        judgement.apply_to(&mut judged);
        limits::check(place, judged.metadata.len(), "metadata keys", limits::METADATA_KEYS)?;
        self.changes.set_override(id, Some(Override::Judged(judgement)));
        Ok(())
    }
}
