//! Heats a plate of copper and steel, with holes, by implicit time steps.
//!
//! The west edge warms up, the east edge is cooled by water, and a patch dissipates power. The
//! heat that the plate gains must be what came in. The temperatures stay on the device throughout.

mod common;

use anyhow::{Result, ensure};
use common::picture::{Panel, SOLID};
use lanegrid::ndarray::{Array2, Ix2};
use lanegrid::poisson::{Boundary, Direction, Equation, Medium, Model, Side};
use lanegrid::{Device, DeviceArray};

const SHAPE: [usize; 2] = [200, 320];
/// The side of a cell, in m.
const CELL: f64 = 5e-4;
/// In s.
const STEP: f64 = 2.0;
const STEPS: u32 = 60;
/// Conductivity in W/(m K), and heat capacity in J/(m³ K).
const COPPER: [f64; 2] = [400.0, 3.45e6];
const STEEL: [f64; 2] = [16.0, 4.0e6];

fn main() -> Result<()> {
    let metal = |property: usize| {
        let is_copper = |(y, x): (usize, usize)| {
            (y as f64 - 100.0 - 45.0 * (x as f64 / 40.0).sin()).abs() < 14.0
        };
        Array2::from_shape_fn(SHAPE, |cell| if is_copper(cell) { COPPER } else { STEEL }[property])
    };
    let (k, capacity) = (metal(0), metal(1));
    let plate = Array2::from_shape_fn(SHAPE, |(y, x)| {
        ((y % 100) as f64 - 50.0).hypot((x % 80) as f64 - 40.0) > 16.0
    });
    let power = Array2::from_shape_fn(SHAPE, |(y, x)| {
        2e7 * f64::from((10..30).contains(&y) && (230..260).contains(&x))
    });

    let (device, sigma) = (Device::auto(), &capacity / STEP);
    let medium = Medium::new(SHAPE).conductivity(&k).mask(&plate);
    let equation =
        Equation::new(medium.cell_size(Direction::X, CELL).cell_size(Direction::Y, CELL))
            .reaction(&sigma)
            .side(Side::West, Boundary::value(0.0))
            .side(Side::East, Boundary::robin(2000.0, -10.0));
    let mut model = Model::builder(&equation).tolerance(1e-10).build(&device)?;

    // Temperatures are in K above the start, and energies in J for each m of thickness.
    let (source, mut temperature) =
        (DeviceArray::upload(&device, &power)?, DeviceArray::<f64>::zeros(&device, &SHAPE)?);
    let (mut supplied, mut panels) = (0.0, Vec::new());
    for step in 1..=STEPS {
        model.set_side(.., Side::West, 80.0 * f64::from(step.min(10)) / 10.0)?;
        ensure!(model.step(&source, &mut temperature)?.converged(), "step {step} did not converge");
        let lost = model.outflow(Side::West, &temperature)?[0]
            + model.outflow(Side::East, &temperature)?[0];
        supplied += (power.sum() * CELL * CELL - lost) * STEP;
        if [3, 10, 25, STEPS].contains(&step) {
            let mut field = temperature.download()?.into_dimensionality::<Ix2>()?;
            field.zip_mut_with(&plate, |value, &is_metal| {
                *value = if is_metal { *value } else { SOLID }
            });
            panels.push(Panel::potential(field.view()));
        }
    }

    let gained = (temperature.download()? * &capacity).sum() * CELL * CELL;
    println!("{}: the plate gained {gained:.0} J/m in {STEPS} steps", device.description());
    common::save("heat.png", &panels, 2)?;
    common::check("relative error of the energy balance", gained / supplied - 1.0, 1e-7)
}
