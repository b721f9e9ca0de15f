//! Times models of volumes, on device arrays: `cargo xtask bench volume [FAMILY:LANES:SIDE …]`.
//!
//! On an H100 a lane of 256³ is to take 25 ms, and an update no more than two solves.

use lanegrid::poisson::{Medium, Model, Status};
use lanegrid::{Device, DeviceArray, DeviceKind};
use lanegrid_tests::another;
use lanegrid_tests::bench::{Outcome, cases, seconds};
use lanegrid_tests::volumes::{VOLUMES, conductivity, equation};
use ndarray::{Array4, Axis};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

fn run(device: &Device, case: &str) -> Outcome {
    let [family, lanes, side] = case.split(':').collect::<Vec<_>>()[..] else {
        return Err(format!("{case} is not FAMILY:LANES:SIDE").into());
    };
    let (lanes, side, rng) = (lanes.parse()?, side.parse()?, &mut SmallRng::seed_from_u64(0));
    let mut k = Array4::<f32>::zeros((lanes, side, side, side));
    for (seed, mut lane) in (0..).zip(k.axis_iter_mut(Axis(0))) {
        lane.zip_mut_with(&conductivity(family, [side; 3], seed), |to, &from| *to = from as f32);
    }
    let f = DeviceArray::upload(device, &k.mapv(|_| rng.random_range(-1.0_f32..1.0)))?;
    let (cells, k) = (k.len(), DeviceArray::upload(device, &k)?);
    let (mut u, inputs) = (DeviceArray::<f64>::zeros(device, k.shape())?, device.memory_in_use());
    let equation = equation(family, Medium::new([side; 3]).conductivity(&k));

    let setup = seconds(device, || Model::builder(&equation).build(device).map(drop))?;
    let mut model = Model::builder(&equation).build(device)?;
    let report = model.solve(&f, &mut u)?;
    // A sealed pocket cannot take the mean of its source, which costs no iteration.
    if !report
        .lanes()
        .iter()
        .all(|lane| matches!(lane.status, Status::Converged | Status::Incompatible))
    {
        return Err(format!("{case} did not converge").into());
    }
    let iterations = || report.lanes().iter().map(|lane| lane.iterations);
    let solve = seconds(device, || model.solve(&f, &mut u).map(drop))?;
    let [held, peak] = [device.memory_in_use(), device.traffic().peak_memory]
        .map(|bytes| (bytes - inputs) / cells);
    let update = seconds(device, || {
        model.update(.., &equation).and_then(|()| model.solve(&f, &mut u).map(drop))
    })? - solve;

    let rate = solve * 1e9 / (f64::from(iterations().sum::<u32>()) * (cells / lanes) as f64);
    let ([setup, solve, update], most) =
        ([setup, solve, update].map(|time| time * 1e3), iterations().max().unwrap_or(0));
    println!(
        "{case:<20} {setup:>9.1} {solve:>9.1} {update:>9.1} {most:>10} {rate:>12.3} {held:>10} {peak:>7}"
    );
    Ok(())
}

fn main() -> Outcome {
    let Some(mut cases) = cases("volume") else { return Ok(()) };
    let device = Device::auto();
    if cases.is_empty() {
        let is_gpu = device.kind() == DeviceKind::Cuda;
        cases =
            VOLUMES.map(|family| format!("{family}:1:{}", if is_gpu { 256 } else { 128 })).into();
        cases.extend(
            ["lognormal3:512:32", "porous3:1:640"].map(String::from).into_iter().filter(|_| is_gpu),
        );
    }
    println!("{}", device.description());
    println!(
        "{:<20} set-up ms  solve ms update ms iterations ns/cell/step bytes/cell at peak",
        "case"
    );
    cases.iter().try_for_each(|case| run(&another(&device), case))
}
