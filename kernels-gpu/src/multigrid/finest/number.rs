//! From the groups of cells to the nodes of level 1.
//!
//! Along each axis a group has a low and a high half, and counts as a pair of the two.

use super::Partition;
use super::blocks::{CELLS, Frame, LINES, line};
use crate::multigrid::NONE;
use crate::multigrid::coarsen::{Interior, Tally};
use crate::simt::{Block, Kernel, Launch, Mut, Thread, array};

/// Makes a node of each group.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Number<const A: usize> {
    /// The launch that found the groups, after a scan of its tallies.
    pub partition: Partition<A>,
    /// The finest level's parent map.
    pub parents: Mut<u32>,
    /// Each node's first cell.
    pub first: Mut<u32>,
    /// Each cell's next sibling.
    pub next: Mut<u32>,
    /// `A` for each node.
    pub interiors: Mut<Interior>,
}

impl<const A: usize> Number<A> {
    #[inline(always)]
    fn adopt(&self, thread: impl Thread, frame: &Frame<A>, node: u32, members: u32) {
        let mut next = NONE;
        for cell in (0..1 << A).rev() {
            if members >> cell & 1 != 0 {
                self.parents.set(thread, frame.index(cell), node);
                self.next.set(thread, frame.index(cell), next);
                next = frame.index(cell);
            }
        }
        self.first.set(thread, node, next);
    }

    #[inline(always)]
    fn interior(
        axis: usize,
        members: u32,
        masses: &[f32; CELLS],
        weights: &[f32; LINES],
    ) -> Interior {
        let (mut halves, mut between) = ([0.0; 2], 0.0);
        for index in axis << (A - 1)..(axis + 1) << (A - 1) {
            let (cells, is_member) = (line(A, index).1, |cell: usize| members >> cell & 1 != 0);
            halves =
                array(|k| halves[k] + if is_member(cells[k]) { masses[cells[k]] } else { 0.0 });
            between += if is_member(cells[0]) & is_member(cells[1]) { weights[index] } else { 0.0 };
        }
        Interior::new(between, halves[0], halves[0] + halves[1])
    }
}

impl<const A: usize> Kernel for Number<A> {
    fn launch(&self) -> Launch {
        self.partition.launch()
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let Partition { blocks, groups, tallies, .. } = self.partition;
        block.items(
            blocks.count(),
            #[inline(always)]
            |thread, index| {
                let ((frame, rank), groups) =
                    (blocks.nth::<A>(index as u32), groups.get(thread, index));
                let (mut node, mut leaders) =
                    (Tally(tallies.get(thread, rank)).groups(), groups.leaders::<A>());
                let (masses, weights) = frame.weigh(thread);
                while leaders != 0 {
                    let members = groups.of(leaders.trailing_zeros() as usize);
                    self.adopt(thread, &frame, node, members);
                    for axis in 0..A {
                        let interior = Self::interior(axis, members, &masses, &weights);
                        self.interiors.set(thread, node as usize * A + axis, interior);
                    }
                    (node, leaders) = (node + 1, leaders & (leaders - 1));
                }
            },
        );
    }
}
