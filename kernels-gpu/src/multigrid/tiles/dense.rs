//! A lane's last level, solved by a dense inverse in `f64`.

use super::{Level, Setting, Task, Tile, Tiles, Visit};
use crate::block::butterfly;
use crate::multigrid::coarsen::{Edge, Graph};
use crate::simt::{Atomic, Block, Kernel, Launch, Mut, Real, Shared, Thread, WARP, fma};
use crate::tuning::DENSE_NODES;

/// Threads that share a row.
pub(super) const ROW_THREADS: u32 = 4;

/// Inverts each tile's matrix by symmetric Gauss-Jordan elimination.
///
/// A pivot is taken as the sink plus the remaining couplings, never from an updated diagonal.
/// Nothing is subtracted, so the result is accurate at any contrast, and the last node of a
/// floating component has a pivot of exactly zero. That node is held at zero.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Invert {
    /// The level.
    pub graph: Graph,
    /// The tiles, each the whole of an operator.
    pub tiles: Tiles,
    /// `tiles.largest²` values for each tile. A tile's rows are `count` long.
    pub inverses: Mut<f64>,
    /// Counts the pivots of zero.
    pub singular: Mut<u64>,
}

/// A thread's entries of its row: every [`ROW_THREADS`]th column.
const ENTRIES: usize = (DENSE_NODES / ROW_THREADS) as usize;

/// A thread's part of a matrix under elimination.
#[derive(Clone, Copy)]
struct Part {
    entries: [f64; ENTRIES],
    sink: f64,
}

/// A thread's row, and its first column.
#[inline(always)]
fn row_and_column(thread: impl Thread) -> (u32, u32) {
    (thread.index() / ROW_THREADS, thread.index() % ROW_THREADS)
}

/// Calls `body(entry, column)` for a thread's columns in a matrix of `size`.
#[inline(always)]
fn each_column<const N: usize>(thread: impl Thread, size: u32, mut body: impl FnMut(usize, u32)) {
    for entry in 0..N {
        let column = entry as u32 * ROW_THREADS + row_and_column(thread).1;
        if column < size {
            body(entry, column);
        }
    }
}

/// Gives all threads of a row the total of their values.
#[inline(always)]
fn sum_rows<B: Block>(block: B, values: &mut B::Local<f64>) {
    butterfly(block, values, ROW_THREADS.ilog2(), |a, b| a + b);
}

/// The threads for a matrix of `size`.
pub(super) fn threads(size: u32) -> u32 {
    (size * ROW_THREADS).next_multiple_of(WARP)
}

impl Invert {
    #[inline(always)]
    fn load(&self, thread: impl Thread, tile: Tile) -> Part {
        let (mut part, (row, _)) =
            (Part { entries: [0.0; ENTRIES], sink: 0.0 }, row_and_column(thread));
        if row < tile.count {
            let node = self.graph.nodes.get(thread, tile.first + row);
            part.sink = node.sink().into();
            for slot in node.slots() {
                let Edge { to, weight } = self.graph.edges.get(thread, slot);
                each_column::<ENTRIES>(thread, tile.count, |entry, column| {
                    let old = part.entries[entry];
                    part.entries[entry] =
                        if tile.first + column == to { weight.into() } else { old };
                });
            }
        }
        part
    }
}

impl Kernel for Invert {
    fn launch(&self) -> Launch {
        let shared_bytes = 2 * (DENSE_NODES + 1) * size_of::<f64>() as u32;
        Launch {
            blocks: self.tiles.count as usize,
            threads: threads(self.tiles.largest),
            shared_bytes,
        }
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let tile = self.tiles.list.get(block, block.index());
        let (size, room) = (tile.count, self.tiles.largest.pow(2) as usize);
        let mut parts = block.local(|thread| self.load(thread, tile));
        for pivot in 0..size {
            // The pivot's row and then its sink, in two places that are used in turn.
            let pivot_row = Shared::<f64>::START.skip(pivot % 2 * (DENSE_NODES + 1));
            block.update(&mut parts, |thread, part| {
                let (row, first) = row_and_column(thread);
                if row == pivot {
                    each_column::<ENTRIES>(thread, size, |entry, column| {
                        // Its own row and column start afresh, as if its entry were 1.
                        pivot_row.set(
                            thread,
                            column,
                            if column == pivot { 1.0 } else { part.entries[entry] },
                        );
                        part.entries[entry] = 0.0;
                    });
                    if first == 0 {
                        pivot_row.set(thread, DENSE_NODES, part.sink);
                    }
                }
            });
            block.sync();
            let mut couplings = block.local(|thread| {
                let mut sum = 0.0;
                each_column::<ENTRIES>(thread, size, |_, column| {
                    sum += if column > pivot { pivot_row.get(thread, column) } else { 0.0 };
                });
                sum
            });
            sum_rows(block, &mut couplings);
            block.update(&mut parts, |thread, part| {
                let (sink, (row, _)) = (pivot_row.get(thread, DENSE_NODES), row_and_column(thread));
                let diagonal = sink + block.own(&couplings, thread);
                if row >= size {
                    return;
                }
                if diagonal == 0.0 && thread.index() == 0 {
                    self.singular.atomic(thread, 0_u32, Atomic::Add, 1);
                }
                let share =
                    if diagonal > 0.0 { pivot_row.get(thread, row) / diagonal } else { 0.0 };
                each_column::<ENTRIES>(thread, size, |entry, column| {
                    let old = if column == pivot { 0.0 } else { part.entries[entry] };
                    part.entries[entry] = fma(share, pivot_row.get(thread, column), old);
                });
                part.sink = fma(share, sink, part.sink);
            });
        }
        let matrix = self.inverses.skip(block.index() as usize * room);
        block.update(&mut parts, |thread, part| {
            let (row, _) = row_and_column(thread);
            if row < size {
                each_column::<ENTRIES>(thread, size, |entry, column| {
                    matrix.set(thread, row * size + column, part.entries[entry])
                });
            }
        });
    }
}

/// Multiplies the right-hand side by the inverse.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct SolveDense<V> {
    /// The tiles.
    pub visit: Visit,
    /// Their level.
    pub level: Level<V>,
}

impl<V: Real> Kernel for SolveDense<V> {
    const STARTS_EARLY: bool = true;

    fn launch(&self) -> Launch {
        Launch {
            threads: threads(self.visit.tiles.largest),
            ..self.visit.launch(DENSE_NODES * size_of::<f64>() as u32)
        }
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        if let Some(task) = self.visit.task(block, block.index()) {
            self.level.solve_dense::<ENTRIES>(block, task, Setting::Alone);
        }
    }
}

impl<V: Real> Level<V> {
    /// [`SolveDense`] on one tile, of which a thread has at most `N` entries.
    #[inline(always)]
    pub(super) fn solve_dense<const N: usize>(
        &self,
        block: impl Block,
        task: Task,
        setting: Setting,
    ) {
        let (size, b) = (task.tile.count, Shared::<f64>::START);
        let inverse = self.inverses.skip(task.tile.ordinal as usize * self.inverse_size as usize);
        let entries = block.local(|thread| {
            let (mut entries, (row, _)) = ([0.0; N], row_and_column(thread));
            let size = if row < size { size } else { 0 };
            each_column::<N>(thread, size, |entry, column| {
                entries[entry] = inverse.get(thread, row * size + column)
            });
            entries
        });
        let node = |place: u32| (place < size).then_some(task.tile.first + place);
        setting.wait(block);
        block.each(|thread| {
            if let Some(node) = node(thread.index()) {
                b.set(
                    thread,
                    thread.index(),
                    self.b.skip(self.start(task)).get(thread, node).into(),
                );
            }
        });
        block.sync();
        let mut sums = block.map(&entries, |thread, entries| {
            let mut sum = 0.0;
            each_column::<N>(thread, size, |entry, column| {
                sum = fma(entries[entry], b.get(thread, column), sum)
            });
            sum
        });
        sum_rows(block, &mut sums);
        block.update(&mut sums, |thread, sum| {
            let (row, first) = row_and_column(thread);
            if let (0, Some(node)) = (first, node(row)) {
                self.z.skip(self.start(task)).set(thread, node, V::nearest(*sum));
            }
        });
    }
}
