//! How a thread finds its lane, and its cell in that lane.

use crate::abi::LaneLevel;
use crate::simt::{Block, Const, Launch, Reader, Thread, WARP};
use crate::tuning::MAP_THREADS;

/// One level of every lane of a batch.
pub trait Lanes: Copy + Send + Sync + 'static {
    /// The level of one lane.
    fn level(&self, reader: impl Reader, lane: u32) -> LaneLevel;
}

/// Lanes with one mask, given by the first. All use its index lists, and each per-cell array of
/// coefficients or values is `[lanes][n]`.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct SharedMask(pub LaneLevel);

impl Lanes for SharedMask {
    #[inline(always)]
    fn level(&self, _: impl Reader, lane: u32) -> LaneLevel {
        self.0.skip_cells(lane as usize * self.0.n as usize)
    }
}

/// Lanes that each own their shape, mask and coefficients: a table with an entry for each.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct LaneTable(pub Const<LaneLevel>);

impl Lanes for LaneTable {
    #[inline(always)]
    fn level(&self, reader: impl Reader, lane: u32) -> LaneLevel {
        self.0.get(reader, lane)
    }
}

impl LaneLevel {
    /// The level with the same lists, whose coefficients and values lie `count` cells further on.
    #[inline(always)]
    pub fn skip_cells(&self, count: usize) -> Self {
        Self {
            ae: self.ae.skip(count),
            aw: self.aw.skip(count),
            an: self.an.skip(count),
            as_: self.as_.skip(count),
            ap: self.ap.skip(count),
            b: self.b.skip(count),
            x: self.x.skip(count),
            r: self.r.skip(count),
            ..*self
        }
    }
}

/// A launch with one thread for each entry of a list in each lane.
///
/// A block serves one lane, and the blocks of all lanes lie along one axis, since the other axes
/// of a CUDA grid stop at 65535.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Spread {
    lanes: u32,
    blocks_per_lane: u32,
    threads: u32,
}

impl Spread {
    /// For lists of at most `longest` entries. Short lists get small blocks.
    pub fn new(lanes: u32, longest: u32) -> Self {
        let threads = longest.clamp(1, MAP_THREADS).next_multiple_of(WARP);
        Self { lanes, blocks_per_lane: longest.div_ceil(threads), threads }
    }

    #[inline(always)]
    pub(super) fn launch(self) -> Launch {
        let blocks = self.lanes as usize * self.blocks_per_lane as usize;
        Launch { blocks, threads: self.threads, shared_bytes: 0 }
    }

    /// The lane that `block` serves.
    #[inline(always)]
    pub(super) fn lane(self, block: impl Block) -> u32 {
        block.index() / self.blocks_per_lane
    }

    /// Runs `body(thread, place, cell)` on the block's share of its lane's list.
    #[inline(always)]
    pub(super) fn each_cell<B: Block>(
        self,
        block: B,
        (list, length): (Const<u32>, u32),
        body: impl Fn(B::Thread, u32, u32),
    ) {
        let first = block.index() % self.blocks_per_lane * self.threads;
        block.each(|thread| {
            let place = first + thread.index();
            if place < length {
                body(thread, place, list.get(thread, place));
            }
        });
    }
}
