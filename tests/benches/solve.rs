//! Times the solver on device arrays: `cargo xtask bench solve [FAMILY:LANES:SIDE …]`.
//!
//! On a GPU the default cases have targets, which are half the best peer's time on an H100.

use lanegrid::poisson::{Operator, Solver};
use lanegrid::{Device, DeviceArray, DeviceKind};
use lanegrid_tests::bench::{Outcome, REPEATS, cases, median};
use lanegrid_tests::families::{FAMILIES, generate};
use lanegrid_tests::problem::Batch;
use std::time::Instant;

const DISTINCT_LANES: usize = 64;

/// The best solve time in ms of AMGX 2.5, hypre 3.1 and a fixed 2 × 2 V-cycle inside CG.
const BEST_PEERS: [(&str, f64); 18] = [
    ("uniform:1:2048", 6.52),
    ("cylinders:1:2048", 8.04),
    ("bubbles:1:2048", 28.9),
    ("lognormal:1:2048", 31.3),
    ("porous:1:2048", 20.8),
    ("maze:1:2048", 33.3),
    ("anisotropic:1:2048", 24.5),
    ("checker:1:2048", 25.1),
    ("cylinders:1:256", 1.72),
    ("cylinders:1:4096", 27.0),
    ("cylinders:64:512", 29.9),
    ("cylinders:1024:128", 31.4),
    ("cylinders:4096:64", 33.3),
    ("lognormal:1:256", 5.78),
    ("lognormal:1:4096", 106.0),
    ("lognormal:64:512", 97.2),
    ("lognormal:1024:128", 84.8),
    ("lognormal:4096:64", 51.7),
];

/// `SIDE` is a number, or `NYxNX`.
fn batch(case: &str) -> Outcome<Batch> {
    let [family, lanes, side] = case.split(':').collect::<Vec<_>>()[..] else {
        return Err(format!("{case} is not FAMILY:LANES:SIDE").into());
    };
    let (ny, nx) = side.split_once('x').unwrap_or((side, side));
    let (lanes, shape): (usize, _) = (lanes.parse()?, (ny.parse()?, nx.parse()?));
    let seeds = 0..lanes.min(DISTINCT_LANES) as u64;
    let distinct: Vec<_> = seeds.map(|seed| generate(family, shape, seed)).collect();
    Ok(Batch::of(distinct.iter().cycle().take(lanes)))
}

fn run(device: &Device, case: &str) -> Outcome {
    let batch = batch(case)?;
    let [ae, aw, an, r#as] = batch.faces.each_ref().map(|face| DeviceArray::upload(device, face));
    let (faces, ap) = ([ae?, aw?, an?, r#as?], DeviceArray::upload(device, &batch.ap)?);
    let (mask, b) =
        (DeviceArray::upload(device, &batch.mask)?, DeviceArray::upload(device, &batch.b)?);
    let mut x = DeviceArray::<f64>::zeros(device, b.shape())?;
    let operator = Operator::five_point(faces.each_ref(), &ap).mask(&mask);

    let (mut setups, mut solves, mut iterations, mut bytes) = (Vec::new(), Vec::new(), 0, 0);
    for _ in 0..REPEATS {
        device.synchronize()?;
        let (before, start) = (device.memory_in_use(), Instant::now());
        let mut solver = Solver::builder(&operator).build(device)?;
        let built = Instant::now();
        let report = solver.solve(&b, &mut x)?;
        solves.push(built.elapsed().as_secs_f64() * 1e3);
        setups.push((built - start).as_secs_f64() * 1e3);
        if !report.converged() {
            return Err(format!("{case} did not converge").into());
        }
        iterations = report.lanes().iter().map(|lane| lane.iterations).max().unwrap_or(0);
        bytes = (device.memory_in_use() - before) / batch.b.len();
    }

    let (setup, solve) = (median(setups), median(solves));
    let peer = BEST_PEERS.iter().find(|peer| peer.0 == case && device.kind() == DeviceKind::Cuda);
    let target = peer.map_or(String::new(), |(_, time)| format!("{:.2}", time / 2.0));
    println!("{case:<24} {setup:>9.2} {solve:>9.3} {iterations:>10} {bytes:>10} {target:>9}");
    Ok(())
}

fn main() -> Outcome {
    let Some(mut cases) = cases("solve") else { return Ok(()) };
    let device = Device::auto();
    if cases.is_empty() {
        cases = match device.kind() {
            DeviceKind::Cuda => BEST_PEERS.map(|(case, _)| case.to_owned()).into(),
            _ => FAMILIES.map(|family| format!("{family}:1:1024")).into(),
        };
    }
    println!("{}; medians of {REPEATS}", device.description());
    println!("{:<24} set-up ms  solve ms iterations bytes/cell target ms", "case");
    cases.iter().try_for_each(|case| run(&device, case))
}
