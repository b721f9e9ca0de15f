//! The smoother of a tile: a Chebyshev polynomial in its `D⁻¹A`.
//!
//! It needs no colouring, and the eigenvalues of a graph's `D⁻¹A` never pass 2, so there is nothing
//! to estimate.

use super::rows::Bundle;
use super::{Dealt, Rows};
use crate::multigrid::reciprocals;
use crate::simt::{Block, Real, Shared, Thread, array, fma};
use crate::tuning::TILE_NODES;

/// The most Jacobi steps in each half.
const MOST_DEGREE: usize = 7;

/// The weights of Jacobi steps, which are the reciprocal roots of their polynomial.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Polynomial {
    weights: [f32; MOST_DEGREE],
    degree: u32,
}

impl Polynomial {
    /// The steps with these weights, of which there is at least one.
    pub const fn new(given: &[f32]) -> Self {
        assert!(!given.is_empty());
        let mut weights = [0.0; MOST_DEGREE];
        weights.split_at_mut(given.len()).0.copy_from_slice(given);
        Self { weights, degree: given.len() as u32 }
    }

    #[inline(always)]
    pub(super) fn degree(&self) -> usize {
        self.degree as usize
    }

    #[inline(always)]
    pub(super) fn first_weight(&self) -> f32 {
        self.weights[0]
    }
}

/// Both ends of a far coupling move towards the other's old value, and would overshoot. So a move
/// is charged this many times the coupling.
const FAR_STIFFNESS: f32 = 1.4;

/// Two vectors of a tile, used in turn so that a step needs one barrier only.
pub(super) const fn vector_bytes<V>() -> u32 {
    2 * TILE_NODES * size_of::<V>() as u32
}

#[inline(always)]
pub(super) fn values<V: Real>(sweep: usize) -> Shared<V> {
    Shared::START.skip(sweep % 2 * TILE_NODES as usize)
}

/// A thread's equations and unknowns.
#[derive(Clone, Copy)]
pub(super) struct Unknowns<V, const RUN: usize> {
    pub rows: Bundle<RUN>,
    inverses: [f32; RUN],
    /// The right-hand side, less the far fluxes at the start.
    b: [V; RUN],
    start: [V; RUN],
    pub u: [V; RUN],
}

impl<V: Real, const RUN: usize> Unknowns<V, RUN> {
    #[inline(always)]
    pub fn new(thread: impl Thread, rows: Bundle<RUN>, b: [V; RUN], start: [V; RUN]) -> Self {
        let near = rows.near_weights(thread);
        let diagonals = thread.vector(
            #[inline(always)]
            |step| fma(FAR_STIFFNESS, rows.far_weights[step], near[step] + rows.sink::<f32>(step)),
        );
        let inverses = reciprocals(thread, diagonals);
        Self { rows, inverses, b, start, u: start }
    }

    /// `b − A u`, where the far couplings sum to `far_weights` and their ends stay as they were.
    #[inline(always)]
    pub fn defects(&self, thread: impl Thread, tile: Shared<V>, far_weights: [V; RUN]) -> [V; RUN] {
        let Self { rows, b, start, u, .. } = self;
        let outward = thread.vector(
            #[inline(always)]
            |step| fma(rows.sink(step), u[step], far_weights[step] * (u[step] - start[step])),
        );
        let [fluxes] = rows.fold_near(
            thread,
            tile,
            [outward],
            #[inline(always)]
            |step, [flux], weight, other| [fma(weight, u[step] - other, flux)],
        );
        thread.vector(|step| b[step] - fluxes[step])
    }

    #[inline(always)]
    pub fn correct(&mut self, thread: impl Thread, weight: f32, defects: [V; RUN]) {
        self.u = thread.vector(
            #[inline(always)]
            |step| fma((weight * self.inverses[step]).into(), defects[step], self.u[step]),
        );
    }
}

impl<const RUN: usize> Dealt<RUN> {
    /// Offers a thread's values to the step `sweep`.
    #[inline(always)]
    pub(super) fn publish<V: Real>(self, thread: impl Thread, u: [V; RUN], sweep: usize) {
        self.share(thread, values(sweep), u);
    }

    /// The Jacobi steps from `first` on, which has been published to. One barrier in a loop.
    #[inline(always)]
    pub(super) fn smooth<B: Block, V: Real>(
        self,
        block: B,
        unknowns: &mut B::Local<Unknowns<V, RUN>>,
        first: usize,
        polynomial: &Polynomial,
        rows: Rows,
    ) {
        // An index would take the weights to local memory, so they move up in turn.
        let mut weights: [_; MOST_DEGREE] =
            array(|k| polynomial.weights[(first + k) % MOST_DEGREE]);
        for sweep in first..polynomial.degree() {
            let weight = weights[0];
            weights = array(|k| weights[(k + 1) % MOST_DEGREE]);
            block.sync();
            block.update(
                unknowns,
                #[inline(always)]
                |thread, unknowns| {
                    if self.node(thread, 0).is_some() {
                        if sweep == 1 {
                            rows.prefetch_next::<B, RUN>(thread, self);
                        }
                        let far_weights =
                            array(|step| (FAR_STIFFNESS * unknowns.rows.far_weights[step]).into());
                        let defects = unknowns.defects(thread, values(sweep), far_weights);
                        unknowns.correct(thread, weight, defects);
                        self.publish(thread, unknowns.u, sweep + 1);
                    }
                },
            );
        }
    }
}
