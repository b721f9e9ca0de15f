//! The row of each entry.

use crate::matrices::{lengths, matrix, offsets};
use lanegrid::sparse::{Matrix, Slicer};
use lanegrid::{Device, Error, Result};
use lanegrid_tests::{devices, seeded};
use nalgebra_sparse::CooMatrix;
use proptest::prelude::*;
use proptest::sample::Index;

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn owners_are_the_rows_of_nalgebras_coo_over_any_range(lengths in lengths(), ends: [Index; 2]) {
        let csr = matrix(&lengths, 0);
        let coo = CooMatrix::from(&csr);
        let rows = Vec::from_iter(coo.row_indices().iter().map(|&row| row as u64));
        let [a, b] = ends.map(|end| end.index(rows.len() + 1));
        let (start, end) = (a.min(b), a.max(b));
        for device in devices() {
            let slicer = Slicer::of(device, &Matrix::try_from(&csr)?)?;
            prop_assert!(slicer.owners(..)?.to_vec()? == rows, "{device:?}");
            let part = slicer.owners(start as u64..end as u64)?.to_vec()?;
            prop_assert!(part == rows[start..end], "{start}..{end} on {device:?}");
            prop_assert_eq!(slicer.owner(a as u64).ok(), rows.get(a).copied());
        }
    }

    /// A long row before the others, or wide gaps between them, make the indices 64 bits wide.
    #[test]
    fn hypersparse_owners_are_exact_in_either_width(
        lengths in lengths(),
        before in prop::sample::select(&[0, (1 << 32) - 3000, 1_usize << 62]),
        gap in prop::sample::select(&[1, 1000, 1_usize << 33]),
    ) {
        let ids = Vec::from_iter((0..=lengths.len()).map(|stored| stored * gap));
        let offsets = offsets(&[&[before], &lengths[..]].concat());
        let coo = CooMatrix::from(&matrix(&lengths, 0));
        let rows = Vec::from_iter(coo.row_indices().iter().map(|&row| ids[row + 1] as u64));
        for device in devices() {
            let slicer = Slicer::hypersparse(device, &ids, &offsets)?;
            prop_assert!(slicer.owners(before as u64..)?.to_vec()? == rows, "{device:?}");
        }
    }
}

#[test]
fn the_last_entries_that_fit_32_bits_do_not_wrap() -> Result<()> {
    for device in devices() {
        let slicer = Slicer::new(device, &[0, u32::MAX - 2, u32::MAX - 2, u32::MAX, u32::MAX])?;
        assert_eq!(slicer.owners(slicer.entries() - 3..)?.to_vec()?, [0, 2, 2]);
    }
    Ok(())
}

#[test]
fn ranges_outside_the_entries_or_the_memory_are_refused() -> Result<()> {
    let slicer = Slicer::new(&Device::cpu(), &[0_u64, 1 << 62])?;
    let outside = [(0, (1 << 62) + 1), (5, 4)].map(|(start, end)| slicer.owners(start..end));
    assert!(outside.iter().all(|result| matches!(result, Err(Error::Argument { .. }))));
    assert!(matches!(slicer.owner(u64::MAX), Err(Error::Argument { .. })));
    assert!(matches!(slicer.owners(..), Err(Error::OutOfMemory { .. })));
    Ok(())
}
