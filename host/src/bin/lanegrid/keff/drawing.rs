//! The potential and the flux, drawn.

use super::input::Share;
use crate::picture::{self, Panel};
use anyhow::Result;
use lanegrid::Device;
use lanegrid::poisson::{Boundary, Direction, Equation, Model};
use ndarray::{ArrayD, Axis, Slice, Zip};

/// The most lanes that are drawn, for two and three axes.
const LANES: [usize; 2] = [4, 2];

/// The panels of this rank's part of the first lanes: for each, the potential and then the flux.
pub fn panels(device: &Device, share: &Share<'_>, direction: Direction) -> Result<Vec<Panel>> {
    let shape = &share.input.lane_shape[..];
    let drawn = LANES[shape.len() - 2].saturating_sub(share.lanes.start).min(share.lanes.len());
    let mut panels = Vec::new();
    for lane in 0..drawn {
        let [inlet, outlet] = direction.sides();
        let equation = Equation::new(share.medium(Some(lane)))
            .side(inlet, Boundary::value(1.0))
            .side(outlet, Boundary::value(0.0));
        let mut model = Model::builder(&equation).tolerance(1e-10).build(device)?;
        let mut potential = ArrayD::<f64>::zeros(shape);
        // The best iterate is good enough to look at.
        _ = model.solve(0.0, &mut potential)?;
        let mut flux = flux_magnitude(&model, &potential)?;
        Zip::from(&mut potential).and(&mut flux).and(&share.conducts(lane)).for_each(
            |u, flux, &conducts| {
                if !conducts {
                    (*u, *flux) = (picture::SOLID, picture::SOLID);
                }
            },
        );
        panels.extend(picture::sections(potential.view()).into_iter().map(Panel::potential));
        panels.extend(picture::sections(flux.view()).into_iter().map(Panel::magnitude));
    }
    Ok(panels)
}

/// The length of the mean of each cell's face fluxes.
fn flux_magnitude(model: &Model, potential: &ArrayD<f64>) -> Result<ArrayD<f64>> {
    let axes = || (0..potential.ndim()).rev();
    let faces = |axis: usize| {
        let mut shape = potential.raw_dim();
        shape[axis] += 1;
        ArrayD::<f64>::zeros(shape)
    };
    let mut fluxes: Vec<_> = axes().map(faces).collect();
    model.fluxes(potential, &mut fluxes)?;
    let mut magnitude = ArrayD::<f64>::zeros(potential.raw_dim());
    for (axis, flux) in axes().zip(&fluxes) {
        let [low, high] =
            [Slice::from(..-1), Slice::from(1..)].map(|side| flux.slice_axis(Axis(axis), side));
        Zip::from(&mut magnitude)
            .and(low)
            .and(high)
            .for_each(|sum, low, high| *sum = sum.hypot(0.5 * (low + high)));
    }
    Ok(magnitude)
}
