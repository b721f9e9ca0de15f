//! A mask, and what the bounds need to know of its shape.

use crate::simt::array;

/// The columns and rows of a mask.
pub const MASK_SIDE: usize = 17;

/// The chunks by which masks reach past their lowest corners.
pub const MARGIN: u32 = MASK_SIDE as u32 - 1;

/// The columns and rows of a *box*, which holds the masks of 4 × 4 neighbouring centres.
pub(super) const BOX_SIDE: usize = MASK_SIDE + 3;

/// The first four and the last four rows, or columns, of a box.
const RIM: u32 = 0xF | 0xF << (BOX_SIDE - 4);

/// A mask, as the rows that it has in each column.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Stamp {
    columns: [u32; MASK_SIDE],
    /// The union of the masks in a box.
    union: [u32; BOX_SIDE],
    /// For each column of centres, the most chunks that a mask has in the box's corners of 4 × 4.
    pub(super) in_corners: [u32; 4],
}

impl Stamp {
    /// The mask of the chunks at which `covers(column, row)`.
    pub fn new(covers: impl Fn(usize, usize) -> bool) -> Self {
        let columns: [u32; MASK_SIDE] =
            array(|column| (0..MASK_SIDE).map(|row| u32::from(covers(column, row)) << row).sum());
        let (mut union, mut in_corners) = ([0; BOX_SIDE], [0; 4]);
        for (dx, dz) in (0..16).map(|shift| (shift / 4, shift % 4)) {
            for (column, rows) in columns.into_iter().enumerate() {
                union[column + dx] |= rows << dz;
            }
            let corners = |column: usize| (RIM >> (column + dx) & 1) * (RIM >> dz);
            in_corners[dx] = count(&columns, corners).max(in_corners[dx]);
        }
        Self { columns, union, in_corners }
    }

    /// The chunks under the mask, given the rows with slime in each of its columns.
    #[inline(always)]
    pub(super) fn score(&self, slime: impl Fn(usize) -> u32) -> u32 {
        count(&self.columns, slime)
    }

    /// The chunks under any mask of a box, given the rows with slime in each of its columns.
    #[inline(always)]
    pub(super) fn union_score(&self, slime: impl Fn(usize) -> u32) -> u32 {
        count(&self.union, slime)
    }
}

#[inline(always)]
fn count<const N: usize>(mask: &[u32; N], column: impl Fn(usize) -> u32) -> u32 {
    let mut count = 0;
    for k in 0..N {
        count += (mask[k] & column(k)).count_ones();
    }
    count
}
