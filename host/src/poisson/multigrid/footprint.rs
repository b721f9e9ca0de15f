//! The device memory that a solver takes, known before it is taken.

use crate::poisson::grid::Shape;
use crate::{Device, Error, Result};
use lanegrid_kernels::multigrid::coarsen::{Draft, Edge, Node};

/// `b` and two iterates in `f64`, and the cycle's four vectors in `f32`.
const VECTOR_BYTES: u128 = 3 * 8 + 4 * 4;

/// What a cell takes on any medium, with its inputs and outputs, for 2 and 3 axes.
const AMPLE_BYTES: [u128; 2] = [320, 420];

/// The most lanes of a launch.
const MAX_LANES: u64 = i32::MAX as u64;

/// What a solver takes at its peak on the medium that takes least: one without couplings.
pub fn least(shape: Shape, operators: usize, lanes: usize) -> Result<u128> {
    shape.layout(operators)?;
    // Couplings and sink in `f32`, and a parent.
    let finest = operators as u128 * shape.padded_cells() * 4 * (shape.grid.axes() as u128 + 2);
    Ok(finest + coarsening(shape, operators, 0).max(solving(shape, lanes)?))
}

/// The peak of coarsening, in its first round, where the cells that get parents have `edges`.
pub fn coarsening(shape: Shape, operators: usize, edges: u64) -> u128 {
    // Beside its node and edges a cell has a sibling link, a choice, a leader and a tally.
    let per_cell = size_of::<Node>() + 2 * shape.grid.axes() * size_of::<Edge>() + 3 * 4 + 8;
    // A pair of cells has at most twice the edges of one.
    let pairs = edges / (4 * shape.grid.axes() as u64);
    (operators * shape.cells()) as u128 * per_cell as u128
        + u128::from(edges) * size_of::<Draft>() as u128
        + u128::from(pairs) * size_of::<Node>() as u128
}

/// The finest level's vectors.
pub fn solving(shape: Shape, lanes: usize) -> Result<u128> {
    if lanes as u64 > MAX_LANES {
        return Err(Error::TooLarge { what: "lanes", found: lanes as u128, limit: MAX_LANES });
    }
    Ok(lanes as u128 * shape.padded_cells() * VECTOR_BYTES)
}

/// How many lanes, each with its own operator, surely fit a device and the size limit together.
pub fn lanes_that_fit(device: &Device, shape: Shape) -> usize {
    // On the CPU, the user's own arrays share the memory.
    let spare = device.spare_memory() >> u32::from(device.shares_host_memory());
    let cells = spare as u128 / AMPLE_BYTES[shape.grid.axes() - 2];
    (cells / shape.padded_cells()).min(shape.max_operators()) as usize
}
