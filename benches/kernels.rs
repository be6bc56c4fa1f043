//! The kernels on rows of 384 dimensions that fit the CPU's cache, with each instruction set that it has.
//! Throughput is in rows.

use std::array::from_fn;
use std::hint::black_box;

use criterion::{Criterion, Throughput};
use episodb::unstable::kernels::Instructions;
use fastrand::Rng;

const DIMENSION: usize = 384;
const GROUPS: usize = DIMENSION / 64;
const ROWS: usize = 256;

fn arrays<T, const N: usize>(count: usize, mut number: impl FnMut() -> T) -> Vec<[T; N]> {
    (0..count).map(|_| from_fn(|_| number())).collect()
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    Instructions::all().for_each(|kernels| measure(&mut criterion, kernels));
    criterion.final_summary();
}

fn measure(criterion: &mut Criterion, kernels: Instructions) {
    let (mut group, mut random) = (criterion.benchmark_group(format!("{kernels:?}")), Rng::with_seed(0));
    group.throughput(Throughput::Elements(ROWS as u64));

    let vectors: Vec<[f32; DIMENSION]> = arrays(ROWS, || random.f32() - 0.5);
    group.bench_function("f32", |bencher| {
        bencher.iter(|| vectors.iter().map(|row| kernels.dot(black_box(&vectors[0]), row)).sum::<f32>());
    });
    let (mut rotated, mut spare) = (vectors.clone(), [0.0; DIMENSION]);
    group.bench_function("rotation", |bencher| {
        bencher.iter(|| rotated.iter_mut().for_each(|row| kernels.rotate(black_box(row), &mut spare)));
    });

    let (query, mut out) = (arrays(GROUPS, || random.i8(-63..=63)), [0; ROWS]);
    let bytes = arrays(ROWS * GROUPS, || random.u8(..128));
    group.bench_function("bytes", |bencher| {
        bencher.iter(|| kernels.byte_dots(&query, &bytes, black_box(&mut out)))
    });
    let nibbles = arrays(ROWS * GROUPS, || random.u8(..));
    group.bench_function("nibbles", |bencher| {
        bencher.iter(|| kernels.nibble_dots(&query, &nibbles, black_box(&mut out)));
    });

    let mut products = vec![[0; 64]; ROWS];
    group.bench_function("nibbles for 64 queries", |bencher| {
        bencher.iter(|| kernels.nibble_matrix(&query, &nibbles, black_box(&mut products)));
    });

    let tables = arrays(DIMENSION / 4, || random.u8(..64));
    let signs = arrays(ROWS / 32 * DIMENSION / 8, || random.u8(..));
    group.bench_function("signs", |bencher| bencher.iter(|| kernels.sign_sums(&tables, &signs)));
    group.finish();
}
