//! The coarse levels, in tiles of consecutive nodes.
//!
//! One block smooths one tile in registers and shared memory, and holds the values outside it
//! fixed meanwhile. A visit to a level is thus two passes over its rows, however many sweeps it
//! makes. A lane's last level is one small tile, which is solved exactly.
//!
//! The small levels are bound by latency. So these kernels start early: a block loads all that
//! set-up has fixed, and only then waits for the vectors.

mod accelerate;
mod cycle;
mod dense;
mod gather;
mod restrict;
mod rows;
mod smooth;

pub use accelerate::{Combine, Mixture, Probe};
pub use cycle::{Ascend, Correction, Descend, FirstStep};
pub use dense::{Invert, SolveDense};
pub use gather::Slots;
pub use restrict::{CountTerms, ListTerms, Restrict, Restriction};
pub use rows::{Pack, Remainder, Rows};
pub use smooth::DEGREE;

use super::Cells;
use super::krylov::Lane;
use crate::simt::{Block, Const, Launch, Mut, Real, Thread, WARP, array};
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

impl Tile {
    /// One of a thread's nodes, if the tile reaches that far.
    #[inline(always)]
    fn node(self, thread: impl Thread, step: usize) -> Option<u32> {
        let slot = slot(thread, step);
        (slot < self.count).then_some(self.first + slot)
    }

    /// A thread's nodes. Past the tile's end it repeats the last, so that no load needs a test.
    #[inline(always)]
    fn nodes(self, thread: impl Thread) -> [u32; TILE_RUN] {
        array(|step| self.first + slot(thread, step).min(self.count - 1))
    }

    /// Calls `body` for each node that is the thread's own.
    #[inline(always)]
    fn each_node(self, thread: impl Thread, mut body: impl FnMut(u32)) {
        for step in 0..TILE_RUN {
            if let Some(node) = self.node(thread, step) {
                body(node);
            }
        }
    }

    /// Writes the values of those.
    #[inline(always)]
    fn store<V: Real>(self, thread: impl Thread, vector: Mut<V>, values: [V; TILE_RUN]) {
        for step in 0..TILE_RUN {
            if let Some(node) = self.node(thread, step) {
                vector.set(thread, node, values[step]);
            }
        }
    }
}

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
        Launch {
            blocks: self.count as usize * copies as usize,
            threads: self.threads(),
            shared_bytes,
        }
    }

    fn threads(self) -> u32 {
        self.largest.div_ceil(TILE_RUN as u32).next_multiple_of(WARP)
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

    /// The task with this number, unless its lane has stopped.
    #[inline(always)]
    fn task(self, block: impl Block, number: u32) -> Option<Task> {
        let (copy, ordinal) = (number / self.tiles.count, number % self.tiles.count);
        // Most operators have as many tiles as the next, so a guess at the lane saves a latency.
        let guess = self.cells.operator(ordinal / self.tiles.count.div_ceil(self.cells.operators));
        let is_running = |operator| self.lanes.get(block, copy + operator).stopped == 0;
        let (tile, guessed) = (self.tiles.list.get(block, ordinal), is_running(guess));
        let running = if tile.operator == guess { guessed } else { is_running(tile.operator) };
        let (lane, copy) = (copy + tile.operator, copy as usize);
        running.then_some(Task { tile, ordinal, lane, copy, start: copy * self.nodes })
    }
}
