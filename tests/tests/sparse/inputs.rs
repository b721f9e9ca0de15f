//! Building a matrix from slices and from nalgebra-sparse.

use crate::matrices::{expected_triplets, times, triplets};
use lanegrid::sparse::{Matrix, Slicer};
use lanegrid::{Device, Error, Result};
use lanegrid_tests::seeded;
use nalgebra_sparse::{CooMatrix, CsrMatrix};
use proptest::prelude::*;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn triplets_are_sorted_and_summed_as_by_nalgebra(
        rows in prop::sample::select(&[1, 7, 256, 257, 5000, 300_000]),
        columns in prop::sample::select(&[1, 40, 100_000]),
        entries in prop_oneof![0..50, 0..40_000],
        seed: u64,
    ) {
        let (rng, mut coo) = (&mut SmallRng::seed_from_u64(seed), CooMatrix::new(rows, columns));
        for _ in 0..entries {
            // Low rows are the likeliest, and whole numbers add up exactly.
            let row = rng.random_range(0..rows) >> rng.random_range(0..8);
            coo.push(row, rng.random_range(0..columns), f64::from(rng.random_range(-9..9)));
        }
        let expected = expected_triplets(&CsrMatrix::from(&coo));
        prop_assert!(triplets(&Matrix::try_from(&coo)?) == expected);
    }
}

#[test]
fn damaged_arrays_are_refused_or_run_without_a_fault() -> Result<()> {
    let (rng, device, mut accepted) = (&mut SmallRng::seed_from_u64(0), Device::checked(), 0);
    for _ in 0..3000 {
        let mut arrays = [vec![0, 2, 5], vec![0, 2, 2, 5], vec![3, 0, 1, 1, 2]];
        for _ in 0..rng.random_range(1..3) {
            let array = &mut arrays[rng.random_range(0..3)];
            let place = rng.random_range(0..array.len());
            match rng.random_range(0..8) {
                0 => drop(array.remove(place)),
                1 => array[place] = [i64::MIN, i64::MAX, 1 << 32][rng.random_range(0..3)],
                _ => array[place] = rng.random_range(-1..7),
            }
        }
        let [rows, offsets, columns] = &arrays;
        match Matrix::from_hypersparse([6, 4], rows, offsets, columns, &[1.0; 5]) {
            Ok(matrix) => {
                accepted += 1;
                let mut counts = [0.0; 6];
                let owners = Slicer::of(&device, &matrix)?.owners(..)?.to_vec()?;
                owners.into_iter().for_each(|row| counts[row as usize] += 1.0);
                assert_eq!(times(&device, &matrix, &[1.0; 4])?, counts);
            }
            Err(error) => assert!(matches!(error, Error::Sparse(_)), "{error}"),
        }
    }
    assert!((100..2000).contains(&accepted), "{accepted} were accepted");
    Ok(())
}

#[test]
fn a_refusal_names_the_array_the_place_and_the_value() {
    let csr = |offsets: &[i32], columns: &[i32]| {
        Matrix::from_csr([2, 3], offsets, columns, &[1.0, 2.0]).map(drop)
    };
    let (device, none) = (Device::cpu(), &[0.0_f32; 0]);
    for (result, message) in [
        (csr(&[0, 2], &[0, 1]), "offsets has length 2, expected 3"),
        (csr(&[1, 1, 2], &[0, 1]), "offsets[0] is 1, expected 0"),
        (csr(&[0, 3, 2], &[0, 1]), "offsets[2] is 2, expected at least the 3 before it"),
        (csr(&[0, 1, 2], &[0]), "columns has length 1, expected 2"),
        (csr(&[0, 1, 3], &[0, 1, 2]), "values has length 2, expected 3"),
        (csr(&[0, 1, 2], &[0, 3]), "columns[1] is 3, expected at least 0 and below 3"),
        (csr(&[0, 1, 2], &[-1, 0]), "columns[0] is -1"),
        (Matrix::from_triplets([2, 2], &[2], &[0], &[1.0]).map(drop), "rows[0] is 2"),
        (Matrix::from_triplets([2, 2], &[0], &[0], none).map(drop), "rows has length 1"),
        (Matrix::from_csr([u64::MAX, 1], &[0], &[], none).map(drop), "too many rows"),
        (Slicer::new::<u32>(&device, &[]).map(drop), "offsets has length 0, expected 1"),
        (Slicer::new(&device, &[0, u64::MAX]).map(drop), "too many entries"),
        (
            Slicer::hypersparse(&device, &[4, 4], &[0, 1, 2]).map(drop),
            "rows[1] is 4, expected more",
        ),
    ] {
        let found = result.expect_err(message).to_string();
        assert!(found.starts_with(message), "{found}");
    }
}
