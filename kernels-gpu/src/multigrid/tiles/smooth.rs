//! A coarse level's two halves of a cycle.
//!
//! The smoother is a Chebyshev polynomial in `D⁻¹A` of the tile. It needs no colouring, and the
//! eigenvalues of a graph's `D⁻¹A` never pass 2, so there is nothing to estimate.

use super::rows::Row;
use super::{Mixture, Rows, Source, Task, Visit, slot};
use crate::multigrid::{is_node, reciprocal};
use crate::simt::{Block, Const, Kernel, Launch, Mut, Reader, Shared, Thread, fma};
use crate::tuning::{TILE_NODES, TILE_RUN};
use core::array::from_fn;

/// Jacobi steps in each half.
pub const DEGREE: usize = 5;

/// The reciprocal roots of the Chebyshev polynomial on `[0.14, 2]`:
/// `1 / (1.07 + 0.93 cos((k + ½) π / 5))`.
const WEIGHTS: [f32; DEGREE] = [0.511_644, 0.618_567, 0.934_579, 1.910_732, 5.390_329];

/// Both ends of a far coupling move towards the other's old value, and would overshoot. So a move
/// is charged this many times the coupling.
const FAR_STIFFNESS: f32 = 1.5;

/// Two vectors of a tile, used in turn so that a step needs one barrier only.
const SHARED_BYTES: u32 = 2 * TILE_NODES * size_of::<f32>() as u32;

#[inline(always)]
fn values(step: usize) -> Shared<f32> {
    Shared::START.skip(step % 2 * TILE_NODES as usize)
}

/// One node's equation and unknown.
#[derive(Clone, Copy)]
struct Unknown {
    row: Row,
    inverse: f32,
    /// The right-hand side, less the far fluxes at the start.
    b: f32,
    start: f32,
    u: f32,
}

impl Unknown {
    #[inline(always)]
    fn new(row: Row, b: f32, start: f32) -> Self {
        let diagonal = fma(FAR_STIFFNESS, row.far_weight(), row.sink() + row.near_weight());
        Self { row, inverse: reciprocal(diagonal), b, start, u: start }
    }

    /// `b − A u`, with the far neighbours as they were and their couplings times `stiffness`.
    #[inline(always)]
    fn defect(&self, reader: impl Reader, tile: Shared<f32>, stiffness: f32) -> f32 {
        let far = stiffness * self.row.far_weight() * (self.u - self.start);
        let mut flux = fma(self.row.sink(), self.u, far);
        self.row.each_near(reader, tile, |weight, other| flux = fma(weight, self.u - other, flux));
        self.b - flux
    }
}

/// Offers the tile's values to all its threads. One barrier.
#[inline(always)]
fn publish<B: Block>(block: B, unknowns: &mut B::Local<[Unknown; TILE_RUN]>, tile: Shared<f32>) {
    block.update(unknowns, |thread, unknowns| {
        for (step, unknown) in unknowns.iter().enumerate() {
            tile.set(thread, slot(thread, step), unknown.u);
        }
    });
    block.sync();
}

/// The Jacobi steps from `first` on. One barrier each.
#[inline(always)]
fn relax<B: Block>(block: B, unknowns: &mut B::Local<[Unknown; TILE_RUN]>, first: usize) {
    for (step, weight) in WEIGHTS.into_iter().enumerate().skip(first) {
        publish(block, unknowns, values(step));
        block.update(unknowns, |thread, unknowns| {
            for unknown in unknowns {
                let defect = unknown.defect(thread, values(step), FAR_STIFFNESS);
                unknown.u = fma(weight * unknown.inverse, defect, unknown.u);
            }
        });
    }
}

#[inline(always)]
fn nodes(task: Task, thread: impl Thread) -> [Option<u32>; TILE_RUN] {
    from_fn(|step| task.node(thread, step))
}

/// Takes the right-hand side, smooths from zero, and leaves residuals and values.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Descend {
    /// The tiles.
    pub visit: Visit,
    /// Their rows.
    pub rows: Rows,
    /// The right-hand side.
    pub source: Source,
    /// For each copy, the residuals without their far terms, then the values.
    pub output: Mut<f32>,
}

impl Kernel for Descend {
    fn launch(&self) -> Launch {
        self.visit.launch(SHARED_BYTES)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let Some(task) = self.visit.task(block) else { return };
        let mut unknowns = block.local(|thread| {
            let nodes = nodes(task, thread);
            let rows: [Row; TILE_RUN] = from_fn(|step| self.rows.load(thread, nodes[step], step));
            let b = self.source.take(thread, task, nodes);
            from_fn(|step| {
                let unknown = Unknown::new(rows[step], b[step], 0.0);
                Unknown { u: WEIGHTS[0] * unknown.inverse * unknown.b, ..unknown }
            })
        });
        relax(block, &mut unknowns, 1);
        publish(block, &mut unknowns, values(DEGREE));
        let residuals = self.output.skip(2 * task.start);
        block.update(&mut unknowns, |thread, unknowns| {
            for (unknown, node) in unknowns.iter().zip(nodes(task, thread)) {
                let Some(node) = node else { continue };
                residuals.set(thread, node, unknown.defect(thread, values(DEGREE), 1.0));
                residuals.skip(self.visit.nodes).set(thread, node, unknown.u);
            }
        });
    }
}

/// The solution on the next level: one cycle's, or a mixture of two.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Correction {
    /// The results of the cycles.
    pub z: [Const<f32>; 2],
    /// Each lane's weights for them; null after one cycle.
    pub mixtures: Const<Mixture>,
    /// Nodes on that level.
    pub nodes: usize,
}

/// Adds each parent's correction, and smooths.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Ascend {
    /// The tiles.
    pub visit: Visit,
    /// Their rows.
    pub rows: Rows,
    /// The level's parent map.
    pub parents: Const<u32>,
    /// The right-hand side.
    pub b: Const<f32>,
    /// What [`Descend`] left.
    pub smoothed: Const<f32>,
    /// The next level's solution.
    pub correction: Correction,
    /// The result.
    pub z: Mut<f32>,
}

impl Ascend {
    /// A node's value with its parent's correction.
    #[inline(always)]
    fn corrected(&self, reader: impl Reader, task: Task, mixture: Mixture, node: u32) -> f32 {
        let parent = self.parents.get(reader, node);
        let value = self.smoothed.skip(2 * task.start + self.visit.nodes).get(reader, node);
        let term = |cycle: usize, weight: f32| {
            let z = self.correction.z[cycle].skip(task.copy * self.correction.nodes);
            if is_node(parent) && weight != 0.0 { weight * z.get(reader, parent) } else { 0.0 }
        };
        value + (term(0, mixture.first) + term(1, mixture.second))
    }
}

impl Kernel for Ascend {
    fn launch(&self) -> Launch {
        self.visit.launch(SHARED_BYTES)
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
            let b = nodes
                .map(|node| node.map_or(0.0, |node| self.b.skip(task.start).get(thread, node)));
            let rows: [Row; TILE_RUN] = from_fn(|step| self.rows.load(thread, nodes[step], step));
            let starts = nodes.map(|node| node.map_or(0.0, corrected));
            from_fn(|step| {
                let mut b = b[step];
                for edge in self.rows.far_edges(thread, rows[step].remainder()) {
                    b = fma(edge.weight, corrected(edge.to) - starts[step], b);
                }
                Unknown::new(rows[step], b, starts[step])
            })
        });
        relax(block, &mut unknowns, 0);
        block.update(&mut unknowns, |thread, unknowns| {
            for (unknown, node) in unknowns.iter().zip(nodes(task, thread)) {
                if let Some(node) = node {
                    self.z.skip(task.start).set(thread, node, unknown.u);
                }
            }
        });
    }
}
