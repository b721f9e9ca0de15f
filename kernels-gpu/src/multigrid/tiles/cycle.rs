//! A coarse level's two halves of a cycle.

use super::deal::Pass;
use super::gather::{Gather, Vector, gather_bytes};
use super::smooth::{Polynomial, Unknowns, values, vector_bytes};
use super::{Dealt, Level, Mixture, Setting, Task, Visit};
use crate::multigrid::is_node;
use crate::simt::{Block, Const, Kernel, Launch, Mut, Reader, Real, Shared, Thread, array, fma};

/// What the second of two steps takes off its right-hand side: `αq`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FirstStep<V> {
    /// Each lane's `α`; null unless this is a second step.
    pub mixtures: Mut<Mixture>,
    /// `q`.
    pub q: Mut<V>,
}

impl<V: Real> FirstStep<V> {
    /// For any cycle but a second step's.
    pub const NONE: Self = Self { mixtures: Mut::NULL, q: Mut::NULL };
}

/// Smooths from zero, and leaves residuals and values.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Descend<V> {
    /// The tiles.
    pub visit: Visit,
    /// Their level.
    pub level: Level<V>,
    /// Its smoother.
    pub polynomial: Polynomial,
    /// What is taken off its right-hand side first.
    pub first_step: FirstStep<V>,
}

impl<V: Real> Kernel for Descend<V> {
    const STARTS_EARLY: bool = true;

    fn launch(&self) -> Launch {
        self.visit.launch(vector_bytes::<V>())
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        if let Some(task) = self.visit.task(block, block.index()) {
            self.level.descend(block, task, &self.polynomial, self.first_step, Setting::Alone);
        }
    }
}

impl<V: Real> Level<V> {
    /// [`Descend`] on one tile.
    #[inline(always)]
    pub(super) fn descend(
        &self,
        block: impl Block,
        task: Task,
        polynomial: &Polynomial,
        first_step: FirstStep<V>,
        setting: Setting,
    ) {
        setting.deal(block, task.tile, Down(self, task, polynomial, first_step));
    }
}

#[derive(Clone, Copy)]
struct Down<'a, V>(&'a Level<V>, Task, &'a Polynomial, FirstStep<V>);

impl<V: Real> Pass for Down<'_, V> {
    #[inline(always)]
    fn run<const RUN: usize>(self, block: impl Block, tile: Dealt<RUN>, setting: Setting) {
        let Self(level, task, polynomial, FirstStep { mixtures, q }) = self;
        let start = level.start(task);
        let rows = block.local(
            #[inline(always)]
            |thread| level.rows.load(thread, tile),
        );
        setting.wait(block);
        let mut unknowns = block.map(
            &rows,
            #[inline(always)]
            |thread, &(mut rows)| {
                let mut b = tile.load_own(thread, level.b.skip(start), V::ZERO);
                if !mixtures.is_null() {
                    let (q, alpha) =
                        (tile.load(thread, q.skip(start)), mixtures.get(thread, task.lane).first);
                    b = thread.vector(
                        #[inline(always)]
                        |step| fma(V::from(-alpha), q[step], b[step]),
                    );
                    tile.store(thread, level.b.skip(start), b);
                }
                level.rows.widen(thread, tile, &mut rows);
                let mut unknowns = Unknowns::new(thread, rows, b, [V::ZERO; RUN]);
                unknowns.correct(thread, polynomial.first_weight(), b);
                tile.publish(thread, unknowns.u, 1);
                unknowns
            },
        );
        tile.smooth(block, &mut unknowns, 1, polynomial, level.rows);
        block.sync();
        let residuals = level.output.skip(2 * start);
        block.map(
            &unknowns,
            #[inline(always)]
            |thread, unknowns| {
                if tile.node(thread, 0).is_some() {
                    let far_weights = level.rows.exact_far_weights(thread, tile, &unknowns.rows);
                    tile.store(
                        thread,
                        residuals,
                        unknowns.defects(thread, values(polynomial.degree()), far_weights),
                    );
                    tile.store(thread, residuals.skip(level.nodes), unknowns.u);
                }
            },
        );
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
    /// The share of it that the finer level takes.
    pub share: f32,
}

impl<V: Real> Correction<V> {
    /// From below the last level.
    pub const NONE: Self = Self { z: [Mut::NULL; 2], mixtures: Mut::NULL, nodes: 0, share: 1.0 };

    /// A level's `z` as it is.
    #[inline(always)]
    pub fn of(level: &Level<V>) -> Self {
        Self { z: [level.z, Mut::NULL], nodes: level.nodes, ..Self::NONE }
    }
}

/// Adds each parent's correction to what [`Descend`] left, and smooths.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Ascend<V> {
    /// The tiles.
    pub visit: Visit,
    /// Their level.
    pub level: Level<V>,
    /// Its smoother.
    pub polynomial: Polynomial,
    /// The next level's solution.
    pub correction: Correction<V>,
}

/// One lane's smoothed values, each with its parent's correction.
#[derive(Clone, Copy)]
struct Corrected<V> {
    parents: Const<u32>,
    smoothed: Mut<V>,
    z: [Mut<V>; 2],
    is_mixed: bool,
    weights: [f32; 2],
}

impl<V: Real> Corrected<V> {
    /// A parent's value after each cycle. Kept apart from [`total`](Self::total), many nodes' loads overlap.
    #[inline(always)]
    fn inherited(self, reader: impl Reader, parent: u32, cycle: usize) -> V {
        let is_present = is_node(parent) & (cycle == 0 || self.is_mixed);
        if is_present { self.z[cycle].get(reader, parent) } else { V::ZERO }
    }

    #[inline(always)]
    fn total(self, [smoothed, first, second]: [V; 3]) -> V {
        // A cycle without weight may not be finite.
        let term = |z: V, weight: f32| if weight == 0.0 { V::ZERO } else { z * weight.into() };
        smoothed + (term(first, self.weights[0]) + term(second, self.weights[1]))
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
    fn fetch(self, reader: impl Reader, (node, parent): Self::Key) -> V {
        let inherited = |cycle| self.inherited(reader, parent, cycle);
        self.total([self.smoothed.get(reader, node), inherited(0), inherited(1)])
    }
}

/// The shared memory of an [`Ascend`], which is the most that any part of a cycle needs.
pub(super) const fn ascend_bytes<V>(threads: u32) -> u32 {
    vector_bytes::<V>() + gather_bytes::<V>(threads)
}

impl<V: Real> Kernel for Ascend<V> {
    const STARTS_EARLY: bool = true;

    fn launch(&self) -> Launch {
        self.visit.launch(ascend_bytes::<V>(self.visit.tiles.threads()))
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        if let Some(task) = self.visit.task(block, block.index()) {
            self.level.ascend(block, task, &self.polynomial, self.correction, Setting::Alone);
        }
    }
}

impl<V: Real> Level<V> {
    /// [`Ascend`] on one tile.
    #[inline(always)]
    pub(super) fn ascend(
        &self,
        block: impl Block,
        task: Task,
        polynomial: &Polynomial,
        correction: Correction<V>,
        setting: Setting,
    ) {
        setting.deal(block, task.tile, Up(self, task, polynomial, correction));
    }
}

#[derive(Clone, Copy)]
struct Up<'a, V>(&'a Level<V>, Task, &'a Polynomial, Correction<V>);

impl<V: Real> Pass for Up<'_, V> {
    #[inline(always)]
    fn run<const RUN: usize>(self, block: impl Block, tile: Dealt<RUN>, setting: Setting) {
        let Self(level, task, polynomial, Correction { z, mixtures, nodes, share }) = self;
        let start = level.start(task);
        let mut corrected = Corrected {
            parents: level.parents,
            smoothed: level.output.skip(2 * start + level.nodes),
            z: array(|cycle| z[cycle].skip(task.copy as usize * nodes)),
            is_mixed: !mixtures.is_null(),
            weights: [0.0; 2],
        };
        let (span, scratch) =
            (level.rows.far_span(block, task.tile), Shared::at(vector_bytes::<V>().into()));
        let parents = block.local(|thread| tile.load_fixed(thread, level.parents));
        let mut rows = block.local(
            #[inline(always)]
            |thread| level.rows.load(thread, tile),
        );
        let mut gather = Gather::new(block, corrected, level.rows.far.read_only(), span, scratch);
        block.update(
            &mut rows,
            #[inline(always)]
            |thread, rows| level.rows.widen(thread, tile, rows),
        );
        let far = block.map(
            &rows,
            #[inline(always)]
            |thread, rows| level.rows.far_slots(thread, tile, rows),
        );

        setting.wait(block);
        let mixture =
            if corrected.is_mixed { mixtures.get(block, task.lane) } else { Mixture::FIRST };
        corrected.weights = [share * mixture.first, share * mixture.second];
        let loaded = block.map(
            &parents,
            #[inline(always)]
            |thread, parents| -> [[V; RUN]; 4] {
                let inherited =
                    |cycle| thread.vector(|step| corrected.inherited(thread, parents[step], cycle));
                [
                    tile.load(thread, level.b.skip(start)),
                    tile.load(thread, corrected.smoothed),
                    inherited(0),
                    inherited(1),
                ]
            },
        );
        gather.stage(corrected);
        let mut starts = block.map(
            &loaded,
            #[inline(always)]
            |thread, [b, smoothed, first, second]| -> [[V; RUN]; 2] {
                [
                    *b,
                    thread.vector(|step| {
                        corrected.total([smoothed[step], first[step], second[step]])
                    }),
                ]
            },
        );
        gather.deliver(
            corrected,
            &far,
            &mut starts,
            #[inline(always)]
            |[b, start], step, weight, other| {
                b[step] = fma(weight, other - start[step], b[step]);
            },
        );
        let mut unknowns = block.map(
            &rows,
            #[inline(always)]
            |thread, &rows| {
                let [b, start] = block.own(&starts, thread);
                tile.publish(thread, start, 0);
                Unknowns::new(thread, rows, b, start)
            },
        );
        tile.smooth(block, &mut unknowns, 0, polynomial, level.rows);
        block
            .map(&unknowns, |thread, unknowns| tile.store(thread, level.z.skip(start), unknowns.u));
    }
}
