//! From a share of the votes to the chance of being right, by logistic regression on held-out polls.

/// What a poll shows of how far its leader can be trusted.
#[derive(Clone, Copy)]
pub(super) struct Lead {
    /// The leader's share of the votes.
    pub share: f32,
    /// How well its best vote fits the present. A share cannot show that all the votes are poor.
    pub fit: f32,
    pub relevance: f32,
}

impl Lead {
    fn signals(self) -> [f32; 3] {
        let share = self.share.clamp(1e-3, 1.0 - 1e-3);
        [1.0, (share / (1.0 - share)).ln(), self.fit]
    }
}

/// Where the right action stood in a poll.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Placing {
    First,
    Later,
    Absent,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Calibration {
    /// One for each signal.
    pub weights: [f32; 3],
    /// How often another choice was right when the leader was not.
    pub others: f32,
    /// Few of the file's own steps were less relevant than this. Of what is, the regression knows nothing.
    pub least_relevance: f32,
}

/// The weights with which the confidence is the share, and how many polls' worth of evidence they are given.
const PRIOR: [f32; 3] = [0.0, 1.0, 0.0];
const PRIOR_POLLS: f32 = 1.0;
const SWEEPS: usize = 50;

fn chance(weights: &[f32; 3], signals: &[f32; 3]) -> f32 {
    1.0 / (1.0 + (-weights.iter().zip(signals).map(|(weight, signal)| weight * signal).sum::<f32>()).exp())
}

impl Calibration {
    /// None without any polls.
    pub fn fit(polls: &[(Lead, Placing)]) -> Option<Self> {
        let mut relevances: Vec<f32> = polls.iter().map(|(lead, _)| lead.relevance).collect();
        relevances.sort_by(f32::total_cmp);
        let least_relevance = *relevances.get(polls.len() / 50)?;

        // Newton's method, a weight at a time, converges quickly only on signals that are centred.
        let mean =
            |at: usize| polls.iter().map(|(lead, _)| lead.signals()[at]).sum::<f32>() / polls.len() as f32;
        let means = [0.0, mean(1), mean(2)];
        let centred = |(lead, placing): &(Lead, Placing)| {
            (std::array::from_fn(|at| lead.signals()[at] - means[at]), f32::from(*placing == Placing::First))
        };
        let (rows, mut weights): (Vec<([f32; 3], f32)>, _) = (polls.iter().map(centred).collect(), [0.0; 3]);
        for at in (0..3).cycle().take(3 * SWEEPS) {
            let (mut slope, mut curvature) = (PRIOR_POLLS * (weights[at] - PRIOR[at]), PRIOR_POLLS);
            for (signals, is_right) in &rows {
                slope += (chance(&weights, signals) - is_right) * signals[at];
                // The most that it can be, so that no step overshoots.
                curvature += signals[at] * signals[at] / 4.0;
            }
            weights[at] -= slope / curvature;
        }
        weights[0] -= weights[1] * means[1] + weights[2] * means[2];

        let count = |wanted| polls.iter().filter(|(_, placing)| *placing == wanted).count() as f32;
        let others = count(Placing::Later) / (count(Placing::Later) + count(Placing::Absent) + 1.0);
        Some(Self { weights, others, least_relevance })
    }

    pub fn of_leader(&self, lead: Lead) -> f32 {
        chance(&self.weights, &lead.signals()) * self.familiarity(lead)
    }

    /// That of a choice with this `part` of the votes that the leader did not get.
    pub fn of_other(&self, lead: Lead, part: f32) -> f32 {
        let leader = chance(&self.weights, &lead.signals());
        ((1.0 - leader) * self.others * part).min(leader).clamp(0.0, 1.0) * self.familiarity(lead)
    }

    fn familiarity(&self, lead: Lead) -> f32 {
        if lead.relevance < self.least_relevance { lead.relevance / self.least_relevance } else { 1.0 }
    }
}
