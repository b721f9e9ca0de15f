//! Which cells of a block merge.
//!
//! This is the matching of [`coarsen`](crate::multigrid::coarsen) on a graph that is known in
//! advance, and small enough for one thread's registers.

use super::blocks::{Blocks, CELLS, LINES, line, lines};
use crate::multigrid::coarsen::{RESISTANCE, Rules, Tally};
use crate::simt::{Block, Kernel, Launch, Mut, array};

/// The groups of a block: for each cell, a byte with the bits of its group's cells.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Groups(u64);

crate::plain!(Groups = 8);

impl Groups {
    /// The cells that `cell` merges with, itself included; none if it gets no parent.
    #[inline(always)]
    pub(super) fn of(self, cell: usize) -> u32 {
        (self.0 >> (8 * cell)) as u32 & 0xff
    }

    /// The first cell of each group.
    #[inline(always)]
    pub(super) fn leaders<const A: usize>(self) -> u32 {
        (0..1 << A).fold(0, |leaders, cell| leaders | self.of(cell) & self.of(cell).wrapping_neg())
    }
}

/// Finds the groups of each block.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Partition<const A: usize> {
    /// The blocks.
    pub blocks: Blocks,
    /// The limits.
    pub rules: Rules,
    /// Each block's groups, in C order.
    pub groups: Mut<Groups>,
    /// Each block's [`Tally`] of them along the Z curve, and a zero after all.
    pub tallies: Mut<u64>,
}

impl<const A: usize> Partition<A> {
    /// Between the two groups of a `union`. Cells that have no face to the other group count as
    /// resistance in series, as they would after a contraction.
    #[inline(always)]
    fn coupling(union: u32, unions: &[u32; LINES], weights: &[f32; LINES]) -> f32 {
        let (mut total, mut faces) = (0.0, 0.0);
        for index in 0..lines(A) {
            let is_between = (unions[index] == union) & (weights[index] > 0.0);
            total += if is_between { weights[index] } else { 0.0 };
            faces += if is_between { 1.0 } else { 0.0 };
        }
        let behind = union.count_ones() as f32 - 2.0 * faces;
        total * faces / (faces + RESISTANCE * if behind > 0.0 { behind } else { 0.0 })
    }

    #[inline(always)]
    fn merge(&self, mut masses: [f32; CELLS], weights: [f32; LINES]) -> Groups {
        let mut groups: [u32; CELLS] = array(|cell| u32::from(masses[cell] > 0.0) << cell);
        for _ in 0..self.rules.rounds {
            // The group that each line's coupling would make.
            let mut unions = [0; LINES];
            for index in 0..lines(A) {
                let [low, high] = line(A, index).1;
                unions[index] =
                    if groups[low] == groups[high] { 0 } else { groups[low] | groups[high] };
            }
            if (0..lines(A)).fold(0, |any, index| any | unions[index]) == 0 {
                break;
            }
            let (mut ranks, mut totals) = ([u64::MAX; LINES], [0.0; LINES]);
            for index in 0..lines(A) {
                let [low, high] = line(A, index).1;
                let weight = Self::coupling(unions[index], &unions, &weights);
                let apart = groups[low].trailing_zeros() ^ groups[high].trailing_zeros();
                let rank = self.rules.rank([masses[low], masses[high]], weight, apart, true);
                ranks[index] =
                    rank.filter(|_| unions[index] != 0 && weight > 0.0).unwrap_or(u64::MAX);
                totals[index] = masses[low] + masses[high];
            }
            for index in 0..lines(A) {
                let is_rival =
                    |k: usize| (unions[k] & unions[index] != 0) & (ranks[k] < ranks[index]);
                let is_mutual =
                    (0..lines(A)).fold(ranks[index] != u64::MAX, |best, k| best & !is_rival(k));
                let merged = if is_mutual { unions[index] } else { 0 };
                for cell in 0..1 << A {
                    let joins = merged >> cell & 1 != 0;
                    groups[cell] = if joins { merged } else { groups[cell] };
                    masses[cell] = if joins { totals[index] } else { masses[cell] };
                }
            }
        }
        Groups((0..1 << A).fold(0, |bytes, cell| bytes | u64::from(groups[cell]) << (8 * cell)))
    }
}

impl<const A: usize> Kernel for Partition<A> {
    fn launch(&self) -> Launch {
        Launch::items(self.blocks.count())
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        block.items(
            self.blocks.count(),
            #[inline(always)]
            |thread, index| {
                let (frame, rank) = self.blocks.nth::<A>(index as u32);
                let (masses, weights) = frame.weigh(thread);
                let groups = self.merge(masses, weights);
                self.groups.set(thread, index, groups);
                self.tallies.set(
                    thread,
                    rank,
                    Tally::of_groups(groups.leaders::<A>().count_ones()).0,
                );
                if index == 0 {
                    self.tallies.set(thread, self.blocks.count(), 0);
                }
            },
        );
    }
}
