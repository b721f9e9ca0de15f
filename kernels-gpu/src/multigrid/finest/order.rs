//! The order of nodes.
//!
//! Nodes are numbered along the Z curve. Coarsening keeps their order, so any run of consecutive
//! nodes on any level is a compact region: that is what makes a tile.

use crate::grid::{AXES, Grid, Point};

/// The bits that a coordinate below `extent` takes in a node's anchor, where `x` is lowest.
#[inline(always)]
pub fn anchor_bits(extent: u32) -> u32 {
    extent.next_power_of_two().trailing_zeros()
}

/// A cell's coordinates in one word.
#[inline(always)]
pub(super) fn anchor(grid: Grid, [x, y, z]: Point) -> u32 {
    (z << anchor_bits(grid.extents[1]) | y) << anchor_bits(grid.extents[0]) | x
}

/// Moves bit `k` of a coordinate to bit `axes · k`.
#[inline(always)]
fn spread_bits(mut bits: u32, axes: usize) -> u32 {
    const TWO: [u32; 4] = [0x00ff_00ff, 0x0f0f_0f0f, 0x3333_3333, 0x5555_5555];
    const THREE: [u32; 4] = [0xff00_00ff, 0x0f00_f00f, 0xc30c_30c3, 0x4924_9249];
    for step in 0..4 {
        let mask = if axes == 2 { TWO[step] } else { THREE[step] };
        bits = (bits | bits << ((axes - 1) * (8 >> step))) & mask;
    }
    bits
}

/// How many cells of a grid come before `at` on the Z curve.
#[inline(always)]
pub(super) fn z_rank(grid: Grid, mut at: Point) -> u32 {
    let (mut extents, axes) = (grid.extents, grid.axes());
    let (mut rank, mut side) = (0, extents[0].max(extents[1]).max(extents[2]).next_power_of_two());
    // Descend into the cell's quadrant or octant, counting the earlier ones, until the grid fills it.
    while extents[0] < side || extents[1] < side || (axes == 3 && extents[2] < side) {
        side /= 2;
        for axis in (0..AXES).rev() {
            if at[axis] >= side {
                rank += side * extents[(axis + 1) % AXES] * extents[(axis + 2) % AXES];
                (at[axis], extents[axis]) = (at[axis] - side, extents[axis] - side);
            }
            extents[axis] = extents[axis].min(side);
        }
    }
    rank + (0..AXES).fold(0, |bits, axis| bits | spread_bits(at[axis], axes) << axis)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::vec::Vec;

    #[test]
    fn ranks_count_the_cells_in_z_order() {
        let flat = [[1, 1, 1], [1, 9, 1], [9, 1, 1], [8, 8, 1], [13, 6, 1], [5, 33, 1], [64, 2, 1]];
        for extents in flat.into_iter().chain([[1, 1, 5], [32, 32, 32], [7, 18, 3], [33, 1, 20]]) {
            let grid = Grid { extents, periodic: 0 };
            let mut cells: Vec<_> = (0..grid.cells()).map(|place| grid.point(place)).collect();
            cells.sort_by_key(|at| {
                (0..24).map(|bit| (at[bit % 3] >> (bit / 3) & 1) << bit).sum::<u32>()
            });
            assert!(cells.iter().map(|&at| z_rank(grid, at)).eq(0..grid.cells()), "{extents:?}");
        }
    }
}
