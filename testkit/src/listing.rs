//! A random listing and count of episodes, asked of a snapshot and worked out from the model.

use std::cmp::Ordering;

use episodb::{Order, Snapshot};

use crate::conditions::Conditions;
use crate::{Dice, Model, ModelEpisode, World};

#[derive(Clone, Debug)]
pub struct Listing {
    order: Order,
    is_reversed: bool,
    limit: usize,
    key: Option<String>,
    conditions: Conditions,
}

impl Listing {
    pub fn draw(world: &World, dice: &mut Dice) -> Self {
        Self {
            order: dice.pick(Order::ALL),
            is_reversed: dice.one_in(2),
            limit: dice.pick(&[2, 1, 7, 1000]),
            key: (!dice.one_in(4)).then(|| world.key(dice)),
            conditions: Conditions::draw(world, dice),
        }
    }

    /// Panics at a wrong answer. An error is a fault in the storage.
    pub fn check(&self, model: &Model, snapshot: &Snapshot) -> episodb::Result<()> {
        let mut expected = Vec::from_iter(model.0.iter().filter(|episode| self.conditions.selects(episode)));
        self.check_stats(&expected, model, snapshot)?;
        let key = |episode: &ModelEpisode| match self.order {
            Order::Time => episode.start_time.or(episode.steps.first().and_then(|step| step.time)),
            Order::Outcome => episode.outcome,
            _ => Some(0.0),
        };
        if self.is_reversed {
            expected.reverse();
        }
        expected.sort_by(|a, b| match (key(a), key(b)) {
            (Some(a), Some(b)) if self.is_reversed => b.partial_cmp(&a).unwrap_or(Ordering::Equal),
            (Some(a), Some(b)) => a.partial_cmp(&b).unwrap_or(Ordering::Equal),
            (a, b) => a.is_none().cmp(&b.is_none()),
        });
        let (filter, mut cursor) = (self.conditions.to_filter(), None);
        for start in (0..expected.len().max(1)).step_by(self.limit) {
            let listing = snapshot.episodes_where(&filter).ordered_by(self.order).reversed(self.is_reversed);
            let page = listing.page(self.limit, cursor.as_deref())?;
            let ids = expected[start..].iter().take(self.limit).map(|episode| &*episode.id);
            assert_eq!(
                Vec::from_iter(page.episodes.iter().map(|it| it.id())),
                Vec::from_iter(ids),
                "{self:?}"
            );
            assert_eq!(page.cursor.is_some(), start + self.limit < expected.len(), "{self:?}");
            cursor = page.cursor;
        }
        Ok(())
    }

    fn check_stats(
        &self,
        selected: &[&ModelEpisode],
        model: &Model,
        snapshot: &Snapshot,
    ) -> episodb::Result<()> {
        let finished = model.0.iter().filter(|episode| !episode.unfinished);
        let full = finished.filter_map(|episode| episode.outcome).fold(1.0, f64::max);
        let groups = snapshot.stats(self.key.as_deref(), &self.conditions.to_filter())?;
        assert_eq!(groups.iter().map(|group| group.episodes).sum::<u64>(), selected.len() as u64, "{self:?}");
        for group in groups {
            // In a world, values that filters take for equal are spelt the same.
            let spelling = |it: &ModelEpisode| Some(it.metadata.get(self.key.as_ref()?)?.to_string());
            let own =
                selected.iter().filter(|it| spelling(it) == group.value.as_ref().map(ToString::to_string));
            let judged = own.clone().filter(|episode| episode.failed() || !episode.unfinished);
            let outcomes = Vec::from_iter(judged.filter_map(|episode| episode.outcome));
            let (succeeded, failed) = (
                outcomes.iter().filter(|&&it| it >= full).count(),
                outcomes.iter().filter(|&&it| it <= 0.0).count(),
            );
            let steps = own.clone().map(|episode| episode.steps.len()).sum();
            assert_eq!(
                [group.episodes, group.steps, group.judged, group.succeeded, group.failed],
                [own.count(), steps, outcomes.len(), succeeded, failed].map(|count| count as u64),
                "{group:?} of {self:?}"
            );
            let sum = group.mean_outcome.unwrap_or(0.0) * outcomes.len() as f64;
            assert!((sum - outcomes.iter().sum::<f64>()).abs() < 1e-9, "{group:?} of {self:?}");
        }
        Ok(())
    }
}
