//! The grid as a graph, from which all coarse levels follow.
//!
//! Nodes are numbered along the Z curve. Coarsening keeps their order, so any run of consecutive
//! nodes on any level is a compact region: that is what makes a tile.

use super::{FACES, Stencil, diagonal, one};
use crate::multigrid::coarsen::{Edge, Node};
use crate::multigrid::{Cells, NONE};
use crate::simt::{Block, Const, Kernel, Launch, Mut};

/// The bits that a coordinate below `extent` takes in a node's anchor, where `x` is lowest.
#[inline(always)]
pub fn anchor_bits(extent: u32) -> u32 {
    extent.next_power_of_two().trailing_zeros()
}

/// Moves bit `k` of a 16-bit number to bit `2k`.
#[inline(always)]
fn spread_bits(mut bits: u32) -> u32 {
    bits = (bits | bits << 8) & 0x00ff_00ff;
    bits = (bits | bits << 4) & 0x0f0f_0f0f;
    bits = (bits | bits << 2) & 0x3333_3333;
    (bits | bits << 1) & 0x5555_5555
}

/// How many cells of a `width × height` grid come before `(x, y)` on the Z curve.
#[inline(always)]
fn z_rank(mut x: u32, mut y: u32, mut width: u32, mut height: u32) -> u32 {
    let (mut rank, mut side) = (0, width.max(height).next_power_of_two());
    // Descend into the cell's quadrant, counting the earlier ones, until the grid fills it.
    while width < side || height < side {
        side /= 2;
        if y >= side {
            (rank, y, height) = (rank + width * side, y - side, height - side);
        }
        height = height.min(side);
        if x >= side {
            (rank, x, width) = (rank + height * side, x - side, width - side);
        }
        width = width.min(side);
    }
    rank + (spread_bits(x) | spread_bits(y) << 1)
}

/// Numbers one lane's cells along the Z curve.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Order {
    /// The grid.
    pub cells: Cells,
    /// Each cell's number, without padding.
    pub ranks: Mut<u32>,
}

impl Kernel for Order {
    fn launch(&self) -> Launch {
        Launch::items((self.cells.rows * self.cells.width) as usize)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let Cells { width, rows, .. } = self.cells;
        block.items((rows * width) as usize, |thread, place| {
            let place = place as u32;
            self.ranks.set(thread, place, z_rank(place % width, place / width, width, rows));
        });
    }
}

/// Makes a node of every cell, with room for [`FACES`] edges.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ToGraph {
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
        (self.cells.operators * self.cells.rows * self.cells.width) as usize
    }
}

impl Kernel for ToGraph {
    fn launch(&self) -> Launch {
        Launch::items(self.count())
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let (Cells { width, rows, .. }, pitch) = (self.cells, self.cells.pitch());
        let [east, north, sink] = self.stencil.read_from(0);
        block.items(self.count(), |thread, item| {
            let (operator, place) = (item as u32 / (rows * width), item as u32 % (rows * width));
            let (x, y) = (place % width, place / width);
            let cell = operator * self.cells.per_lane() + y * pitch + x;
            let node_at = |place: u32| operator * rows * width + self.ranks.get(thread, place);
            let faces = [
                east.get(thread, cell),
                one(thread, east, cell.wrapping_sub(1), x > 0),
                north.get(thread, cell),
                one(thread, north, cell.wrapping_sub(pitch), y > 0),
            ];
            let beyond =
                [place + 1, place.wrapping_sub(1), place + width, place.wrapping_sub(width)];
            let (start, mut degree) = (node_at(place) * FACES as u32, 0);
            for face in 0..FACES {
                if faces[face] > 0.0 {
                    let edge = Edge { to: node_at(beyond[face]), weight: faces[face] };
                    self.edges.set(thread, start + degree, edge);
                    degree += 1;
                }
            }
            let sink = sink.get(thread, cell);
            let member = if diagonal(sink, faces) > 0.0 { cell } else { NONE };
            let anchor = y << anchor_bits(width) | x;
            self.nodes.set(thread, node_at(place), Node::new(anchor, start, degree, sink, member));
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::vec::Vec;

    #[test]
    fn ranks_count_the_cells_in_z_order() {
        for (width, height) in [(1, 1), (1, 9), (9, 1), (8, 8), (13, 6), (5, 33), (64, 2)] {
            let mut cells: Vec<_> =
                (0..height).flat_map(|y| (0..width).map(move |x| (x, y))).collect();
            let key = |&(x, y): &(u32, u32)| {
                (0..8).map(|bit| (x >> bit & 1 | (y >> bit & 1) << 1) << (2 * bit)).sum::<u32>()
            };
            cells.sort_by_key(key);
            assert!(cells.iter().map(|&(x, y)| z_rank(x, y, width, height)).eq(0..width * height));
        }
    }
}
