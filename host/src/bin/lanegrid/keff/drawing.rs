//! The potential and the flux, drawn.

use super::input::Share;
use crate::numpy::zeros;
use crate::picture::{Panel, SOLID, sections};
use anyhow::Result;
use lanegrid::Device;
use lanegrid::poisson::{Boundary, Direction, Equation, Model, Run};
use ndarray::{Array2, ArrayD, ArrayView2, Axis, Slice, Zip};

/// The most lanes that are drawn, for two and three axes.
const LANES: [usize; 2] = [4, 2];

/// The most of this rank's lanes that are drawn.
pub fn lanes(share: &Share<'_>) -> usize {
    LANES[share.input.lane_shape.len() - 2].saturating_sub(share.lanes.start)
}

/// For each of the `potentials` that `keff` found, its panels and then those of its flux.
pub fn panels(
    device: &Device,
    share: &Share<'_>,
    direction: Direction,
    potentials: Vec<ArrayD<f64>>,
) -> Result<Vec<Panel>> {
    let mut panels = Vec::new();
    for (lane, mut potential) in potentials.into_iter().enumerate() {
        let [inlet, outlet] = direction.sides();
        let equation = Equation::new(share.medium(Some(lane)))
            .side(inlet, Boundary::value(1.0))
            .side(outlet, Boundary::value(0.0));
        let mut model = Model::builder(&equation).tolerance(1e-10).build(device)?;
        // `keff` does not solve a lane that no path crosses. The best iterate is enough to look at.
        _ = model.solve_with(0.0, &mut potential, Run::new().warm_start())?;

        let conducts = share.conducts(lane);
        let mut draw = |fields: Vec<Array2<f64>>, paint: fn(ArrayView2<f64>) -> Panel| {
            for (mut field, conducts) in fields.into_iter().zip(sections(conducts.view())) {
                field.zip_mut_with(&conducts, |value, &conducts| {
                    *value = if conducts { *value } else { SOLID }
                });
                panels.push(paint(field.view()));
            }
        };
        draw(sections(potential.view()).iter().map(|u| u.to_owned()).collect(), Panel::potential);
        draw(flux_magnitudes(&model, &potential)?, Panel::magnitude);
    }
    Ok(panels)
}

/// In each section, the length of the mean of each cell's face fluxes.
fn flux_magnitudes(model: &Model, potential: &ArrayD<f64>) -> Result<Vec<Array2<f64>>> {
    let axes = || (0..potential.ndim()).rev();
    let faces = |axis: usize| {
        let mut shape = potential.shape().to_vec();
        shape[axis] += 1;
        zeros::<f64>(&shape, false)
    };
    let mut fluxes = axes().map(faces).collect::<Result<Vec<_>>>()?;
    model.fluxes(potential, &mut fluxes)?;
    let mut magnitudes: Vec<_> =
        sections(potential.view()).iter().map(|u| Array2::<f64>::zeros(u.dim())).collect();
    for (axis, flux) in axes().zip(&fluxes) {
        let [low, high] = [Slice::from(..-1), Slice::from(1..)]
            .map(|side| sections(flux.slice_axis(Axis(axis), side)));
        for ((magnitude, low), high) in magnitudes.iter_mut().zip(low).zip(high) {
            Zip::from(magnitude)
                .and(low)
                .and(high)
                .for_each(|sum, low, high| *sum = sum.hypot(0.5 * (low + high)));
        }
    }
    Ok(magnitudes)
}
