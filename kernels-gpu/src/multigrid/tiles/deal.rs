//! Which thread holds which of a tile's nodes. A smoother's result does not depend on that, but a
//! sum over the tile does.

use super::Tile;
use crate::simt::{Block, Const, Mut, Plain, Shared, Space, Thread, Via, WARP, array};
use crate::tuning::{SERIAL_TILE_RUN, TILE_NODES, TILE_RUN, WINDOW_THREADS};

/// The nodes to a thread with which a window's block holds a tile.
pub(super) const LONG_RUN: usize = (TILE_NODES / WINDOW_THREADS) as usize;
const _: () =
    assert!(TILE_RUN < SERIAL_TILE_RUN && LONG_RUN < SERIAL_TILE_RUN, "a run tells its stride");

/// Where a part of the cycle runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Setting {
    /// In a launch of its own, which starts early.
    Alone,
    /// After other parts, in the same block.
    Within,
}

/// Work on a tile, for any number of nodes to a thread.
pub(super) trait Pass: Copy {
    fn run<const RUN: usize>(self, block: impl Block, tile: Dealt<RUN>, setting: Setting);
}

impl Setting {
    /// Waits until the vectors are written, unless [`begin`](Self::begin) has seen to that.
    #[inline(always)]
    pub fn wait(self, block: impl Block) {
        if self == Self::Alone {
            block.await_earlier();
        }
    }

    /// The block for a part that needs so many `threads`. Within a block, that takes a barrier.
    #[inline(always)]
    pub fn begin<B: Block>(self, block: B, threads: u32) -> B {
        if self == Self::Alone {
            return block.narrowed(threads);
        }
        block.sync();
        block.afresh().narrowed(threads)
    }

    /// Runs a pass with as many nodes to a thread as suit the tile.
    #[inline(always)]
    pub fn deal<B: Block>(self, block: B, tile: Tile, pass: impl Pass) {
        let block = self.begin(block, tile.count.div_ceil(SERIAL_TILE_RUN as u32));
        match self {
            _ if B::IS_SERIAL => pass.run::<SERIAL_TILE_RUN>(block, Dealt(tile), self),
            Self::Alone => pass.run::<TILE_RUN>(block, Dealt(tile), self),
            Self::Within if tile.count <= block.threads() => {
                pass.run::<1>(block, Dealt(tile), self)
            }
            Self::Within if tile.count <= 2 * block.threads() => {
                pass.run::<2>(block, Dealt(tile), self)
            }
            Self::Within => pass.run::<LONG_RUN>(block, Dealt(tile), self),
        }
    }
}

/// A tile's nodes, dealt out `RUN` to a thread.
#[derive(Clone, Copy)]
pub(super) struct Dealt<const RUN: usize = TILE_RUN>(pub Tile);

impl<const RUN: usize> Dealt<RUN> {
    /// From one of a thread's nodes to the next. A CPU loads a thread's at once, and a GPU a warp's.
    pub const STRIDE: u32 = if RUN == SERIAL_TILE_RUN { 1 } else { WARP };

    /// The place in the tile of one of a thread's nodes. It does not depend on the block's size,
    /// which other lanes can change.
    #[inline(always)]
    pub fn slot(self, thread: impl Thread, step: usize) -> u32 {
        let stride = Self::STRIDE;
        (thread.index() / stride * RUN as u32 + step as u32) * stride + thread.index() % stride
    }

    /// One of a thread's nodes, if the tile reaches that far.
    #[inline(always)]
    pub fn node(self, thread: impl Thread, step: usize) -> Option<u32> {
        let slot = self.slot(thread, step);
        (slot < self.0.count).then_some(self.0.first + slot)
    }

    /// A thread's nodes. Past the tile's end it repeats the last, so that no load needs a test.
    #[inline(always)]
    pub fn nodes(self, thread: impl Thread) -> [u32; RUN] {
        array(|step| self.0.first + self.slot(thread, step).min(self.0.count - 1))
    }

    /// Calls `body` for each node that is the thread's own.
    #[inline(always)]
    pub fn each_node(self, thread: impl Thread, mut body: impl FnMut(u32)) {
        for step in 0..RUN {
            if let Some(node) = self.node(thread, step) {
                body(node);
            }
        }
    }

    /// The first of a thread's nodes, if it has all and they lie side by side.
    #[inline(always)]
    fn whole(self, thread: impl Thread) -> Option<u32> {
        self.node(thread, RUN - 1).filter(|_| Self::STRIDE == 1).map(|last| last + 1 - RUN as u32)
    }

    #[inline(always)]
    fn load_from<T: Plain>(self, thread: impl Thread, space: Space, values: Const<T>) -> [T; RUN] {
        let reader = Via(space, thread);
        match self.whole(thread) {
            Some(first) => thread.pinned(values.skip(first).cast().get(reader, 0_usize)),
            None => thread.vector(|step| values.get(reader, self.nodes(thread)[step])),
        }
    }

    /// What set-up has fixed for a thread's [`nodes`](Self::nodes).
    #[inline(always)]
    pub fn load_fixed<T: Plain>(self, thread: impl Thread, values: Const<T>) -> [T; RUN] {
        self.load_from(thread, Space::Prompt, values)
    }

    /// Their values in a vector.
    #[inline(always)]
    pub fn load<T: Plain>(self, thread: impl Thread, values: Mut<T>) -> [T; RUN] {
        self.load_from(thread, Space::Global, values.read_only())
    }

    /// The same for a vector that the phase also writes, with `absent` past the tile's end.
    #[inline(always)]
    pub fn load_own<T: Plain>(self, thread: impl Thread, values: Mut<T>, absent: T) -> [T; RUN] {
        match self.whole(thread) {
            Some(first) => thread.pinned(values.skip(first).cast().get(thread, 0_usize)),
            None => thread.vector(|step| {
                self.node(thread, step).map_or(absent, |node| values.get(thread, node))
            }),
        }
    }

    /// Writes those that are its own.
    #[inline(always)]
    pub fn store<T: Plain>(self, thread: impl Thread, values: Mut<T>, own: [T; RUN]) {
        if let Some(first) = self.whole(thread) {
            return values.skip(first).cast().set(thread, 0_usize, own);
        }
        for step in 0..RUN {
            if let Some(node) = self.node(thread, step) {
                values.set(thread, node, own[step]);
            }
        }
    }

    /// Writes all to their slots in shared memory.
    #[inline(always)]
    pub fn share<T: Plain>(self, thread: impl Thread, values: Shared<T>, own: [T; RUN]) {
        let values = values.skip(self.slot(thread, 0));
        for step in 0..RUN {
            values.set(thread, step * Self::STRIDE as usize, own[step]);
        }
    }
}
