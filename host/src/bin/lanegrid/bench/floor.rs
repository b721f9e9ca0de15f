//! The bytes that a solve must move on its finest level, where `f32` holds the coefficients. The
//! coarse levels come on top.

use lanegrid_kernels::tuning::WINDOW_THREADS;

/// Measuring `b`, scaling it into `b` and `r`, and storing `x`.
const ENDS: usize = MEASURE + 24 + 16;
const MEASURE: usize = 12;

/// `p` and `x`, and then `b`, `x` and `r` of the residual.
const STEP: usize = 28 + 20;
/// The two halves of the cycle, and the residual's stencil.
const PLANE: usize = 15 + 23 + STEP + 12;
/// Five Jacobi steps, restriction, prolongation, the products, and the residual's stencil.
const VOLUME: usize = 5 * 20 + 20 + 13 + 20 + STEP + 16;
/// A plane that fits one block moves only `b`, `x`, `p` and the red cells in a step.
const SMALL_PLANE: usize = 8 + 16 + 8 + 4;
/// It reads its stencil, `r` and parents once, and measures `b` while it scales it.
const SETTLING_IN: usize = 12 + 4 + 1;

/// For `lanes` of the shape `lane`, which take so many `iterations` together.
pub fn solve_bytes(lanes: usize, lane: &[usize], iterations: usize) -> usize {
    let (once, iteration) = match *lane {
        [ny, nx] if ny.div_ceil(4) * nx.div_ceil(4) <= WINDOW_THREADS as usize => {
            (ENDS - MEASURE + SETTLING_IN, SMALL_PLANE)
        }
        [_, _] => (ENDS, PLANE),
        _ => (ENDS, VOLUME),
    };
    lane.iter().product::<usize>() * (lanes * once + iterations * iteration)
}
