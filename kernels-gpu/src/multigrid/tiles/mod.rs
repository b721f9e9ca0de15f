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
mod deal;
mod dense;
mod gather;
mod inward;
mod pack;
mod restrict;
mod rows;
mod smooth;

pub use accelerate::{Combine, Mixture, Probe};
pub use cycle::{Ascend, Correction, Descend, FirstStep};
pub use dense::{Invert, SolveDense};
pub use gather::Slots;
pub use inward::Levels;
pub(crate) use inward::Stage;
pub use pack::Pack;
pub use restrict::{CountTerms, ListTerms, Restrict, Restriction};
pub use rows::{Remainder, Rows};
pub use smooth::Polynomial;

use super::Cells;
use super::krylov::Lane;
use crate::simt::{Block, Const, Launch, Mut, WARP};
use crate::tuning::TILE_RUN;
use deal::{Dealt, Setting};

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
    /// Its place among the level's smoothed tiles, or among its dense ones.
    pub ordinal: u32,
}

crate::plain!(Tile = 16, Level<f32> = 144);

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

/// A level's matrix, transfers and vectors. The vectors are `[copy][node]`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Level<V> {
    /// The rows of its smoothed tiles.
    pub rows: Rows,
    /// Its parent map.
    pub parents: Const<u32>,
    /// The sums that give `b`; unused on level 1.
    pub restriction: Restriction,
    /// What [`Invert`] left.
    pub inverses: Const<f64>,
    /// The values that it left for each tile.
    pub inverse_size: u32,
    /// So many threads share a node's sum, as a power of two. Deep levels have few nodes with many terms.
    pub sharing: u32,
    /// All nodes of each operator, with the ordinal of its first tile.
    pub operators: Const<Tile>,
    /// Nodes on the level.
    pub nodes: usize,
    /// The finer level's `output`.
    pub finer: Mut<V>,
    /// The right-hand side.
    pub b: Mut<V>,
    /// For each copy, the residuals of the first smoothing without their far terms, then its values.
    pub output: Mut<V>,
    /// The solution.
    pub z: Mut<V>,
}

impl<V> Level<V> {
    /// Where a task's copy starts in the vectors.
    #[inline(always)]
    fn start(&self, task: Task) -> usize {
        task.copy as usize * self.nodes
    }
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
}

/// A tile in one lane.
#[derive(Clone, Copy)]
struct Task {
    tile: Tile,
    lane: u32,
    copy: u32,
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
        running.then_some(Task { tile, lane: copy + tile.operator, copy })
    }
}
