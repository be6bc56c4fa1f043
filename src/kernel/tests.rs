//! Every instruction set that the CPU has must give what plain arithmetic does.

use std::array::from_fn;

use fastrand::Rng;

use super::cosines::Cosines;
use super::floats::{CHUNK, EachHighest, EachReaching, TakeFirst};
use super::groups::Group;
use super::matrix::Product;
use super::scan::Scan;
use super::signs::{LARGEST, LookUp, SignRow, Table, Tables};
use super::*;

fn check_products<G: Group>(queries: &[Vec<QueryGroup>], rows: &[G], number: impl Fn(&G, usize) -> u8) {
    let groups = queries[0].len();
    let plain = |query: &[QueryGroup], row: &[G]| -> i32 {
        let product =
            |i: usize| i32::from(query[i / GROUP][i % GROUP]) * i32::from(number(&row[i / GROUP], i % GROUP));
        (0..groups * GROUP).map(product).sum()
    };
    let of_row = |row| from_fn(|column| queries.get(column).map_or(0, |query| plain(query, row)));
    let expected: Vec<[i32; COLUMNS]> = rows.chunks(groups).map(of_row).collect();
    let panel = &Panel::new(queries.iter().map(Vec::as_slice));
    for set in Instructions::all() {
        let (mut scanned, mut multiplied) = (vec![1; expected.len()], vec![[1; COLUMNS]; expected.len()]);
        set.run(Scan { query: &queries[0], rows, out: &mut scanned });
        set.run(Product { panel, rows, out: &mut multiplied });
        assert!(scanned.iter().eq(expected.iter().map(|dots| &dots[0])), "{set:?}, {groups} groups");
        assert!(multiplied == expected, "{set:?}, {groups} groups");
    }
}

fn nibble(code: &CodeGroup, dimension: usize) -> u8 {
    code[dimension % 32] >> (dimension / 32 * 4) & 15
}

fn arrays<T, const N: usize>(count: usize, mut number: impl FnMut() -> T) -> Vec<[T; N]> {
    (0..count).map(|_| from_fn(|_| number())).collect()
}

#[test]
fn products_equal_the_plain_sum() {
    let mut random = Rng::with_seed(1);
    for (groups, rows) in (1..=13).flat_map(|groups| (0..=9).map(move |rows| (groups, rows))) {
        let columns = if rows == 5 { COLUMNS } else { random.usize(1..COLUMNS) };
        let mut queries =
            |most: i8| Vec::from_iter((0..columns).map(|_| arrays(groups, || random.i8(-most..=most))));
        let (narrow, wide) = (queries(LARGEST_FOR_BYTES), queries(i8::MAX));
        check_products(&narrow, &arrays(groups * rows, || random.u8(..128)), |row: &ByteGroup, i| row[i]);
        check_products(&wide, &arrays(groups * rows, || random.u8(..)), nibble);
    }
}

#[test]
fn extreme_values_do_not_overflow() {
    for groups in [4, 5, 6, crate::limits::DIMENSION / GROUP] {
        let queries = |levels: [i8; 2]| levels.map(|level| vec![[level; GROUP]; groups]);
        let bytes = vec![[127; GROUP]; 5 * groups];
        check_products(&queries([-LARGEST_FOR_BYTES, LARGEST_FOR_BYTES]), &bytes, |row, i| row[i]);
        check_products(&queries([i8::MIN, i8::MAX]), &vec![[0xff; GROUP / 2]; 5 * groups], nibble);
    }
}

#[test]
fn look_ups_equal_the_plain_sum() {
    let mut random = Rng::with_seed(1);
    for (count, least) in [(8, 0), (48, 0), (512, 0), (512, LARGEST)] {
        let (tables, length): (Vec<Table>, _) = (arrays(2 * count, || random.u8(least..=LARGEST)), count + 3);
        let blocks: Vec<SignRow> = arrays(2 * length, || random.u8(..));
        let plain = |rows: &[SignRow]| {
            let entry = |half: usize, slot: usize| {
                tables[half][usize::from(rows[half / 2][slot] >> (half % 2 * 4) & 15)]
            };
            (
                from_fn(|slot| (0..2 * count).map(|half| u16::from(entry(half, slot))).sum()),
                rows[count..].to_vec(),
            )
        };
        let expected: Vec<([u16; 32], _)> = blocks.chunks(length).map(plain).collect();
        for set in Instructions::all() {
            let mut found = Vec::new();
            let visit = |sums, rest: &[SignRow]| found.push((sums, rest.to_vec()));
            set.run(LookUp { tables: &Tables::new(&tables), blocks: &blocks, length, visit });
            assert!(found == expected, "{set:?}, {count} rows");
        }
    }
}

#[test]
fn searches_among_floats_equal_the_plain_ones() {
    let mut random = Rng::with_seed(1);
    let mut number = || if random.u8(..8) == 0 { f32::NEG_INFINITY } else { f32::from(random.i8(-20..20)) };
    let highest = |chunk: &[f32]| chunk.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    let (rows, thresholds): (Vec<[f32; 64]>, [f32; 64]) = (arrays(100, &mut number), from_fn(|_| number()));
    let chunks = rows.as_flattened().as_chunks::<CHUNK>().0;
    for set in Instructions::all() {
        let (mut highests, mut reaching) = (Vec::new(), Vec::new());
        set.run(EachHighest { chunks, visit: |found| highests.push(found) });
        assert!(chunks.iter().map(|chunk| highest(chunk)).eq(highests), "{set:?}");
        set.run(EachReaching { rows: &rows, thresholds: &thresholds, visit: |bits| reaching.push(bits) });
        let bits = |row: &[f32; 64]| (0..64).map(|i| u64::from(row[i] >= thresholds[i]) << i).sum::<u64>();
        assert!(rows.iter().map(bits).eq(reaching), "{set:?}");
        for chunk in chunks {
            let (least, mut taken, mut expected) = (highest(chunk), *chunk, *chunk);
            let first = chunk.iter().position(|&number| number == least).unwrap();
            expected[first] = f32::NEG_INFINITY;
            assert_eq!(
                set.run(TakeFirst { chunk: &mut taken, least }),
                (first, highest(&expected)),
                "{set:?}"
            );
            assert_eq!(taken, expected, "{set:?}");
        }
    }
}

#[test]
fn a_matrix_of_cosines_equals_each_by_itself() {
    let mut random = Rng::with_seed(1);
    for (dimension, count, height) in [(1, 1, 1), (31, 16, 8), (64, 17, 9), (100, 40, 3), (384, 35, 19)] {
        let [vectors, rows] = [count, height].map(|count| {
            Vec::from_iter((0..count).map(|_| Vec::from_iter((0..dimension).map(|_| random.f32() - 0.5))))
        });
        let expected =
            Vec::from_iter(rows.iter().flat_map(|row| vectors.iter().map(|vector| dot(row, vector))));
        let (columns, rows) =
            (&Columns::new(&vectors, dimension), &Vec::from_iter(rows.iter().map(Vec::as_slice)));
        for set in Instructions::all() {
            let mut out = vec![9.0; expected.len()];
            set.run(Cosines { columns, rows, out: &mut out });
            assert!(out == expected, "{set:?}, {dimension} dimensions");
        }
    }
}

/// An index's codes are verified by their bytes, so no CPU may round differently.
#[test]
fn floats_are_the_same_to_the_bit() {
    let mut random = Rng::with_seed(1);
    for length in [64, 192, 384, 1024] {
        let [a, b] = [(); 2].map(|()| Vec::from_iter((0..length).map(|_| random.f32() - 0.5)));
        let bits = |set: Instructions| {
            let (mut rotated, mut spare) = (a.clone(), b.clone());
            let sum = set.vectorise(
                #[inline(always)]
                || {
                    rotation::rotate(&mut rotated, &mut spare);
                    sum_by(&a, &b, |a, b| a * b)
                },
            );
            Vec::from_iter(rotated.into_iter().chain([sum]).map(f32::to_bits))
        };
        let all: Vec<_> = Instructions::all().map(bits).collect();
        assert!(all.iter().all(|bits| *bits == all[0]), "{length} numbers");
    }
}

#[test]
#[cfg(feature = "embed")]
fn a_layers_product_equals_the_plain_sum() {
    use super::linear::{Block, Linear};

    // Small whole numbers are summed exactly, in any order.
    let mut random = Rng::with_seed(1);
    let mut number = || f32::from(random.i8(-9..9));
    for (depth, width, groups, adds) in
        [(1, 2, 1, false), (3, 4, 2, true), (8, 6, 7, false), (700, 2, 20, true)]
    {
        let stride = depth + 1;
        let (weights, biases): (Vec<[f32; 4]>, Vec<[f32; 4]>) =
            (arrays(4 * width * depth, &mut number), arrays(width, &mut number));
        let [input, before] = [stride, width].map(|blocks| {
            Vec::from_iter(
                arrays::<f32, 16>(groups * blocks, &mut number).into_iter().map(bytemuck::cast::<_, Block>),
            )
        });
        let plain = |index: usize| {
            let (block, token, feature) = (index / 16, index / 4 % 4, index % 4);
            let (group, quad) = (block / width, block % width);
            let product = |i: usize| {
                weights[(4 * quad + feature) * depth + i / 4][i % 4]
                    * input[group * stride + i / 4].0[token][i % 4]
            };
            (0..4 * depth).map(product).sum::<f32>()
                + biases[quad][feature]
                + f32::from(adds) * before[block].0[token][feature]
        };
        let expected = Vec::from_iter((0..16 * before.len()).map(plain));
        for set in Instructions::all() {
            let (mut output, [weights, biases]) =
                (before.clone(), [&weights, &biases].map(|it| bytemuck::cast_slice(it)));
            set.run(Linear { weights, depth, biases, input: &input, stride, output: &mut output, adds });
            assert!(bytemuck::cast_slice::<_, f32>(&output) == expected, "{set:?}, depth {depth}");
        }
    }
}
