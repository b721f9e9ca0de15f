//! A small lane's V-cycle over all its coarse levels, within one block.
//!
//! The parts are those of the kernels for large lanes, with a barrier in place of each launch.

use super::cycle::ascend_bytes;
use super::deal::LONG_RUN;
use super::dense::{self, ROW_THREADS};
use super::{Correction, FirstStep, Level, Polynomial, Setting::Within, Task, Tile};
use crate::multigrid::Cells;
use crate::simt::{Block, Const, Reader, Shared, WARP};
use crate::tuning::{RESIDENT_DENSE_NODES, TILE_NODES};

/// A thread's entries of the inverse.
const DENSE_ENTRIES: usize = (RESIDENT_DENSE_NODES / ROW_THREADS) as usize;

/// The levels from 1 on. None of them is accelerated.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Levels {
    list: Const<Level<f32>>,
    polynomial: Polynomial,
    depth: u32,
    dense_nodes: u32,
    /// The fewest threads that a block needs.
    pub(crate) threads: u32,
}

/// A level, and all that one lane has on it.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Stage {
    level: Level<f32>,
    nodes: Tile,
}

crate::plain!(Stage = 160);

impl Stage {
    /// The smoothed tile with this number, and the number of the next one, or 0 after the last.
    #[inline(always)]
    fn tile(&self, number: u32) -> (Tile, u32) {
        let Tile { first, count, operator, ordinal } = self.nodes;
        let (first, rest) = (first + number * TILE_NODES, count - number * TILE_NODES);
        let tile = Tile { first, count: rest.min(TILE_NODES), operator, ordinal: ordinal + number };
        (tile, if rest > TILE_NODES { number + 1 } else { 0 })
    }
}

impl Levels {
    /// The stages that a block keeps in shared memory: one more than a regular lane has.
    pub(crate) const KEPT: u32 = 4;

    /// The `depth` levels of `list`, whose smoothed tiles have up to `largest` nodes. An operator's
    /// first level with at most `dense_nodes` is its last.
    pub fn new(
        list: Const<Level<f32>>,
        polynomial: Polynomial,
        depth: u32,
        dense_nodes: u32,
        largest: u32,
    ) -> Self {
        assert!(dense_nodes <= RESIDENT_DENSE_NODES);
        let smoothing = largest.div_ceil(LONG_RUN as u32).next_multiple_of(WARP);
        let threads = smoothing.max(dense::threads(dense_nodes));
        Self { list, polynomial, depth, dense_nodes, threads }
    }

    /// The bytes from the start of shared memory that a cycle overwrites.
    pub(crate) fn scratch_bytes(threads: u32) -> u32 {
        ascend_bytes::<f32>(threads)
    }

    #[inline(always)]
    fn stage(&self, reader: impl Reader, operator: u32, depth: u32) -> Stage {
        let level = self.list.get(reader, depth);
        Stage { level, nodes: level.operators.get(reader, operator) }
    }

    /// Writes an operator's first [`KEPT`](Self::KEPT) stages.
    #[inline(always)]
    pub(crate) fn keep(&self, block: impl Block, operator: u32, stages: Shared<Stage>) {
        block.spread(0..self.depth.min(Self::KEPT), |thread, depth| {
            stages.set(thread, depth, self.stage(thread, operator, depth as u32));
        });
    }

    /// Takes level 1's `b` to its `z`, in the block's lane. It begins and ends with a barrier.
    #[inline(always)]
    pub(crate) fn cycle(&self, block: impl Block, cells: Cells, stages: Shared<Stage>) {
        let stage = |depth| match depth {
            ..Self::KEPT => stages.get(block, depth),
            _ => self.stage(block, cells.operator(block.afresh().index()), depth),
        };
        let task = |tile| {
            let lane = block.afresh().index();
            Task { tile, lane, copy: cells.copy(lane) }
        };
        // Each tile reads its stage anew, so that only these two take registers meanwhile.
        let (mut depth, mut number) = (0, 0);
        while depth < self.depth {
            let stage @ Stage { level, nodes } = stage(depth);
            if depth > 0 && number == 0 {
                let (mut part, shares) = (0, nodes.count << level.sharing);
                let block = Within.begin(block, shares.next_multiple_of(WARP));
                while part * block.threads() < shares {
                    level.restrict(block, task(nodes), part, Within);
                    part += 1;
                }
            }
            if nodes.count <= self.dense_nodes {
                let block = Within.begin(block, dense::threads(nodes.count));
                level.solve_dense::<DENSE_ENTRIES>(block, task(nodes), Within);
                break;
            }
            let (tile, next) = stage.tile(number);
            level.descend(block, task(tile), &self.polynomial, FirstStep::NONE, Within);
            (depth, number) = (depth + u32::from(next == 0), next);
        }
        while depth > 0 {
            // Where no level follows, no node has a parent whose correction it would read.
            let correction = Correction::of(&stage(depth.min(self.depth - 1)).level);
            let stage @ Stage { level, .. } = stage(depth - 1);
            let (tile, next) = stage.tile(number);
            level.ascend(block, task(tile), &self.polynomial, correction, Within);
            (depth, number) = (depth - u32::from(next == 0), next);
        }
        block.sync();
    }
}
