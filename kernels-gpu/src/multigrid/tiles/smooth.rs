//! The smoother of a tile: a Chebyshev polynomial in its `D⁻¹A`.
//!
//! It needs no colouring, and the eigenvalues of a graph's `D⁻¹A` never pass 2, so there is nothing
//! to estimate.

use super::rows::Bundle;
use super::{Dealt, Setting};
use crate::multigrid::reciprocal;
use crate::simt::{Block, Reader, Real, Shared, Thread, array, fma};
use crate::tuning::TILE_NODES;

/// Jacobi steps in each half, in a launch of its own.
pub const DEGREE: usize = Setting::Alone.weights().len();

impl Setting {
    /// The reciprocal roots of the Chebyshev polynomial of degree `n` on `[a, 2]`:
    /// `1 / (1 + a/2 + (1 − a/2) cos((k + ½) π / n))`.
    #[inline(always)]
    pub(super) const fn weights(self) -> &'static [f32] {
        match self {
            // a = 0.14.
            Self::Alone => &[0.511_644, 0.618_567, 0.934_579, 1.910_732, 5.390_329],
            // a = 0.035: a small lane has no accelerated level. This order amplifies rounding least.
            Self::Within => {
                &[0.692_621, 4.010_418, 0.982_801, 0.506_235, 16.769_15, 0.560_02, 1.691_449]
            }
        }
    }
}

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
    pub fn new(rows: Bundle<RUN>, b: [V; RUN], start: [V; RUN]) -> Self {
        let near = rows.near_weights();
        let inverses = array(
            #[inline(always)]
            |step| {
                reciprocal(fma(
                    FAR_STIFFNESS,
                    rows.far_weights[step],
                    near[step] + rows.sink::<f32>(step),
                ))
            },
        );
        Self { rows, inverses, b, start, u: start }
    }

    /// `b − A u`, where the far couplings sum to `far_weights` and their ends stay as they were.
    #[inline(always)]
    pub fn defects(&self, reader: impl Reader, tile: Shared<V>, far_weights: [V; RUN]) -> [V; RUN] {
        let Self { rows, b, start, u, .. } = self;
        let outward = array(
            #[inline(always)]
            |step| fma(rows.sink(step), u[step], far_weights[step] * (u[step] - start[step])),
        );
        let fluxes = rows.fold_near(
            reader,
            tile,
            outward,
            #[inline(always)]
            |step, flux, weight, other| fma(weight, u[step] - other, flux),
        );
        array(|step| b[step] - fluxes[step])
    }

    #[inline(always)]
    pub fn correct(&mut self, weight: f32, defects: [V; RUN]) {
        self.u = array(
            #[inline(always)]
            |step| fma((weight * self.inverses[step]).into(), defects[step], self.u[step]),
        );
    }
}

impl<const RUN: usize> Dealt<RUN> {
    /// Offers a thread's values to the step `sweep`.
    #[inline(always)]
    pub(super) fn publish<V: Real>(self, thread: impl Thread, u: [V; RUN], sweep: usize) {
        let own = values(sweep).skip(self.slot(thread, 0));
        for step in 0..RUN {
            own.set(thread, step * Self::STRIDE as usize, u[step]);
        }
    }

    /// The Jacobi steps from `first` on, which has been published to. One barrier each.
    #[inline(always)]
    pub(super) fn smooth<B: Block, V: Real>(
        self,
        block: B,
        unknowns: &mut B::Local<Unknowns<V, RUN>>,
        first: usize,
        setting: Setting,
    ) {
        for sweep in first..setting.weights().len() {
            let weight = setting.weights()[sweep];
            block.sync();
            block.update(
                unknowns,
                #[inline(always)]
                |thread, unknowns| {
                    if self.node(thread, 0).is_some() {
                        let far_weights =
                            array(|step| (FAR_STIFFNESS * unknowns.rows.far_weights[step]).into());
                        let defects = unknowns.defects(thread, values(sweep), far_weights);
                        unknowns.correct(weight, defects);
                        self.publish(thread, unknowns.u, sweep + 1);
                    }
                },
            );
        }
    }
}
