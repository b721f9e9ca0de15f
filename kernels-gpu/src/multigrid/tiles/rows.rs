//! A coarse level's matrix, packed for its tiles.
//!
//! A node's first eight couplings within its tile are *near*: one word each, with the weight in
//! the upper 22 bits and the neighbour's slot below. All others are *far*.

use super::{Tile, Tiles, slot};
use crate::multigrid::coarsen::{Edge, Graph};
use crate::simt::{Block, Const, Kernel, Launch, Mut, Quad, Reader, Real, Shared, Thread, array};
use crate::tuning::TILE_NODES;

const SLOT_BITS: u32 = TILE_NODES - 1;
/// Marks a row that has more than four near couplings.
const WIDE: u32 = 1 << 31;

/// The weight with its slot bits rounded away. Both ends of a coupling round alike.
#[inline(always)]
fn rounded(weight: f32) -> u32 {
    (weight.to_bits() + TILE_NODES / 2) & !SLOT_BITS
}

/// All of a row but its near couplings.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(16))]
pub struct Remainder {
    sink: f32,
    /// The sum of the far couplings.
    far_weight: f32,
    far_start: u32,
    /// The number of far couplings, and [`WIDE`].
    far_count: u32,
}

crate::plain!(Remainder = 16);

impl Remainder {
    #[inline(always)]
    pub(super) fn far_slots(self) -> Slots {
        Slots { start: self.far_start, count: self.far_count & !WIDE }
    }
}

/// A run of edges.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(8))]
pub struct Slots {
    pub(super) start: u32,
    pub(super) count: u32,
}

crate::plain!(Slots = 8);

/// Walks several lists of edges in step, and calls `body(list, weight, fetch(end))` for each edge.
///
/// Two edges of every list are in flight together. One after the other, each would wait for its
/// own chain of loads, and the whole block with it.
#[inline(always)]
pub(super) fn gather<V: Real, const N: usize>(
    reader: impl Reader,
    edges: Const<Edge>,
    lists: [Slots; N],
    fetch: impl Fn(Option<u32>) -> V,
    mut body: impl FnMut(usize, V, V),
) {
    const BATCH: usize = 2;
    let longest = (0..N).fold(0, |longest, list| longest.max(lists[list].count));
    for batch in 0..longest.div_ceil(BATCH as u32) {
        let edge = |list: Slots, k| (k < list.count).then(|| edges.get(reader, list.start + k));
        let found: [[_; BATCH]; N] =
            array(|list| array(|k| edge(lists[list], batch * BATCH as u32 + k as u32)));
        let values: [[V; BATCH]; N] =
            array(|list| array(|k| fetch(found[list][k].map(|edge| edge.to))));
        for list in 0..N {
            for k in 0..BATCH {
                if let Some(edge) = found[list][k] {
                    body(list, edge.weight.into(), values[list][k]);
                }
            }
        }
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
    /// The far couplings, in the slots that the level's graph has.
    pub far: Mut<Edge>,
}

/// One row, in registers.
#[derive(Clone, Copy)]
pub(super) struct Row {
    near: [u32; 4],
    wide: [u32; 4],
    remainder: Remainder,
}

impl Rows {
    /// The row of `node`, or an empty one for a slot past the tile's end.
    #[inline(always)]
    pub(super) fn load(self, thread: impl Thread, node: Option<u32>, step: usize) -> Row {
        let unused = [slot(thread, step); 4];
        let Some(node) = node else {
            return Row { near: unused, wide: unused, remainder: Remainder::default() };
        };
        let near = self.near.read_only().get(thread, node).0;
        let remainder = self.remainder(thread, node);
        let is_wide = remainder.far_count & WIDE != 0;
        let wide = if is_wide { self.wide.read_only().get(thread, node).0 } else { unused };
        Row { near, wide, remainder }
    }

    #[inline(always)]
    pub(super) fn remainder(self, reader: impl Reader, node: u32) -> Remainder {
        self.remainders.read_only().get(reader, node)
    }

    /// The sum of a row's far couplings, to the precision of `V`. The next level adds them one by
    /// one, and what the two disagree on would act as a source.
    #[inline(always)]
    pub(super) fn exact_far_weight<V: Real>(self, reader: impl Reader, row: &Row) -> V {
        if size_of::<V>() == size_of::<f32>() {
            return row.far_weight().into();
        }
        self.far_edges(reader, row.remainder).fold(V::ZERO, |sum, edge| sum + edge.weight.into())
    }

    #[inline(always)]
    pub(super) fn far_edges(
        self,
        reader: impl Reader,
        of: Remainder,
    ) -> impl Iterator<Item = Edge> {
        let far: Const<Edge> = self.far.read_only();
        let Slots { start, count } = of.far_slots();
        (start..start + count).map(move |slot| far.get(reader, slot))
    }
}

impl Row {
    #[inline(always)]
    pub fn sink<V: Real>(&self) -> V {
        self.remainder.sink.into()
    }

    #[inline(always)]
    pub fn far_weight(&self) -> f32 {
        self.remainder.far_weight
    }

    #[inline(always)]
    pub fn far_slots(&self) -> Slots {
        self.remainder.far_slots()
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
        if self.remainder.far_count & WIDE != 0 {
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

impl Pack {
    #[inline(always)]
    fn pack(&self, thread: impl Thread, tile: Tile, index: u32) {
        let node = self.graph.nodes.get(thread, index);
        let far_start = node.slots().start;
        let mut rest = Remainder { sink: node.sink(), far_start, ..Remainder::default() };
        let (mut words, mut near_count) = ([index - tile.first; 8], 0);
        for slot in node.slots() {
            let Edge { to, weight } = self.graph.edges.get(thread, slot);
            let place = to.wrapping_sub(tile.first);
            if place < tile.count && near_count < words.len() {
                // A select for each word, since a variable index would leave the registers.
                let word = rounded(weight) | place;
                words = array(|k| if k == near_count { word } else { words[k] });
                near_count += 1;
            } else {
                let weight = f32::from_bits(rounded(weight));
                self.rows.far.set(thread, far_start + rest.far_count, Edge { to, weight });
                rest.far_weight += weight;
                rest.far_count += 1;
            }
        }
        self.rows.near.set(thread, index, Quad(array(|k| words[k])));
        if near_count > 4 {
            self.rows.wide.set(thread, index, Quad(array(|k| words[4 + k])));
            rest.far_count |= WIDE;
        }
        self.rows.remainders.set(thread, index, rest);
    }
}

impl Kernel for Pack {
    fn launch(&self) -> Launch {
        self.tiles.launch(1, 0)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        self.tiles.each_node(block, |thread, tile, node| self.pack(thread, tile, node));
    }
}
