//! A coarse level's two halves of a cycle.

use super::gather::{Gather, Vector, gather_bytes};
use super::smooth::{DEGREE, Unknown, publish, relax, smooth, values, vector_bytes};
use super::{Mixture, Rows, Slots, Task, Visit};
use crate::multigrid::is_node;
use crate::simt::{Block, Const, Kernel, Launch, Mut, Reader, Real, Shared, Thread, array, fma};
use crate::tuning::TILE_RUN;

/// What the second of two steps takes off its right-hand side: `αq`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FirstStep<V> {
    /// Each lane's `α`; null unless this is a second step.
    pub mixtures: Mut<Mixture>,
    /// `q`.
    pub q: Mut<V>,
}

/// Smooths from zero, and leaves residuals and values.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Descend<V> {
    /// The tiles.
    pub visit: Visit,
    /// Their rows.
    pub rows: Rows,
    /// The right-hand side.
    pub b: Mut<V>,
    /// What is taken off it first.
    pub first_step: FirstStep<V>,
    /// For each copy, the residuals without their far terms, then the values.
    pub output: Mut<V>,
}

impl<V: Real> Descend<V> {
    #[inline(always)]
    fn right_hand_side(&self, thread: impl Thread, task: Task) -> [V; TILE_RUN] {
        let (b, FirstStep { mixtures, q }) = (self.b.skip(task.start), self.first_step);
        let load = |vector: Mut<V>| -> [V; TILE_RUN] {
            array(|step| {
                task.tile.node(thread, step).map_or(V::ZERO, |node| vector.get(thread, node))
            })
        };
        let old = load(b);
        if mixtures.is_null() {
            return old;
        }
        let (q, alpha) = (load(q.skip(task.start)), mixtures.get(thread, task.lane).first);
        let new = array(|step| fma(V::from(-alpha), q[step], old[step]));
        task.tile.store(thread, b, new);
        new
    }
}

impl<V: Real> Kernel for Descend<V> {
    const STARTS_EARLY: bool = true;

    fn launch(&self) -> Launch {
        self.visit.launch(vector_bytes::<V>())
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let Some(task) = self.visit.task(block, block.index()) else { return };
        let rows = block.local(|thread| self.rows.load(thread, task.tile.nodes(thread)));
        block.await_earlier();
        let mut unknowns = block.map(&rows, |thread, &(mut rows)| {
            let b = self.right_hand_side(thread, task);
            self.rows.widen(thread, task.tile.nodes(thread), &mut rows);
            let unknowns = array(|step| {
                let mut unknown = Unknown::new(rows[step], b[step], V::ZERO);
                unknown.correct(0, b[step]);
                unknown
            });
            publish(thread, &unknowns, 1);
            unknowns
        });
        smooth(block, &mut unknowns, 1..DEGREE);
        block.sync();
        let residuals = self.output.skip(2 * task.start);
        block.update(&mut unknowns, |thread, unknowns| {
            for step in 0..TILE_RUN {
                let (Some(node), unknown) = (task.tile.node(thread, step), &unknowns[step]) else {
                    continue;
                };
                let far_weight = self.rows.exact_far_weight(thread, node, &unknown.row);
                residuals.set(thread, node, unknown.defect(thread, values(DEGREE), far_weight));
                residuals.skip(self.visit.nodes).set(thread, node, unknown.u);
            }
        });
    }
}

/// The solution on the next level: one cycle's, or a mixture of two.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Correction<V> {
    /// The results of the cycles.
    pub z: [Mut<V>; 2],
    /// Each lane's weights for them; null after one cycle.
    pub mixtures: Mut<Mixture>,
    /// Nodes on that level.
    pub nodes: usize,
}

/// Adds each parent's correction, and smooths.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Ascend<V> {
    /// The tiles.
    pub visit: Visit,
    /// Their rows.
    pub rows: Rows,
    /// The level's parent map.
    pub parents: Const<u32>,
    /// The right-hand side.
    pub b: Mut<V>,
    /// What [`Descend`] left.
    pub smoothed: Mut<V>,
    /// The next level's solution.
    pub correction: Correction<V>,
    /// The result.
    pub z: Mut<V>,
}

/// One lane's smoothed values, each with its parent's correction.
#[derive(Clone, Copy)]
struct Corrected<V> {
    parents: Const<u32>,
    smoothed: Mut<V>,
    z: [Mut<V>; 2],
    is_mixed: bool,
    mixture: Mixture,
}

impl<V: Real> Corrected<V> {
    /// What [`total`](Self::total) adds up. Kept apart from it, many nodes' loads overlap.
    #[inline(always)]
    fn parts(self, reader: impl Reader, (node, parent): (u32, u32)) -> [V; 3] {
        let z = |cycle: usize, present| {
            if present { self.z[cycle].get(reader, parent) } else { V::ZERO }
        };
        [
            self.smoothed.get(reader, node),
            z(0, is_node(parent)),
            z(1, is_node(parent) & self.is_mixed),
        ]
    }

    #[inline(always)]
    fn total(self, [smoothed, first, second]: [V; 3]) -> V {
        // A cycle without weight may not be finite.
        let term = |z: V, weight: f32| if weight == 0.0 { V::ZERO } else { z * weight.into() };
        smoothed + (term(first, self.mixture.first) + term(second, self.mixture.second))
    }
}

impl<V: Real> Vector<V> for Corrected<V> {
    /// The node and its parent.
    type Key = (u32, u32);

    #[inline(always)]
    fn locate(self, reader: impl Reader, node: u32) -> Self::Key {
        (node, self.parents.get(reader, node))
    }

    #[inline(always)]
    fn fetch(self, reader: impl Reader, key: Self::Key) -> V {
        self.total(self.parts(reader, key))
    }
}

impl<V: Real> Kernel for Ascend<V> {
    const STARTS_EARLY: bool = true;

    fn launch(&self) -> Launch {
        let threads = self.visit.tiles.threads();
        self.visit.launch(vector_bytes::<V>() + gather_bytes::<V>(threads))
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let Some(task) = self.visit.task(block, block.index()) else { return };
        let (Correction { z, mixtures, nodes }, b) = (self.correction, self.b.skip(task.start));
        let mut corrected = Corrected {
            parents: self.parents,
            smoothed: self.smoothed.skip(2 * task.start + self.visit.nodes),
            z: array(|cycle| z[cycle].skip(task.copy * nodes)),
            is_mixed: !mixtures.is_null(),
            mixture: Mixture::FIRST,
        };
        let (span, scratch) =
            (self.rows.far_span(block, task), Shared::at(vector_bytes::<V>().into()));
        let mut fixed = block.local(|thread| {
            let nodes = task.tile.nodes(thread);
            let keys: [_; TILE_RUN] = array(|step| corrected.locate(thread, nodes[step]));
            (keys, self.rows.load(thread, nodes), [Slots::default(); TILE_RUN])
        });
        let mut gather = Gather::new(block, corrected, self.rows.far.read_only(), span, scratch);
        block.update(&mut fixed, |thread, (_, rows, far)| {
            let nodes = task.tile.nodes(thread);
            self.rows.widen(thread, nodes, rows);
            *far = array(|step| self.rows.far_slots(thread, nodes[step], &rows[step]));
        });

        block.await_earlier();
        if corrected.is_mixed {
            corrected.mixture = mixtures.get(block, task.lane);
        }
        let loaded = block.map(&fixed, |thread, (keys, _, far)| -> [_; TILE_RUN] {
            array(|step| {
                (far[step], b.get(thread, keys[step].0), corrected.parts(thread, keys[step]))
            })
        });
        gather.stage(corrected);
        let mut starts = block.map(&loaded, |_, loaded| {
            array(|step| {
                let (far, b, parts) = loaded[step];
                (far, (b, corrected.total(parts)))
            })
        });
        gather.deliver(corrected, &mut starts, |(b, start), weight, other| {
            *b = fma(weight, other - *start, *b)
        });
        let mut unknowns = block.map(&starts, |thread, starts| {
            let (_, rows, _) = block.own(&fixed, thread);
            let unknowns = array(|step| {
                let (_, (b, start)) = starts[step];
                Unknown::new(rows[step], b, start)
            });
            publish(thread, &unknowns, 0);
            unknowns
        });
        smooth(block, &mut unknowns, 0..DEGREE - 1);
        block.sync();
        block.update(
            &mut unknowns,
            #[inline(always)]
            |thread, unknowns| {
                relax(thread, unknowns, DEGREE - 1);
                task.tile.store(thread, self.z.skip(task.start), array(|step| unknowns[step].u));
            },
        );
    }
}
