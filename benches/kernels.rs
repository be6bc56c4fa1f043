//! The kernels on rows of 384 dimensions that fit the CPU's cache. Throughput is in rows.

use std::array::from_fn;
use std::hint::black_box;

use criterion::{Criterion, Throughput};
use episodb::unstable::kernels;
use fastrand::Rng;

const DIMENSION: usize = 384;
const GROUPS: usize = DIMENSION / 64;
const ROWS: usize = 256;

fn arrays<T, const N: usize>(count: usize, mut number: impl FnMut() -> T) -> Vec<[T; N]> {
    (0..count).map(|_| from_fn(|_| number())).collect()
}

fn main() {
    let (mut criterion, mut random) = (Criterion::default().configure_from_args(), Rng::with_seed(0));
    let mut group = criterion.benchmark_group("kernels");
    group.throughput(Throughput::Elements(ROWS as u64));

    let vectors: Vec<[f32; DIMENSION]> = arrays(ROWS, || random.f32() - 0.5);
    group.bench_function("f32", |bencher| {
        bencher.iter(|| vectors.iter().map(|row| kernels::dot(black_box(&vectors[0]), row)).sum::<f32>());
    });
    let (mut rotated, mut spare) = (vectors.clone(), [0.0; DIMENSION]);
    group.bench_function("rotation", |bencher| {
        bencher.iter(|| rotated.iter_mut().for_each(|row| kernels::rotate(black_box(row), &mut spare)));
    });

    let (query, mut out) = (arrays(GROUPS, || random.i8(-63..=63)), [0; ROWS]);
    let bytes = arrays(ROWS * GROUPS, || random.u8(..128));
    group.bench_function("bytes", |bencher| {
        bencher.iter(|| kernels::byte_dots(&query, &bytes, black_box(&mut out)))
    });
    let nibbles = arrays(ROWS * GROUPS, || random.u8(..));
    group.bench_function("nibbles", |bencher| {
        bencher.iter(|| kernels::nibble_dots(&query, &nibbles, black_box(&mut out)));
    });

    let tables = arrays(DIMENSION / 8, || from_fn(|_| random.u8(..64)));
    let signs = arrays(ROWS / 32 * tables.len(), || random.u8(..));
    group.bench_function("signs", |bencher| {
        bencher.iter(|| {
            for block in signs.chunks(tables.len()) {
                black_box(kernels::sign_sums(&tables, block));
            }
        });
    });
    group.finish();
    criterion.final_summary();
}
