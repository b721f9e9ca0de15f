//! The device memory that a solver takes, known before it is taken.

use crate::poisson::grid::Shape;
use crate::{Device, Error, Result};
use lanegrid_kernels::tuning::WINDOW_THREADS;

/// For 2 and 3 axes: `b` and two iterates in `f64`, and `r`, `p`, `z` and the smoothed values in
/// `f32`. A plane keeps half of the latter.
const VECTOR_BYTES: [u128; 2] = [3 * 8 + 3 * 4 + 2, 3 * 8 + 4 * 4];

/// Couplings and sink in `f32`, a parent and the packed stencil; in a volume, `D⁻¹` too.
const OPERATOR_BYTES: [u128; 2] = [3 * 4 + 4 + 10, 4 * 4 + 4 + 8 + 4];

/// What a cell takes on any medium, with its inputs and outputs, for 2 and 3 axes.
const AMPLE_BYTES: [u128; 2] = [320, 420];

/// The most lanes of a launch.
const MAX_LANES: u64 = i32::MAX as u64;

/// What a solver takes at its peak on the medium that takes least: one without couplings.
pub fn least(shape: Shape, operators: usize, lanes: usize) -> Result<u128> {
    shape.layout(operators)?;
    let finest = operators as u128 * shape.padded_cells() * OPERATOR_BYTES[shape.grid.axes() - 2];
    Ok(finest + solving(shape, lanes)?)
}

/// The finest level's vectors.
pub fn solving(shape: Shape, lanes: usize) -> Result<u128> {
    if lanes as u64 > MAX_LANES {
        return Err(Error::TooLarge { what: "lanes", found: lanes as u128, limit: MAX_LANES });
    }
    // A plane that one block solves keeps `z` in registers.
    let is_small =
        shape.grid.axes() == 2 && shape.padded_cells() <= 16 * u128::from(WINDOW_THREADS);
    let bytes = VECTOR_BYTES[shape.grid.axes() - 2] - if is_small { 4 } else { 0 };
    Ok(lanes as u128 * shape.padded_cells() * bytes)
}

/// How many lanes, each with its own operator, surely fit a device and the size limit together.
pub fn lanes_that_fit(device: &Device, shape: Shape) -> usize {
    // On the CPU, the user's own arrays share the memory.
    let spare = device.spare_memory() >> u32::from(device.shares_host_memory());
    let cells = spare as u128 / AMPLE_BYTES[shape.grid.axes() - 2];
    (cells / shape.padded_cells()).min(shape.max_operators()) as usize
}
