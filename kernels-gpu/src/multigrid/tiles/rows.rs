//! A coarse level's matrix, packed for its tiles.
//!
//! A node's strongest eight couplings within its tile are *near*: one word each, with the weight in
//! the upper 20 bits and the neighbour's slot below. All others are *far*.

use super::{Dealt, Slots, Tile};
use crate::multigrid::coarsen::Edge;
use crate::simt::{Block, Const, Mut, Quad, Reader, Real, Shared, Thread, array, opaque, singly};
use crate::tuning::TILE_NODES;
use core::hint::select_unpredictable;

/// A slot counts in bytes of `f32`, so that one mask gives an address.
pub(super) const SLOT_UNIT: u32 = size_of::<f32>() as u32;
pub(super) const SLOT_BITS: u32 = TILE_NODES * SLOT_UNIT - 1;
pub(super) const NEAR: usize = 8;

/// The weight with its slot bits rounded away. Both ends of a coupling round alike.
#[inline(always)]
pub(super) fn rounded(weight: f32) -> u32 {
    (weight.to_bits() + SLOT_BITS.div_ceil(2)) & !SLOT_BITS
}

#[inline(always)]
fn weight(word: u32) -> f32 {
    f32::from_bits(word & !SLOT_BITS)
}

/// All of a row but its couplings.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(8))]
pub struct Remainder {
    /// Negated in a row that has more than four near couplings.
    pub(super) sink: f32,
    /// The sum of the far couplings.
    pub(super) far_weight: f32,
}

crate::plain!(Remainder = 8);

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

/// A thread's rows, part by part: a CPU then takes each part as a vector.
#[derive(Clone, Copy)]
#[repr(align(32))]
pub(super) struct Bundle<const RUN: usize> {
    near: [[u32; RUN]; 4],
    wide: [[u32; RUN]; 4],
    /// As in [`Remainder`].
    sinks: [f32; RUN],
    pub far_weights: [f32; RUN],
}

#[inline(always)]
fn by_part<const RUN: usize>(thread: impl Thread, rows: [Quad<u32>; RUN]) -> [[u32; RUN]; 4] {
    array(
        #[inline(always)]
        |k| thread.vector(|step| rows[step].0[k]),
    )
}

impl Rows {
    /// A thread's rows, yet to be [widened](Self::widen).
    #[inline(always)]
    pub(super) fn load<const RUN: usize>(
        self,
        thread: impl Thread,
        tile: Dealt<RUN>,
    ) -> Bundle<RUN> {
        let near = tile.load_fixed(thread, self.near.read_only());
        let remainders = tile.load_fixed(thread, self.remainders.read_only());
        Bundle {
            near: by_part(thread, near),
            wide: [[0; RUN]; 4],
            sinks: thread.vector(|step| remainders[step].sink),
            far_weights: thread.vector(|step| remainders[step].far_weight),
        }
    }

    /// Completes those rows. It waits for their loads, so others should start before.
    #[inline(always)]
    pub(super) fn widen<const RUN: usize>(
        self,
        thread: impl Thread,
        tile: Dealt<RUN>,
        rows: &mut Bundle<RUN>,
    ) {
        if rows.has_wide() {
            let (wide, nodes) = (self.wide.read_only(), tile.nodes(thread));
            rows.wide = by_part(
                thread,
                array(|step| {
                    if rows.is_wide(step) { wide.get(thread, nodes[step]) } else { Quad([0; 4]) }
                }),
            );
        }
    }

    /// The far couplings of a block's tile.
    #[inline(always)]
    pub(super) fn far_span(self, block: impl Block, tile: Tile) -> Slots {
        self.far_of_tiles.read_only().get(block, tile.ordinal)
    }

    /// Those of a thread's rows.
    #[inline(always)]
    pub(super) fn far_slots<const RUN: usize>(
        self,
        thread: impl Thread,
        tile: Dealt<RUN>,
        rows: &Bundle<RUN>,
    ) -> [Slots; RUN] {
        let has_far = (0..RUN).fold(0, |any, step| any | rows.far_weights[step].to_bits()) != 0;
        if has_far {
            tile.load_fixed(thread, self.far_of_rows.read_only())
        } else {
            [Slots::default(); RUN]
        }
    }

    /// Starts the next tile's rows on their way. A serial block would otherwise wait for them.
    #[inline(always)]
    pub(super) fn prefetch_next<B: Block, const RUN: usize>(
        self,
        thread: B::Thread,
        tile: Dealt<RUN>,
    ) {
        if B::IS_SERIAL {
            let node = tile.0.first + TILE_NODES + tile.slot(thread, 0);
            self.near.read_only().prefetch(thread, node);
            self.near.read_only().prefetch(thread, node + RUN as u32 / 2);
            self.remainders.read_only().prefetch(thread, node);
        }
    }

    /// The sum of each row's far couplings, to the precision of `V`. The next level adds them one by
    /// one, and what the two disagree on would act as a source.
    #[inline(always)]
    pub(super) fn exact_far_weights<V: Real, const RUN: usize>(
        self,
        thread: impl Thread,
        tile: Dealt<RUN>,
        rows: &Bundle<RUN>,
    ) -> [V; RUN] {
        if size_of::<V>() == size_of::<f32>() {
            return array(|step| rows.far_weights[step].into());
        }
        array(|step| {
            let edges = self.far_edges(thread, tile.nodes(thread)[step]);
            edges.fold(V::ZERO, |sum, edge| sum + edge.weight.into())
        })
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

impl<const RUN: usize> Bundle<RUN> {
    #[inline(always)]
    fn is_wide(&self, step: usize) -> bool {
        self.sinks[step].is_sign_negative()
    }

    #[inline(always)]
    fn has_wide(&self) -> bool {
        (0..RUN).fold(0, |any, step| any | self.sinks[step].to_bits()) >> 31 != 0
    }

    #[inline(always)]
    pub fn sink<V: Real>(&self, step: usize) -> V {
        self.sinks[step].abs().into()
    }

    #[inline(always)]
    pub fn near_weights(&self, thread: impl Thread) -> [f32; RUN] {
        let mut sums = [0.0; RUN];
        for k in 0..NEAR {
            let words = if k < 4 { &self.near[k] } else { &self.wide[k - 4] };
            sums = thread.vector(|step| sums[step] + weight(words[step]));
        }
        sums
    }

    /// Takes each row's `S` sums through `add(step, sums, weight, value)` for its near neighbours, with
    /// their values from the tile's vector. The usual couplings have no branch between their loads.
    #[inline(always)]
    pub fn fold_near<V: Real, const S: usize>(
        &self,
        thread: impl Thread,
        tile: Shared<V>,
        sums: [[V; RUN]; S],
        add: impl Fn(usize, [V; S], V, V) -> [V; S],
    ) -> [[V; RUN]; S] {
        let usual = Self::fold_four(thread, tile, &self.near, sums, &add, |word| word);
        if !self.has_wide() {
            return usual;
        }
        // Unpacked ahead of the sweeps, these would take twice the registers.
        let all = Self::fold_four(thread, tile, &self.wide, usual, &add, opaque);
        array(
            #[inline(always)]
            |sum| {
                thread.vector(|step| {
                    select_unpredictable(self.is_wide(step), all[sum][step], usual[sum][step])
                })
            },
        )
    }

    #[inline(always)]
    fn fold_four<V: Real, const S: usize>(
        thread: impl Thread,
        tile: Shared<V>,
        words: &[[u32; RUN]; 4],
        mut sums: [[V; RUN]; S],
        add: &impl Fn(usize, [V; S], V, V) -> [V; S],
        anew: impl Fn(u32) -> u32,
    ) -> [[V; RUN]; S] {
        for k in 0..4 {
            let values: [V; RUN] = thread.vector(
                #[inline(always)]
                |step| tile.get(thread, (anew(singly(&words[k][step])) & SLOT_BITS) / SLOT_UNIT),
            );
            let weights: [f32; RUN] = thread.vector(|step| weight(anew(words[k][step])));
            let added: [_; RUN] = array(
                #[inline(always)]
                |step| add(step, array(|sum| sums[sum][step]), weights[step].into(), values[step]),
            );
            sums = array(
                #[inline(always)]
                |sum| thread.vector(|step| added[step][sum]),
            );
        }
        sums
    }
}
