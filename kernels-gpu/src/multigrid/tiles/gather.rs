//! The values at the other ends of a tile's far couplings.
//!
//! Few nodes have any, and a hub has hundreds. So the threads fetch one each, and hand them to
//! their owners through shared memory. A chunk then costs one latency, whoever owns it. A serial
//! block gains nothing by that, and has the owners fetch them.

use crate::multigrid::coarsen::Edge;
use crate::simt::{Block, Const, Mut, Pair, Reader, Real, Shared, Thread};

/// A run of edges.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(8))]
pub struct Slots {
    pub(super) start: u32,
    pub(super) end: u32,
}

crate::plain!(Slots = 8);

/// A value for each node, read in two steps.
pub(super) trait Vector<V>: Copy {
    /// All that set-up has fixed of where a value lies.
    type Key: Copy + Default;

    fn locate(self, reader: impl Reader, node: u32) -> Self::Key;
    fn fetch(self, reader: impl Reader, key: Self::Key) -> V;
}

impl<V: Real> Vector<V> for Mut<V> {
    type Key = u32;

    #[inline(always)]
    fn locate(self, _: impl Reader, node: u32) -> u32 {
        node
    }

    #[inline(always)]
    fn fetch(self, reader: impl Reader, node: u32) -> V {
        self.get(reader, node)
    }
}

/// A block's way through its far couplings.
pub(super) struct Gather<B: Block, V, X: Vector<V>> {
    block: B,
    edges: Const<Edge>,
    /// The couplings that are yet to be delivered.
    rest: Slots,
    /// Each thread's weight and key in the next chunk.
    located: B::Local<(f32, X::Key)>,
    /// Two chunks of weights and values, used in turn so that each needs one barrier only.
    chunks: Shared<Pair<V>>,
    /// Where in them the next chunk goes.
    offset: u32,
}

/// The shared memory of a [`Gather`].
pub(super) const fn gather_bytes<V>(threads: u32) -> u32 {
    2 * threads * size_of::<Pair<V>>() as u32
}

impl<B: Block, V: Real, X: Vector<V>> Gather<B, V, X> {
    /// Locates the first chunk of `span`, which reads no values.
    #[inline(always)]
    pub fn new(block: B, vector: X, edges: Const<Edge>, span: Slots, at: Shared<Pair<V>>) -> Self {
        let span = if B::IS_SERIAL { Slots::default() } else { span };
        let located = Self::locate(block, vector, edges, span);
        Self { block, edges, rest: span, located, chunks: at, offset: 0 }
    }

    #[inline(always)]
    fn locate(block: B, vector: X, edges: Const<Edge>, span: Slots) -> B::Local<(f32, X::Key)> {
        block.local(|thread| {
            let slot = span.start + thread.index();
            let edge = (slot < span.end).then(|| edges.get(thread, slot));
            edge.map_or_else(Default::default, |edge| (edge.weight, vector.locate(thread, edge.to)))
        })
    }

    /// Fetches the chunk that has been located, and locates the next.
    #[inline(always)]
    pub fn stage(&mut self, vector: X) {
        let (block, rest, chunk) = (self.block, self.rest, self.chunks.skip(self.offset));
        block.update(&mut self.located, |thread, &mut (weight, key)| {
            if rest.start + thread.index() < rest.end {
                chunk.set(thread, thread.index(), Pair([weight.into(), vector.fetch(thread, key)]));
            }
        });
        let next = Slots { start: rest.start + block.threads(), ..rest };
        if next.start < next.end {
            self.located = Self::locate(block, vector, self.edges, next);
        }
    }

    /// Calls `add(sums, step, weight, value)` for the couplings of each of a thread's nodes, in their
    /// order. It follows [`stage`](Self::stage). One barrier in a loop.
    #[inline(always)]
    pub fn deliver<S: Copy, const RUN: usize>(
        mut self,
        vector: X,
        slots: &B::Local<[Slots; RUN]>,
        sums: &mut B::Local<S>,
        add: impl Fn(&mut S, usize, V, V),
    ) {
        let block = self.block;
        if B::IS_SERIAL {
            return block.update(
                sums,
                #[inline(always)]
                |thread, sums| {
                    for (step, own) in block.own(slots, thread).into_iter().enumerate() {
                        for slot in own.start..own.end {
                            let Edge { to, weight } = self.edges.get(thread, slot);
                            add(
                                sums,
                                step,
                                weight.into(),
                                vector.fetch(thread, vector.locate(thread, to)),
                            );
                        }
                    }
                },
            );
        }
        while self.rest.start < self.rest.end {
            let (first, chunk) = (self.rest.start, self.chunks.skip(self.offset));
            let end = first + block.threads();
            block.sync();
            block.update(sums, |thread, sums| {
                let slots = block.own(slots, thread);
                for step in 0..RUN {
                    let own = slots[step];
                    for slot in own.start.max(first)..own.end.min(end) {
                        let Pair([weight, value]) = chunk.get(thread, slot - first);
                        add(sums, step, weight, value);
                    }
                }
            });
            if end >= self.rest.end {
                break;
            }
            (self.rest.start, self.offset) = (end, block.threads() - self.offset);
            self.stage(vector);
        }
    }
}
