//! How well the confidence of some answers tells the right from the wrong.

/// An answer's confidence, and whether it was right. None for a step with no answer.
pub(super) type Verdict = Option<(f32, bool)>;

const BINS: usize = 10;

pub(super) fn accuracy(verdicts: &[Verdict]) -> f64 {
    verdicts.iter().flatten().filter(|(_, is_right)| *is_right).count() as f64 / verdicts.len().max(1) as f64
}

/// The largest share of the steps that some least confidence answers with nine in ten right.
pub(super) fn coverage_at_90(verdicts: &[Verdict]) -> f64 {
    let mut answers: Vec<(f32, bool)> = verdicts.iter().flatten().copied().collect();
    answers.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (mut answered, mut right, mut most) = (0, 0, 0);
    for equals in answers.chunk_by(|a, b| a.0 == b.0) {
        answered += equals.len();
        right += equals.iter().filter(|(_, is_right)| *is_right).count();
        most = if 10 * right >= 9 * answered { answered } else { most };
    }
    most as f64 / verdicts.len().max(1) as f64
}

/// The expected calibration error: the mean gap between confidence and accuracy, in bins of equal width.
pub(super) fn calibration_error(verdicts: &[Verdict]) -> f64 {
    let mut gaps = [0.0; BINS];
    for &(confidence, is_right) in verdicts.iter().flatten() {
        gaps[((confidence * BINS as f32) as usize).min(BINS - 1)] +=
            f64::from(confidence) - f64::from(is_right);
    }
    gaps.map(f64::abs).iter().sum::<f64>() / verdicts.iter().flatten().count().max(1) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn coverage_and_calibration_are_those_worked_out_by_hand() {
        let mut verdicts = vec![Some((0.95, true)); 9];
        verdicts.extend([Some((0.85, false)), Some((0.25, false)), Some((0.25, true))]);
        verdicts.resize(20, None);
        assert_eq!((accuracy(&verdicts), coverage_at_90(&verdicts)), (0.5, 0.5));
        assert!((calibration_error(&verdicts) - (0.45 + 0.85 + 0.5) / 12.0).abs() < 1e-6);
        // No threshold can part equals.
        assert_eq!(coverage_at_90(&[Some((0.5, true)), Some((0.5, false))]), 0.0);
    }
}
