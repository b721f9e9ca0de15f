//! One cell's equation: checked as the user gives it, and summed into a coarse cell's.

use super::grid::{FACE_STEPS, Grid};
use crate::Defect;
use lanegrid_kernels::multigrid::sink_of;

/// The coefficients' names: the faces in the order of [`FACE_STEPS`], then the diagonal.
pub(super) const NAMES: [&str; 5] = ["ae", "aw", "an", "as_", "ap"];

/// The coefficients of an unknown. All are finite, none is negative, the diagonal is positive,
/// and a non-zero face leads to another unknown. A masked cell has the default, all zeros.
#[derive(Clone, Copy, Default)]
pub(super) struct Row {
    /// In the order of [`NAMES`].
    pub coefficients: [f32; 5],
    /// `ap − Σ faces`. Kept apart, since rounding a coarse diagonal could lose or invent it.
    sink: f32,
}

impl Row {
    pub fn checked(grid: &Grid, cell: usize, coefficients: [f32; 5]) -> Result<Self, Defect> {
        check_range(coefficients)?;
        let [faces @ .., diagonal] = coefficients;
        for ((face, step), name) in faces.into_iter().zip(FACE_STEPS).zip(NAMES) {
            if face != 0.0 {
                let across = grid.neighbour(cell, step).ok_or(Defect::Outward(name))?;
                if !grid.is_unknown(across) {
                    return Err(Defect::IntoMask(name));
                }
            }
        }
        let sink = sink_of(diagonal.into(), wide_sum(faces), f32::EPSILON.into());
        if sink < 0.0 {
            return Err(Defect::NegativeSink);
        }
        if diagonal == 0.0 {
            return Err(Defect::ZeroDiagonal);
        }
        Ok(Self { coefficients, sink: sink as f32 })
    }

    /// The row of `R A P` for one block of `grid`, whose cells have `rows`.
    ///
    /// Faces inside the block cancel, so it is a sum of outer faces and sinks, with no subtraction.
    pub fn aggregated(grid: &Grid, rows: &[Self], block: usize) -> Result<Self, Defect> {
        let faces = std::array::from_fn(|face| {
            let leaves_block = |&child: &usize| {
                let across = grid.neighbour(child, FACE_STEPS[face]);
                across.is_some_and(|across| grid.parent(across) != block)
            };
            let outer = grid.children(block).filter(leaves_block);
            wide_sum(outer.map(|child| rows[child].coefficients[face])) as f32
        });
        let sink = wide_sum(grid.children(block).map(|child| rows[child].sink));
        let diagonal = (wide_sum(faces) + sink) as f32;
        // A sealed pocket within one block leaves the equation 0 x = b. Relaxation divides by ap.
        let diagonal = if diagonal == 0.0 { 1.0 } else { diagonal };
        let [east, west, north, south] = faces;
        let coefficients = [east, west, north, south, diagonal];
        check_range(coefficients)?;
        Ok(Self { coefficients, sink: sink as f32 })
    }
}

fn check_range(coefficients: [f32; 5]) -> Result<(), Defect> {
    coefficients.into_iter().zip(NAMES).try_for_each(|(value, name)| match value {
        _ if !value.is_finite() => Err(Defect::NonFinite(name)),
        ..0.0 => Err(Defect::Negative(name)),
        _ => Ok(()),
    })
}

/// A sum whose error is far below the last place of an `f32`.
fn wide_sum(values: impl IntoIterator<Item = f32>) -> f64 {
    values.into_iter().fold(0.0, |sum, value| sum + f64::from(value))
}
