//! Pairing rows with columns so that the total score is highest: the Hungarian method.

/// Assigns a distinct column to each row of `scores`, which must be finite and not negative. With more rows
/// than columns, an unmatched row gets a column past the end.
pub(super) fn assign(scores: &[Vec<f32>]) -> Vec<usize> {
    let columns = scores.first().map_or(0, Vec::len).max(scores.len());
    let cost = |row: usize, column: usize| scores[row].get(column).map_or(0.0, |&score| -f64::from(score));
    let (mut row_prices, mut column_prices) = (vec![0.0; scores.len()], vec![0.0; columns]);
    let mut owners: Vec<Option<usize>> = vec![None; columns];
    for newcomer in 0..scores.len() {
        // Dijkstra's search for the cheapest chain of moves that ends at a free column.
        let (mut distances, mut reached_from) = (vec![f64::INFINITY; columns], vec![None; columns]);
        let (mut settled, mut row, mut via, mut distance) = (vec![false; columns], newcomer, None, 0.0);
        let free = loop {
            let mut nearest = None;
            for column in (0..columns).filter(|&column| !settled[column]) {
                let through = distance + cost(row, column) - row_prices[row] - column_prices[column];
                if through < distances[column] {
                    (distances[column], reached_from[column]) = (through, via);
                }
                if nearest.is_none_or(|nearest| distances[column] < distances[nearest]) {
                    nearest = Some(column);
                }
            }
            // There are as many columns as rows, so one is always left.
            let column = nearest.unwrap_or_default();
            (settled[column], via, distance) = (true, nearest, distances[column]);
            match owners[column] {
                Some(owner) => row = owner,
                None => break column,
            }
        };
        row_prices[newcomer] += distance;
        for column in (0..columns).filter(|&column| settled[column]) {
            column_prices[column] -= distance - distances[column];
            owners[column].into_iter().for_each(|owner| row_prices[owner] += distance - distances[column]);
        }
        for column in std::iter::successors(Some(free), |&column| reached_from[column]) {
            owners[column] = reached_from[column].map_or(Some(newcomer), |from| owners[from]);
        }
    }
    let mut assigned = vec![0; scores.len()];
    for (column, owner) in owners.into_iter().enumerate() {
        owner.into_iter().for_each(|row| assigned[row] = column);
    }
    assigned
}

#[cfg(test)]
mod tests {
    use super::*;

    fn best_total(scores: &[Vec<f32>], taken: u32) -> f32 {
        let Some((row, rest)) = scores.split_first() else { return 0.0 };
        let free = (0..row.len()).filter(|column| taken >> column & 1 == 0);
        free.map(|column| row[column] + best_total(rest, taken | 1 << column))
            .fold(best_total(rest, taken), f32::max)
    }

    #[test]
    fn no_pairing_scores_higher() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let (rows, columns, levels) = (random.usize(..6), random.usize(..6), random.u8(1..40));
            let mut row = |_| (0..columns).map(|_| f32::from(random.u8(..=levels))).collect();
            let scores: Vec<Vec<f32>> = (0..rows).map(&mut row).collect();
            let mut assigned = assign(&scores);
            let total: f32 = scores.iter().zip(&assigned).filter_map(|(row, &column)| row.get(column)).sum();
            assert_eq!(total, best_total(&scores, 0), "{scores:?}");
            assigned.sort_unstable();
            assert!(assigned.is_sorted_by(|a, b| a < b), "{scores:?}");
        }
    }
}
