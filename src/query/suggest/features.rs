//! The considerations by which a vote is weighed, and their default weights.

use std::ops::{Index, IndexMut};

macro_rules! features {
    ($($(#[$about:meta])* $feature:ident = $weight:literal,)*) => {
        /// Each adds its value, times its weight, to the natural logarithm of a vote's weight. A tuned file keeps its
        /// weights under these names, so a feature that changes its meaning needs a new one.
        #[derive(Clone, Copy, Debug)]
        pub(super) enum Feature {
            $($(#[$about])* $feature,)*
        }

        /// Fitted across the public trajectories. `cargo bench --bench models -- defaults` fits them again.
        pub(super) const DEFAULTS: Features = Features([$($weight),*]);
        pub(super) const NAMES: [&str; COUNT] = [$(stringify!($feature)),*];
        pub(super) const COUNT: usize = [$($weight),*].len();
    };
}

features! {
    /// The cosine of the tasks, times that facet's share. The next three are likewise.
    Task = 7.0,
    Observation = 4.3,
    LastAction = 8.0,
    EarlierActions = 12.6,

    /// The share of the tasks' terms that no analogy explains.
    OtherTask = -0.8,
    /// The same, of the terms that decide what is done.
    TellingWords = -0.1,
    /// The milestones that we have both passed, in order.
    SharedMilestones = 0.3,
    /// Those that only they have passed.
    TheirMilestones = -0.4,
    /// Those that their episode never passes.
    MissedMilestones = -0.7,
    /// How far their step is one.
    Milestone = 0.5,

    /// Whether it is their first step, if I tell of no actions.
    Start = 3.0,
    /// Whether we have taken as many steps.
    SameStep = 0.7,
    /// How far apart our numbers of steps are, as a ratio.
    Distance = -0.3,
    /// Whether our last actions have the same verb, or call the same tool.
    LastVerb = 0.1,
    /// Whether we have used it as many times running.
    Streak = 1.4,
    /// Whether our last three verbs are the same, with such a run counted once.
    RecentVerbs = 0.1,
    /// The share of the verbs that either of us has used that both have.
    Verbs = 1.2,
    /// Whether only one of us was working through a list that has more.
    ListEnded = -0.1,

    /// The share of the tasks' things that only one of us sees.
    Sight = -4.5,
    /// Whether our observations begin alike.
    Opening = 0.1,
    /// The share of the words and shapes in either observation that both have.
    Words = 2.5,
    /// Whether we see unused identifiers of the same shapes.
    FreshShapes = 0.5,

    /// How much more often I have taken my action than they had theirs, and how much less.
    Repeats = -0.5,
    FewerRepeats = -3.4,
    /// Whether the verb is new to me, and was not to them.
    NewVerb = -1.2,
    /// The instances that I have used before, where theirs were new to them, and the reverse.
    KnownForNew = -1.0,
    NewForKnown = -0.6,
    /// Those that we have both used, but last in different ways.
    OtherUse = -0.1,
    /// How much less of my action the task names than of theirs, and how much more.
    LessInTask = -1.2,
    MoreInTask = -0.6,
    /// The same for the observation.
    LessInSight = -2.0,
    MoreInSight = -2.3,
    /// How far the two differ in how much of them the last action named.
    OtherFocus = -2.9,
    /// How many more of my arguments than of theirs nothing has named, as a ratio.
    Unseen = -3.0,

    /// Whether my action would go on with a list that has more.
    ContinuesList = 0.2,
    /// Whether they used the verb on a new identifier, of a shape of which I have none left for it.
    Lacking = -2.0,
    /// The share of the words of a tool's name that the task, the observation and my last action have.
    NamedInTask = 0.2,
    NamedInSight = 0.4,
    NamedInLastAction = 1.0,

    /// Whether my action differs from theirs in more than numbers.
    Reworded = -0.5,
    /// Whether it is not the analogy's wording but an item of a list, an extract of my task, or theirs unchanged.
    FromList = -1.5,
    FromTask = -1.5,
    Verbatim = -1.1,
}

/// A number for each feature: a vote's values, or their weights.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Features(pub [f32; COUNT]);

impl Features {
    pub const ZERO: Self = Self([0.0; COUNT]);

    pub fn dot(&self, other: &Self) -> f32 {
        // Separate sums let the compiler use vectors.
        let mut sums = [0.0; 4];
        (0..COUNT).for_each(|at| sums[at % 4] += self.0[at] * other.0[at]);
        sums.iter().sum()
    }
}

impl Index<Feature> for Features {
    type Output = f32;

    fn index(&self, feature: Feature) -> &f32 {
        &self.0[feature as usize]
    }
}

impl IndexMut<Feature> for Features {
    fn index_mut(&mut self, feature: Feature) -> &mut f32 {
        &mut self.0[feature as usize]
    }
}
