//! Generators, and calls that the tests share.

use lanegrid::sparse::{DeviceMatrix, Index, Matrix};
use lanegrid::{Device, Float, Result};
use nalgebra_sparse::CsrMatrix;
use ndarray::Array1;
use proptest::prelude::*;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

/// Row lengths, as stretches of equal rows: empty, short, near a power of two, and very long.
pub fn lengths() -> impl Strategy<Value = Vec<usize>> {
    let near_power =
        (4..13_u32, 0..3_usize).prop_map(|(power, step)| 2_usize.pow(power) + step - 1);
    let stretch = prop_oneof![
        3 => (Just(0), 1..40_usize),
        1 => (Just(0), 1000..12_000_usize),
        2 => (Just(1), 1..3000_usize),
        3 => (2..20_usize, 1..200_usize),
        2 => (20..200_usize, 1..20_usize),
        3 => (near_power, 1..4_usize),
        1 => (2000..12_000_usize, Just(1)),
    ];
    prop::collection::vec(stretch, 0..10).prop_map(|stretches| {
        stretches.into_iter().flat_map(|(length, rows)| vec![length; rows]).collect()
    })
}

pub fn offsets(lengths: &[usize]) -> Vec<usize> {
    let ends = lengths.iter().scan(0, |end, length| {
        *end += length;
        Some(*end)
    });
    [0].into_iter().chain(ends).collect()
}

/// Values in `[−1, 1]` that `f32` holds exactly.
pub fn noise(len: usize, rng: &mut SmallRng) -> Vec<f64> {
    (0..len).map(|_| rng.random_range(-1.0..1.0_f32).into()).collect()
}

/// A matrix with these rows. Its columns come from a window that moves now and then, so that some
/// stretches of entries span less than 2¹⁶ columns and others more.
pub fn matrix(lengths: &[usize], seed: u64) -> CsrMatrix<f64> {
    let rng = &mut SmallRng::seed_from_u64(seed);
    let window = lengths.iter().max().map_or(0, |longest| 2 * longest);
    let width = window + [0, 50, 100_000][rng.random_range(0..3)];
    let (mut columns, mut first) = (Vec::new(), 0);
    for &length in lengths {
        if rng.random_range(0..3000) < length {
            first = rng.random_range(0..=width - window);
        }
        let mut row = rand::seq::index::sample(rng, window, length).into_vec();
        row.sort_unstable();
        columns.extend(row.iter().map(|column| first + column));
    }
    let values = noise(columns.len(), rng);
    CsrMatrix::try_from_csr_data(lengths.len(), width, offsets(lengths), columns, values).unwrap()
}

/// `A x`, into a vector that held NaNs.
pub fn times<T: Float, I: Index>(device: &Device, a: &Matrix<'_, T, I>, x: &[T]) -> Result<Vec<T>> {
    let a = DeviceMatrix::upload(device, a)?;
    let mut y = Array1::from_elem(a.shape()[0], T::nearest(f64::NAN));
    a.spmv(T::from(1.0), ndarray::aview1(x), T::ZERO, &mut y)?;
    Ok(y.to_vec())
}

/// The entries of a matrix, in its own order.
pub fn triplets(matrix: &Matrix<'_, f64>) -> Vec<(usize, usize, f64)> {
    let row = |stored: usize| matrix.stored_rows().map_or(stored, |rows| rows[stored] as usize);
    let ranges = matrix.offsets().windows(2).map(|pair| pair[0] as usize..pair[1] as usize);
    let entry = |stored, k: usize| (row(stored), matrix.columns()[k] as usize, matrix.values()[k]);
    ranges.enumerate().flat_map(|(stored, range)| range.map(move |k| entry(stored, k))).collect()
}

/// The same for nalgebra-sparse.
pub fn expected_triplets(matrix: &CsrMatrix<f64>) -> Vec<(usize, usize, f64)> {
    matrix.triplet_iter().map(|(row, column, &value)| (row, column, value)).collect()
}
