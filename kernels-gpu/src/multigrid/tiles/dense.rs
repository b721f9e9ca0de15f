//! A lane's last level, solved by a dense inverse in `f64`.

use super::{Source, Tiles, Visit};
use crate::multigrid::coarsen::Graph;
use crate::simt::{Block, Const, Kernel, Launch, Mut, Real, Shared, Thread, WARP, fma};
use crate::tuning::{DENSE_NODES, MAP_THREADS};

/// Threads that share a row of the product.
const ROW_THREADS: u32 = 4;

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
    /// `tiles.largest²` values for each tile, zeroed before. A tile's rows are `count` long.
    pub inverses: Mut<f64>,
}

impl Kernel for Invert {
    fn launch(&self) -> Launch {
        let threads = (self.tiles.largest * ROW_THREADS).next_multiple_of(WARP).min(MAP_THREADS);
        let shared_bytes = 2 * DENSE_NODES * size_of::<f64>() as u32;
        Launch { blocks: self.tiles.count as usize, threads, shared_bytes }
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let tile = self.tiles.list.get(block, block.index());
        let (size, room) = (tile.count, self.tiles.largest.pow(2) as usize);
        let matrix = self.inverses.skip(block.index() as usize * room);
        let [sinks, pivot_row] = [0, 1].map(|k| Shared::<f64>::START.skip(k * DENSE_NODES));
        block.each(|thread| {
            let row = thread.index();
            if row < size {
                let node = self.graph.nodes.get(thread, tile.first + row);
                sinks.set(thread, row, node.sink().into());
                for slot in node.slots() {
                    let edge = self.graph.edges.get(thread, slot);
                    matrix.set(thread, row * size + edge.to - tile.first, edge.weight.into());
                }
            }
        });
        block.sync();
        for pivot in 0..size {
            block.each(|thread| {
                if thread.index() < size {
                    pivot_row.set(
                        thread,
                        thread.index(),
                        matrix.get(thread, pivot * size + thread.index()),
                    );
                }
            });
            block.sync();
            let sink = sinks.get(block, pivot);
            let diagonal =
                (pivot + 1..size).fold(sink, |sum, later| sum + pivot_row.get(block, later));
            let inverse = if diagonal > 0.0 { 1.0 / diagonal } else { 0.0 };
            // The pivot's own row and column start afresh, as if its entry were 1.
            let factor =
                |thread, index| if index == pivot { 1.0 } else { pivot_row.get(thread, index) };
            block.each(|thread| {
                let (mut row, part) = (thread.index() / ROW_THREADS, thread.index() % ROW_THREADS);
                while row < size {
                    let share = factor(thread, row) * inverse;
                    for column in (part..size).step_by(ROW_THREADS as usize) {
                        let fresh = row == pivot || column == pivot;
                        let old = if fresh { 0.0 } else { matrix.get(thread, row * size + column) };
                        matrix.set(
                            thread,
                            row * size + column,
                            fma(share, factor(thread, column), old),
                        );
                    }
                    if part == 0 && row > pivot {
                        sinks.set(thread, row, fma(share, sink, sinks.get(thread, row)));
                    }
                    row += block.threads() / ROW_THREADS;
                }
            });
            block.sync();
        }
    }
}

/// Takes the right-hand side and multiplies it by the inverse.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct SolveDense<V> {
    /// The tiles.
    pub visit: Visit,
    /// The right-hand side.
    pub source: Source<V>,
    /// What [`Invert`] left.
    pub inverses: Const<f64>,
    /// The solution.
    pub z: Mut<V>,
}

impl<V: Real> Kernel for SolveDense<V> {
    fn launch(&self) -> Launch {
        let threads = (self.visit.tiles.largest * ROW_THREADS).next_multiple_of(WARP);
        Launch { threads, ..self.visit.launch(DENSE_NODES * size_of::<f64>() as u32) }
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let Some(task) = self.visit.task(block) else { return };
        let (size, room) = (task.tile.count, self.visit.tiles.largest.pow(2) as usize);
        let (inverse, b) = (self.inverses.skip(task.ordinal as usize * room), Shared::<f64>::START);
        block.each(|thread| {
            if thread.index() < size {
                let [value] =
                    self.source.take(thread, task, [Some(task.tile.first + thread.index())]);
                b.set(thread, thread.index(), value.into());
            }
        });
        block.sync();
        let mut sums = block.local(|thread| {
            let (row, part) = (thread.index() / ROW_THREADS, thread.index() % ROW_THREADS);
            // A constant count of steps, so that all loads are in flight together.
            let mut sum = 0.0;
            for step in 0..DENSE_NODES / ROW_THREADS {
                let column = step * ROW_THREADS + part;
                let present = row < size && column < size;
                let entry = if present { inverse.get(thread, row * size + column) } else { 0.0 };
                sum = fma(entry, if present { b.get(thread, column) } else { 0.0 }, sum);
            }
            sum
        });
        for round in 0..ROW_THREADS.ilog2() {
            block.shuffle(&mut sums, |place| place ^ 1 << round, |_, own, other| own + other);
        }
        block.update(&mut sums, |thread, sum| {
            let row = thread.index() / ROW_THREADS;
            if thread.index() % ROW_THREADS == 0 && row < size {
                self.z.skip(task.start).set(thread, task.tile.first + row, V::nearest(*sum));
            }
        });
    }
}
