//! A coarse level's matrix, packed for its tiles.
//!
//! A node's strongest eight couplings within its tile are *near*: one word each, with the weight in
//! the upper 22 bits and the neighbour's slot below. All others are *far*.

use super::{Slots, Task, Tile, Tiles};
use crate::block::{exclusive_scan, reduce_bytes};
use crate::multigrid::coarsen::{Edge, Graph};
use crate::simt::{Block, Const, Kernel, Launch, Mut, Quad, Reader, Real, Shared, Thread, array};
use crate::tuning::{TILE_NODES, TILE_RUN};

const SLOT_BITS: u32 = TILE_NODES - 1;
const NEAR: usize = 8;

/// The weight with its slot bits rounded away. Both ends of a coupling round alike.
#[inline(always)]
fn rounded(weight: f32) -> u32 {
    (weight.to_bits() + TILE_NODES / 2) & !SLOT_BITS
}

/// All of a row but its couplings.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(8))]
pub struct Remainder {
    /// Negated in a row that has more than four near couplings.
    sink: f32,
    /// The sum of the far couplings.
    far_weight: f32,
}

crate::plain!(Remainder = 8);

impl Remainder {
    #[inline(always)]
    fn is_wide(self) -> bool {
        self.sink.is_sign_negative()
    }
}

/// The rows of a level.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Rows {
    /// Each row's first four near couplings. Unused ones have no weight.
    pub near: Mut<Quad<u32>>,
    /// The next four, where there are any.
    pub wide: Mut<Quad<u32>>,
    /// The rest of each row.
    pub remainders: Mut<Remainder>,
    /// The far couplings. A tile's are consecutive, within the slots that the graph has for it.
    pub far: Mut<Edge>,
    /// Each row's part of them.
    pub far_of_rows: Mut<Slots>,
    /// Each tile's part.
    pub far_of_tiles: Mut<Slots>,
}

/// One row, in registers.
#[derive(Clone, Copy)]
pub(super) struct Row {
    near: [u32; 4],
    wide: [u32; 4],
    remainder: Remainder,
}

impl Rows {
    /// A thread's rows, yet to be [widened](Self::widen).
    #[inline(always)]
    pub(super) fn load(self, reader: impl Reader, nodes: [u32; TILE_RUN]) -> [Row; TILE_RUN] {
        array(|step| Row {
            near: self.near.read_only().get(reader, nodes[step]).0,
            wide: [0; 4],
            remainder: self.remainders.read_only().get(reader, nodes[step]),
        })
    }

    /// Completes those rows. It waits for their loads, so others should start before.
    #[inline(always)]
    pub(super) fn widen(
        self,
        reader: impl Reader,
        nodes: [u32; TILE_RUN],
        rows: &mut [Row; TILE_RUN],
    ) {
        for step in 0..TILE_RUN {
            if rows[step].remainder.is_wide() {
                rows[step].wide = self.wide.read_only().get(reader, nodes[step]).0;
            }
        }
    }

    /// The far couplings of a block's tile.
    #[inline(always)]
    pub(super) fn far_span(self, block: impl Block, task: Task) -> Slots {
        self.far_of_tiles.read_only().get(block, task.ordinal)
    }

    /// The far couplings of a row that has been loaded.
    #[inline(always)]
    pub(super) fn far_slots(self, reader: impl Reader, node: u32, row: &Row) -> Slots {
        if row.far_weight() > 0.0 {
            self.far_of_rows.read_only().get(reader, node)
        } else {
            Slots::default()
        }
    }

    /// The sum of a row's far couplings, to the precision of `V`. The next level adds them one by
    /// one, and what the two disagree on would act as a source.
    #[inline(always)]
    pub(super) fn exact_far_weight<V: Real>(self, reader: impl Reader, node: u32, row: &Row) -> V {
        if size_of::<V>() == size_of::<f32>() {
            return row.far_weight().into();
        }
        self.far_edges(reader, node).fold(V::ZERO, |sum, edge| sum + edge.weight.into())
    }

    #[inline(always)]
    pub(super) fn far_edges(
        self,
        reader: impl Reader,
        node: u32,
    ) -> impl ExactSizeIterator<Item = Edge> {
        let far: Const<Edge> = self.far.read_only();
        let Slots { start, end } = self.far_of_rows.read_only().get(reader, node);
        (start..end).map(move |slot| far.get(reader, slot))
    }
}

impl Row {
    #[inline(always)]
    pub fn sink<V: Real>(&self) -> V {
        self.remainder.sink.abs().into()
    }

    #[inline(always)]
    pub fn far_weight(&self) -> f32 {
        self.remainder.far_weight
    }

    #[inline(always)]
    pub fn near_weight(&self) -> f32 {
        let mut total = 0.0;
        self.each_word(|word| total += f32::from_bits(word & !SLOT_BITS));
        total
    }

    /// Calls `body(weight, value)` for each near neighbour, with its value from the tile's vector.
    #[inline(always)]
    pub fn each_near<V: Real>(
        &self,
        reader: impl Reader,
        tile: Shared<V>,
        mut body: impl FnMut(V, V),
    ) {
        self.each_word(|word| {
            body(f32::from_bits(word & !SLOT_BITS).into(), tile.get(reader, word & SLOT_BITS))
        });
    }

    #[inline(always)]
    fn each_word(&self, mut body: impl FnMut(u32)) {
        for k in 0..4 {
            body(self.near[k]);
        }
        if self.remainder.is_wide() {
            for k in 0..4 {
                body(self.wide[k]);
            }
        }
    }
}

/// Packs a graph's rows.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Pack {
    /// The level.
    pub graph: Graph,
    /// The tiles that will be smoothed.
    pub tiles: Tiles,
    /// Their rows.
    pub rows: Rows,
}

/// An edge's word, or 0 if it leaves the tile. Words are ordered as their weights are.
#[inline(always)]
fn word(tile: Tile, edge: Edge) -> u32 {
    let place = edge.to.wrapping_sub(tile.first);
    if place < tile.count { rounded(edge.weight) | place } else { 0 }
}

impl Pack {
    /// A node's near couplings, the strongest first, and the number of its far ones.
    #[inline(always)]
    fn sort(&self, reader: impl Reader, tile: Tile, node: u32) -> ([u32; NEAR], u32) {
        let slots = self.graph.nodes.get(reader, node).slots();
        let (mut near, degree) = ([node - tile.first; NEAR], slots.len() as u32);
        for slot in slots {
            let new = word(tile, self.graph.edges.get(reader, slot));
            near = array(|k| near[k].max(if k == 0 { new } else { new.min(near[k - 1]) }));
        }
        (near, (0..NEAR).fold(degree, |far, k| far - u32::from(near[k] > SLOT_BITS)))
    }

    /// Writes a row with its far couplings from `start` on, and returns where those end.
    #[inline(always)]
    fn pack(
        &self,
        thread: impl Thread,
        tile: Tile,
        node: u32,
        near: [u32; NEAR],
        start: u32,
    ) -> u32 {
        let (row, mut far_weight, mut end) = (self.graph.nodes.get(thread, node), 0.0, start);
        for slot in row.slots() {
            let edge = self.graph.edges.get(thread, slot);
            if word(tile, edge) < near[NEAR - 1].max(TILE_NODES) {
                let weight = f32::from_bits(rounded(edge.weight));
                self.rows.far.set(thread, end, Edge { weight, ..edge });
                (far_weight, end) = (far_weight + weight, end + 1);
            }
        }
        let is_wide = near[4] > SLOT_BITS;
        self.rows.near.set(thread, node, Quad(array(|k| near[k])));
        if is_wide {
            self.rows.wide.set(thread, node, Quad(array(|k| near[4 + k])));
        }
        let sink = row.sink().copysign(if is_wide { -1.0 } else { 1.0 });
        self.rows.remainders.set(thread, node, Remainder { sink, far_weight });
        self.rows.far_of_rows.set(thread, node, Slots { start, end });
        end
    }
}

impl Kernel for Pack {
    fn launch(&self) -> Launch {
        self.tiles.launch(1, reduce_bytes::<u32>())
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let tile = self.tiles.list.get(block, block.index());
        let start = self.graph.nodes.get(block, tile.first).slots().start;
        let sorted = block.local(|thread| -> [_; TILE_RUN] {
            let sort = |node| self.sort(thread, tile, node);
            array(|step| tile.node(thread, step).map_or(([0; NEAR], 0), sort))
        });
        let counts = block.map(&sorted, |_, sorted| (0..TILE_RUN).map(|step| sorted[step].1).sum());
        let mut before = exclusive_scan(block, Shared::START, &counts, |a: u32, b| a + b);
        block.update(&mut before, |thread, before| {
            let (mut end, sorted) = (start + *before, block.own(&sorted, thread));
            for step in 0..TILE_RUN {
                if let Some(node) = tile.node(thread, step) {
                    end = self.pack(thread, tile, node, sorted[step].0, end);
                }
            }
            if thread.index() + 1 == block.threads() {
                self.rows.far_of_tiles.set(thread, block.index(), Slots { start, end });
            }
        });
    }
}
