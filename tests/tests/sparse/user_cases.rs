//! What goes wrong with sparse matrices in other libraries.

use crate::matrices::times;
use lanegrid::sparse::{DeviceMatrix, Matrix, Slicer};
use lanegrid::{Device, Error, Result};
use lanegrid_tests::devices;
use ndarray::Array1;

#[test]
fn empty_matrices_still_write_their_output() -> Result<()> {
    for [rows, columns] in [[0, 0], [0, 4], [3, 0], [3, 4]] {
        let matrix = Matrix::from_triplets::<u32>([rows as u64, columns as u64], &[], &[], &[])?;
        assert_eq!(matrix.offsets(), vec![0; rows + 1]);
        for device in devices() {
            let mut y = Array1::from_elem(rows, 9.0);
            DeviceMatrix::upload(device, &matrix)?.spmv(
                1.0,
                &Array1::ones(columns),
                0.0,
                &mut y,
            )?;
            assert_eq!(y.to_vec(), vec![0.0; rows]);
            assert!(Slicer::of(device, &matrix)?.owners(..)?.to_vec()?.is_empty());
        }
    }
    Ok(())
}

#[test]
fn empty_rows_own_no_entry_for_any_slice_size() -> Result<()> {
    let values = [1.0, 2.0, 3.0, 4.0, 5.0];
    let matrix = Matrix::from_csr([6, 3], &[0, 0, 2, 2, 2, 5, 5], &[0, 2, 0, 1, 2], &values)?;
    for device in devices() {
        assert_eq!(times(device, &matrix, &[1.0, 2.0, 3.0])?, [0.0, 7.0, 0.0, 0.0, 26.0, 0.0]);
        let slicer = Slicer::of(device, &matrix)?;
        for size in 1..=6 {
            let slice = |start: u64| slicer.owners(start..5.min(start + size))?.to_vec();
            let slices = (0..5).step_by(size as usize).map(slice).collect::<Result<Vec<_>>>()?;
            assert_eq!(slices.concat(), [1, 1, 4, 4, 4]);
        }
    }
    Ok(())
}

#[test]
fn entries_past_32_bits_find_their_rows() -> Result<()> {
    let half = 1_u64 << 31;
    for device in devices() {
        let slicer = Slicer::new(device, &[0, half - 1, half + 1, 2 * half + 5])?;
        let rows =
            [half - 2, half - 1, half, half + 1, 2 * half + 4].map(|entry| slicer.owner(entry));
        assert_eq!(rows, [0, 1, 1, 2, 2].map(Ok));
    }
    Ok(())
}

#[test]
fn a_hypersparse_matrix_takes_memory_for_its_entries_alone() -> Result<()> {
    let (side, last) = (1_u64 << 40, (1 << 40) - 1);
    let (rows, columns, values) = ([5, last], [last, 9, last], [2.0, 3.0, 4.0]);
    let matrix = Matrix::from_hypersparse([side; 2], &rows, &[0, 1, 3], &columns, &values)?;
    assert_eq!(Matrix::from_triplets([side; 2], &[5, last, last], &columns, &values)?, matrix);
    let compact = matrix.compact();
    assert_eq!((&compact.rows[..], &compact.columns[..]), (&rows[..], &[9, last][..]));

    let small = Device::checked();
    small.limit_memory(64 << 10);
    for device in devices().iter().chain([&small]) {
        assert_eq!(Slicer::of(device, &matrix)?.owners(..)?.to_vec()?, [5, last, last]);
        assert_eq!(times(device, &compact.matrix, &[1.0, 10.0])?, [20.0, 43.0]);
        assert!(matches!(DeviceMatrix::upload(device, &matrix), Err(Error::TooLarge { .. })));
    }
    Ok(())
}
