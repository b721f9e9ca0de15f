//! The smoother of a tile: a Chebyshev polynomial in its `D⁻¹A`.
//!
//! It needs no colouring, and the eigenvalues of a graph's `D⁻¹A` never pass 2, so there is nothing
//! to estimate.

use super::rows::Row;
use super::slot;
use crate::multigrid::reciprocal;
use crate::simt::{Block, Reader, Real, Shared, Thread, fma};
use crate::tuning::{TILE_NODES, TILE_RUN};
use core::ops::Range;

/// Jacobi steps in each half.
pub const DEGREE: usize = 5;

/// The reciprocal roots of the Chebyshev polynomial on `[0.14, 2]`:
/// `1 / (1.07 + 0.93 cos((k + ½) π / 5))`.
const WEIGHTS: [f32; DEGREE] = [0.511_644, 0.618_567, 0.934_579, 1.910_732, 5.390_329];

/// Both ends of a far coupling move towards the other's old value, and would overshoot. So a move
/// is charged this many times the coupling.
const FAR_STIFFNESS: f32 = 1.5;

/// Two vectors of a tile, used in turn so that a step needs one barrier only.
pub(super) const fn vector_bytes<V>() -> u32 {
    2 * TILE_NODES * size_of::<V>() as u32
}

#[inline(always)]
pub(super) fn values<V: Real>(sweep: usize) -> Shared<V> {
    Shared::START.skip(sweep % 2 * TILE_NODES as usize)
}

/// One node's equation and unknown.
#[derive(Clone, Copy)]
pub(super) struct Unknown<V> {
    pub row: Row,
    inverse: f32,
    /// The right-hand side, less the far fluxes at the start.
    b: V,
    start: V,
    pub u: V,
}

type Unknowns<B, V> = <B as Block>::Local<[Unknown<V>; TILE_RUN]>;

impl<V: Real> Unknown<V> {
    #[inline(always)]
    pub fn new(row: Row, b: V, start: V) -> Self {
        let diagonal = fma(FAR_STIFFNESS, row.far_weight(), row.near_weight() + row.sink::<f32>());
        Self { row, inverse: reciprocal(diagonal), b, start, u: start }
    }

    /// `b − A u`, where the far couplings sum to `far_weight` and their ends stay as they were.
    #[inline(always)]
    pub fn defect(&self, reader: impl Reader, tile: Shared<V>, far_weight: V) -> V {
        let mut flux = fma(self.row.sink(), self.u, far_weight * (self.u - self.start));
        self.row.each_near(reader, tile, |weight, other| flux = fma(weight, self.u - other, flux));
        self.b - flux
    }

    #[inline(always)]
    pub fn correct(&mut self, sweep: usize, defect: V) {
        self.u = fma((WEIGHTS[sweep] * self.inverse).into(), defect, self.u);
    }
}

/// Offers a thread's values to the step `sweep`.
#[inline(always)]
pub(super) fn publish<V: Real>(
    thread: impl Thread,
    unknowns: &[Unknown<V>; TILE_RUN],
    sweep: usize,
) {
    for step in 0..TILE_RUN {
        values(sweep).set(thread, slot(thread, step), unknowns[step].u);
    }
}

/// A Jacobi step of one thread's nodes.
#[inline(always)]
pub(super) fn relax<V: Real>(
    thread: impl Thread,
    unknowns: &mut [Unknown<V>; TILE_RUN],
    sweep: usize,
) {
    for step in 0..TILE_RUN {
        let unknown = &mut unknowns[step];
        let far_weight = FAR_STIFFNESS * unknown.row.far_weight();
        unknown.correct(sweep, unknown.defect(thread, values(sweep), far_weight.into()));
    }
}

/// These steps, of which the first has been published to. One barrier each.
#[inline(always)]
pub(super) fn smooth<B: Block, V: Real>(
    block: B,
    unknowns: &mut Unknowns<B, V>,
    sweeps: Range<usize>,
) {
    for sweep in sweeps {
        block.sync();
        block.update(
            unknowns,
            #[inline(always)]
            |thread, unknowns| {
                relax(thread, unknowns, sweep);
                publish(thread, unknowns, sweep + 1);
            },
        );
    }
}
