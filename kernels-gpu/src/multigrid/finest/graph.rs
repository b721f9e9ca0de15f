//! The grid as a graph, from which all coarse levels follow.
//!
//! Nodes are numbered along the Z curve. Coarsening keeps their order, so any run of consecutive
//! nodes on any level is a compact region: that is what makes a tile.

use super::{Stencil, one};
use crate::grid::{AXES, FACES, Grid, Point};
use crate::multigrid::coarsen::{Edge, Node};
use crate::multigrid::{Cells, NONE};
use crate::simt::{Block, Const, Kernel, Launch, Mut, array};

/// The bits that a coordinate below `extent` takes in a node's anchor, where `x` is lowest.
#[inline(always)]
pub fn anchor_bits(extent: u32) -> u32 {
    extent.next_power_of_two().trailing_zeros()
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
fn z_rank(grid: Grid, mut at: Point) -> u32 {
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

/// Numbers one lane's cells along the Z curve.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Order {
    /// The grid.
    pub grid: Grid,
    /// Each cell's number, without padding.
    pub ranks: Mut<u32>,
}

impl Kernel for Order {
    fn launch(&self) -> Launch {
        Launch::items(self.grid.cells() as usize)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        block.items(self.grid.cells() as usize, |thread, place| {
            self.ranks.set(thread, place, z_rank(self.grid, self.grid.point(place as u32)));
        });
    }
}

/// Makes a node of every cell, with room for two edges along each of the grid's axes.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ToGraph {
    /// The grid.
    pub grid: Grid,
    /// The operators, as a batch of one lane each.
    pub cells: Cells,
    /// Their stencils.
    pub stencil: Stencil<f32>,
    /// What [`Order`] wrote.
    pub ranks: Const<u32>,
    /// The nodes.
    pub nodes: Mut<Node>,
    /// Their edges.
    pub edges: Mut<Edge>,
}

impl ToGraph {
    #[inline(always)]
    fn count(&self) -> usize {
        (self.cells.operators * self.grid.cells()) as usize
    }
}

impl Kernel for ToGraph {
    fn launch(&self) -> Launch {
        Launch::items(self.count())
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let (grid, cells, stencil) = (self.grid, self.cells, self.stencil.read_from(0));
        block.items(self.count(), |thread, item| {
            let (operator, place) = (item as u32 / grid.cells(), item as u32 % grid.cells());
            let at = grid.point(place);
            let cell_at = |at| operator * cells.per_lane() + cells.padded(grid, at);
            let node_at = |at| operator * grid.cells() + self.ranks.get(thread, grid.place(at));
            let (start, mut degree) = (node_at(at) * 2 * grid.axes() as u32, 0);
            for face in 0..FACES {
                // Unless an axis is periodic, its last cell has no coupling onwards.
                let beyond = grid.wrapped(at, face);
                let holder = cell_at(if face.is_multiple_of(2) { at } else { beyond });
                let weight = one(thread, stencil[face / 2], holder, face / 2 < grid.axes());
                if weight > 0.0 {
                    self.edges.set(thread, start + degree, Edge { to: node_at(beyond), weight });
                    degree += 1;
                }
            }
            let sink = stencil[AXES].get(thread, cell_at(at));
            let member = if sink > 0.0 || degree > 0 { cell_at(at) } else { NONE };
            let [x_bits, y_bits] = array(|axis| anchor_bits(grid.extents[axis]));
            let anchor = (at[2] << y_bits | at[1]) << x_bits | at[0];
            self.nodes.set(thread, node_at(at), Node::new(anchor, start, degree, sink, member));
        });
    }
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
