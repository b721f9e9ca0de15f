//! A coarse level's two halves of a cycle.
//!
//! The smoother is a Chebyshev polynomial in `D⁻¹A` of the tile. It needs no colouring, and the
//! eigenvalues of a graph's `D⁻¹A` never pass 2, so there is nothing to estimate.

use super::rows::{Row, gather};
use super::{Mixture, Rows, Source, Task, Visit, slot};
use crate::multigrid::{is_node, orphan, reciprocal};
use crate::simt::{Block, Const, Kernel, Launch, Mut, Reader, Real, Shared, Thread, array, fma};
use crate::tuning::{TILE_NODES, TILE_RUN};

/// Jacobi steps in each half.
pub const DEGREE: usize = 5;

/// The reciprocal roots of the Chebyshev polynomial on `[0.14, 2]`:
/// `1 / (1.07 + 0.93 cos((k + ½) π / 5))`.
const WEIGHTS: [f32; DEGREE] = [0.511_644, 0.618_567, 0.934_579, 1.910_732, 5.390_329];

/// Both ends of a far coupling move towards the other's old value, and would overshoot. So a move
/// is charged this many times the coupling.
const FAR_STIFFNESS: f32 = 1.5;

/// Two vectors of a tile, used in turn so that a step needs one barrier only.
const fn shared_bytes<V>() -> u32 {
    2 * TILE_NODES * size_of::<V>() as u32
}

#[inline(always)]
fn values<V: Real>(sweep: usize) -> Shared<V> {
    Shared::START.skip(sweep % 2 * TILE_NODES as usize)
}

/// One node's equation and unknown.
#[derive(Clone, Copy)]
struct Unknown<V> {
    row: Row,
    inverse: f32,
    /// The right-hand side, less the far fluxes at the start.
    b: V,
    start: V,
    u: V,
}

type Unknowns<B, V> = <B as Block>::Local<[Unknown<V>; TILE_RUN]>;

impl<V: Real> Unknown<V> {
    #[inline(always)]
    fn new(row: Row, b: V, start: V) -> Self {
        let diagonal = fma(FAR_STIFFNESS, row.far_weight(), row.near_weight() + row.sink::<f32>());
        Self { row, inverse: reciprocal(diagonal), b, start, u: start }
    }

    /// `b − A u`, where the far couplings sum to `far_weight` and their ends stay as they were.
    #[inline(always)]
    fn defect(&self, reader: impl Reader, tile: Shared<V>, far_weight: V) -> V {
        let mut flux = fma(self.row.sink(), self.u, far_weight * (self.u - self.start));
        self.row.each_near(reader, tile, |weight, other| flux = fma(weight, self.u - other, flux));
        self.b - flux
    }

    #[inline(always)]
    fn correct(&mut self, sweep: usize, defect: V) {
        self.u = fma((WEIGHTS[sweep] * self.inverse).into(), defect, self.u);
    }
}

/// Offers the tile's values to all its threads. One barrier.
#[inline(always)]
fn publish<B: Block, V: Real>(block: B, unknowns: &mut Unknowns<B, V>, tile: Shared<V>) {
    block.update(unknowns, |thread, unknowns| {
        for step in 0..TILE_RUN {
            tile.set(thread, slot(thread, step), unknowns[step].u);
        }
    });
    block.sync();
}

/// The Jacobi steps from `first` on. One barrier each.
#[inline(always)]
fn relax<B: Block, V: Real>(block: B, unknowns: &mut Unknowns<B, V>, first: usize) {
    for sweep in first..DEGREE {
        publish(block, unknowns, values(sweep));
        block.update(
            unknowns,
            #[inline(always)]
            |thread, unknowns| {
                for step in 0..TILE_RUN {
                    let unknown = &mut unknowns[step];
                    let far_weight = FAR_STIFFNESS * unknown.row.far_weight();
                    unknown
                        .correct(sweep, unknown.defect(thread, values(sweep), far_weight.into()));
                }
            },
        );
    }
}

#[inline(always)]
fn nodes(task: Task, thread: impl Thread) -> [Option<u32>; TILE_RUN] {
    array(|step| task.node(thread, step))
}

/// Takes the right-hand side, smooths from zero, and leaves residuals and values.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Descend<V> {
    /// The tiles.
    pub visit: Visit,
    /// Their rows.
    pub rows: Rows,
    /// The right-hand side.
    pub source: Source<V>,
    /// For each copy, the residuals without their far terms, then the values.
    pub output: Mut<V>,
}

impl<V: Real> Kernel for Descend<V> {
    fn launch(&self) -> Launch {
        self.visit.launch(shared_bytes::<V>())
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let Some(task) = self.visit.task(block) else { return };
        let mut unknowns = block.local(|thread| {
            let nodes = nodes(task, thread);
            let rows: [Row; TILE_RUN] = array(|step| self.rows.load(thread, nodes[step], step));
            let b = self.source.take(thread, task, nodes);
            array(|step| {
                let mut unknown = Unknown::new(rows[step], b[step], V::ZERO);
                unknown.correct(0, b[step]);
                unknown
            })
        });
        relax(block, &mut unknowns, 1);
        publish(block, &mut unknowns, values(DEGREE));
        let residuals = self.output.skip(2 * task.start);
        block.update(&mut unknowns, |thread, unknowns| {
            for step in 0..TILE_RUN {
                let (Some(node), unknown) = (task.node(thread, step), &unknowns[step]) else {
                    continue;
                };
                let far_weight = self.rows.exact_far_weight(thread, &unknown.row);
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
    pub z: [Const<V>; 2],
    /// Each lane's weights for them; null after one cycle.
    pub mixtures: Const<Mixture>,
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
    pub b: Const<V>,
    /// What [`Descend`] left.
    pub smoothed: Const<V>,
    /// The next level's solution.
    pub correction: Correction<V>,
    /// The result.
    pub z: Mut<V>,
}

impl<V: Real> Ascend<V> {
    /// A node's value with its parent's correction.
    #[inline(always)]
    fn corrected(&self, reader: impl Reader, task: Task, mixture: Mixture, node: Option<u32>) -> V {
        let smoothed = self.smoothed.skip(2 * task.start + self.visit.nodes);
        let parent = node.map_or(orphan::DROPPED, |node| self.parents.get(reader, node));
        let value = node.map_or(V::ZERO, |node| smoothed.get(reader, node));
        let term = |cycle: usize, weight: f32| {
            let z = self.correction.z[cycle].skip(task.copy * self.correction.nodes);
            if is_node(parent) && weight != 0.0 {
                z.get(reader, parent) * weight.into()
            } else {
                V::ZERO
            }
        };
        value + (term(0, mixture.first) + term(1, mixture.second))
    }
}

impl<V: Real> Kernel for Ascend<V> {
    fn launch(&self) -> Launch {
        self.visit.launch(shared_bytes::<V>())
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let Some(task) = self.visit.task(block) else { return };
        let mixtures = self.correction.mixtures;
        let mixture =
            if mixtures.is_null() { Mixture::FIRST } else { mixtures.get(block, task.lane) };
        let mut unknowns = block.local(|thread| {
            let nodes = nodes(task, thread);
            let corrected = |node| self.corrected(thread, task, mixture, node);
            let mut b: [V; TILE_RUN] = array(|step| {
                nodes[step].map_or(V::ZERO, |node| self.b.skip(task.start).get(thread, node))
            });
            let rows: [Row; TILE_RUN] = array(|step| self.rows.load(thread, nodes[step], step));
            let starts: [V; TILE_RUN] = array(|step| corrected(nodes[step]));
            let far: [_; TILE_RUN] = array(|step| rows[step].far_slots());
            gather(thread, self.rows.far.read_only(), far, corrected, |step, weight, other| {
                b[step] = fma(weight, other - starts[step], b[step]);
            });
            array(|step| Unknown::new(rows[step], b[step], starts[step]))
        });
        relax(block, &mut unknowns, 0);
        block.update(&mut unknowns, |thread, unknowns| {
            for step in 0..TILE_RUN {
                if let Some(node) = task.node(thread, step) {
                    self.z.skip(task.start).set(thread, node, unknowns[step].u);
                }
            }
        });
    }
}
