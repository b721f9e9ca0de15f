//! From a level's graph to its [`Rows`].

use super::rows::{NEAR, SLOT_BITS, SLOT_UNIT, rounded};
use super::{Dealt, Remainder, Rows, Slots, Tile, Tiles};
use crate::block::{exclusive_scan, reduce_bytes};
use crate::multigrid::coarsen::{Edge, Graph};
use crate::simt::{Block, Kernel, Launch, Quad, Shared, Thread, array};
use crate::tuning::TILE_RUN;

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
    if place < tile.count { rounded(edge.weight) | (place * SLOT_UNIT) } else { 0 }
}

impl Pack {
    /// A node's near couplings, the strongest first, and the number of its far ones.
    #[inline(always)]
    fn sort(&self, thread: impl Thread, tile: Tile, node: u32) -> ([u32; NEAR], u32) {
        let slots = self.graph.nodes.get(thread, node).slots();
        let (mut near, degree) = ([(node - tile.first) * SLOT_UNIT; NEAR], slots.len() as u32);
        for slot in slots {
            let new = word(tile, self.graph.edges.get(thread, slot));
            let stronger: [_; NEAR] = thread.vector(|k| if k == 0 { new } else { near[k - 1] });
            near = thread.vector(|k| near[k].max(new.min(stronger[k])));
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
        (near, far): ([u32; NEAR], u32),
        start: u32,
    ) -> u32 {
        let (row, mut far_weight, mut end) = (self.graph.nodes.get(thread, node), 0.0, start);
        for slot in if far == 0 { 0..0 } else { row.slots() } {
            let edge = self.graph.edges.get(thread, slot);
            if word(tile, edge) < near[NEAR - 1].max(SLOT_BITS + 1) {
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
        let (dealt, start): (Dealt, _) =
            (Dealt(tile), self.graph.nodes.get(block, tile.first).slots().start);
        let sorted = block.local(
            #[inline(always)]
            |thread| -> [_; TILE_RUN] {
                array(
                    #[inline(always)]
                    |step| match dealt.node(thread, step) {
                        Some(node) => self.sort(thread, tile, node),
                        None => ([0; NEAR], 0),
                    },
                )
            },
        );
        let counts = block.map(&sorted, |_, sorted| (0..TILE_RUN).map(|step| sorted[step].1).sum());
        let mut before = exclusive_scan(block, Shared::START, &counts, |a: u32, b| a + b);
        block.update(&mut before, |thread, before| {
            let (mut end, sorted) = (start + *before, block.own(&sorted, thread));
            for step in 0..TILE_RUN {
                if let Some(node) = dealt.node(thread, step) {
                    end = self.pack(thread, tile, node, sorted[step], end);
                }
            }
            if thread.index() + 1 == block.threads() {
                self.rows.far_of_tiles.set(thread, block.index(), Slots { start, end });
            }
        });
    }
}
