//! The coarse levels, in tiles of consecutive nodes.
//!
//! One block smooths one tile in registers and shared memory, and holds the values outside it
//! fixed meanwhile. A visit to a level is thus two launches and two passes over its rows, however
//! many sweeps it makes. A lane's last level is one small tile, which is solved exactly.

mod accelerate;
mod dense;
mod restrict;
mod rows;
mod smooth;

pub use accelerate::{Combine, Mixture, Probe};
pub use dense::{Invert, SolveDense};
pub use restrict::{CountTerms, ListTerms, Restriction, Source};
pub use rows::{Pack, Remainder, Rows, Slots};
pub use smooth::{Ascend, Correction, DEGREE, Descend};

use super::Cells;
use super::krylov::Lane;
use crate::simt::{Block, Const, Launch, Thread, WARP};
use crate::tuning::TILE_RUN;

/// Consecutive nodes of one operator.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub struct Tile {
    /// The first node.
    pub first: u32,
    /// How many nodes there are.
    pub count: u32,
    /// The operator.
    pub operator: u32,
    /// Fills the tile's 16 bytes.
    pub unused: u32,
}

crate::plain!(Tile = 16);

/// Tiles of one level.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Tiles {
    /// The tiles.
    pub list: Const<Tile>,
    /// How many there are.
    pub count: u32,
    /// The nodes in the largest.
    pub largest: u32,
}

impl Tiles {
    /// One block for each tile of each copy, with [`TILE_RUN`] nodes to a thread.
    fn launch(self, copies: u32, shared_bytes: u32) -> Launch {
        let threads = self.largest.div_ceil(TILE_RUN as u32).next_multiple_of(WARP);
        Launch { blocks: self.count as usize * copies as usize, threads, shared_bytes }
    }

    /// Runs `body(thread, tile, node)` for every node, in a launch of one copy.
    #[inline(always)]
    fn each_node<B: Block>(self, block: B, body: impl Fn(B::Thread, Tile, u32)) {
        let tile = self.list.get(block, block.index());
        block.each(|thread| {
            for step in 0..TILE_RUN {
                if slot(thread, step) < tile.count {
                    body(thread, tile, tile.first + slot(thread, step));
                }
            }
        });
    }
}

/// The place in its tile of one of a thread's nodes. It does not depend on the block's size,
/// which other lanes can change.
#[inline(always)]
fn slot(thread: impl Thread, step: usize) -> u32 {
    (thread.index() / WARP * TILE_RUN as u32 + step as u32) * WARP + thread.index() % WARP
}

/// Tiles of one level, for every lane that is still running.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Visit {
    /// The batch.
    pub cells: Cells,
    /// The lanes' states.
    pub lanes: Const<Lane>,
    /// The tiles.
    pub tiles: Tiles,
    /// Nodes on the level. Its vectors are `[copy][node]`.
    pub nodes: usize,
}

/// One block's part of a [`Visit`].
#[derive(Clone, Copy)]
struct Task {
    tile: Tile,
    /// The tile's place in its list.
    ordinal: u32,
    lane: u32,
    copy: usize,
    /// Where the copy starts in the level's vectors.
    start: usize,
}

impl Visit {
    fn launch(self, shared_bytes: u32) -> Launch {
        self.tiles.launch(self.cells.copies(), shared_bytes)
    }

    #[inline(always)]
    fn task(self, block: impl Block) -> Option<Task> {
        let (copy, ordinal) = (block.index() / self.tiles.count, block.index() % self.tiles.count);
        let tile = self.tiles.list.get(block, ordinal);
        let (lane, copy) = (copy + tile.operator, copy as usize);
        let running = self.lanes.get(block, lane).stopped == 0;
        running.then_some(Task { tile, ordinal, lane, copy, start: copy * self.nodes })
    }
}

impl Task {
    /// One of a thread's nodes, if the tile reaches that far.
    #[inline(always)]
    fn node(self, thread: impl Thread, step: usize) -> Option<u32> {
        let slot = slot(thread, step);
        (slot < self.tile.count).then_some(self.tile.first + slot)
    }
}
