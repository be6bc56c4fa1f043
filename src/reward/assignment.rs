//! Pairing rows with columns so that the total score is highest.

/// The score of a pair that may not be made.
pub(super) const BARRED: f32 = -1.0;

/// Gives each row of `scores`, which has `width` columns, a column of its own, or none. Scores are finite, and
/// either [`BARRED`] or not negative.
pub(super) fn assign(scores: &[f32], width: usize) -> Vec<Option<usize>> {
    // Most often no two rows want one column.
    let best = |row: &[f32]| {
        (0..width).rev().filter(|&at| row[at] != BARRED).max_by(|&a, &b| row[a].total_cmp(&row[b]))
    };
    let favourites: Vec<_> = scores.chunks(width.max(1)).map(best).collect();
    let mut wanted: Vec<_> = favourites.iter().flatten().collect();
    wanted.sort_unstable();
    if wanted.is_sorted_by(|a, b| a < b) {
        return favourites;
    }
    let score = |row: usize, column: usize| {
        Some(*scores[row * width..][..width].get(column)?).filter(|&score| score != BARRED)
    };
    // A pair that scores nothing is still better than none, since it says what was found.
    let cost = |row, column| score(row, column).map_or(0.0, |score| -f64::from(score) - 1e-9);
    let columns = cheapest(favourites.len(), width.max(favourites.len()), cost).into_iter().enumerate();
    columns.map(|(row, column)| score(row, column).map(|_| column)).collect()
}

/// The Hungarian method.
fn cheapest(rows: usize, columns: usize, cost: impl Fn(usize, usize) -> f64) -> Vec<usize> {
    let (mut row_prices, mut column_prices) = (vec![0.0; rows], vec![0.0; columns]);
    let mut owners: Vec<Option<usize>> = vec![None; columns];
    for newcomer in 0..rows {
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
                // Among equals a free column ends the search at once.
                let key = |column: usize| (distances[column], owners[column].is_some());
                if nearest.is_none_or(|nearest| key(column) < key(nearest)) {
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
    let mut assigned = vec![0; rows];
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
            let mut row = |_| (0..columns).map(|_| f32::from(random.u8(..=levels)) + BARRED).collect();
            let scores: Vec<Vec<f32>> = (0..rows).map(&mut row).collect();
            let assigned = assign(&scores.concat(), columns);
            let total: f32 =
                scores.iter().zip(&assigned).filter_map(|(row, &column)| Some(row[column?])).sum();
            assert_eq!(total, best_total(&scores, 0), "{scores:?}");
            let mut taken: Vec<_> = assigned.into_iter().flatten().collect();
            taken.sort_unstable();
            assert!(taken.is_sorted_by(|a, b| a < b), "{scores:?}");
        }
    }
}
