//! The kernels, for `benches/kernels.rs` to run with each instruction set.
#![allow(missing_docs, reason = "each is documented where it is defined")]

use std::hint::black_box;

use super::matrix::Product;
use super::scan::Scan;
use super::signs::{LookUp, Tables};
pub use super::simd::Instructions;
use super::{COLUMNS, Panel};

impl Instructions {
    pub fn dot(self, a: &[f32], b: &[f32]) -> f32 {
        self.vectorise(
            #[inline(always)]
            || super::sum_by(a, b, |a, b| a * b),
        )
    }

    pub fn rotate(self, vector: &mut [f32], spare: &mut [f32]) {
        self.vectorise(
            #[inline(always)]
            || super::rotation::rotate(vector, spare),
        );
    }

    pub fn nibble_dots(self, query: &[[i8; 64]], rows: &[[u8; 32]], out: &mut [i32]) {
        self.run(Scan { query, rows, out });
    }

    pub fn byte_dots(self, query: &[[i8; 64]], rows: &[[u8; 64]], out: &mut [i32]) {
        self.run(Scan { query, rows, out });
    }

    /// With `query` in every column.
    pub fn nibble_matrix(self, query: &[[i8; 64]], rows: &[[u8; 32]], out: &mut [[i32; COLUMNS]]) {
        self.run(Product { panel: &Panel::new([query; COLUMNS]), rows, out });
    }

    pub fn sign_sums(self, tables: &[[u8; 16]], blocks: &[[u8; 32]]) {
        let (tables, visit) = (&Tables::new(tables), |sums, _: &[[u8; 32]]| _ = black_box(sums));
        self.run(LookUp { tables, blocks, length: tables.rows(), visit });
    }
}
