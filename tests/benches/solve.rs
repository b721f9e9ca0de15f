//! Times the solver on device arrays: `cargo xtask bench solve [FAMILY:LANES:SIDE …]`.
//!
//! On a GPU the default cases are held against the best peer's times on an H100, and drawn in
//! `solve.svg`. All problems are made before any is timed, and those cases fill 8 GB.

use lanegrid::poisson::{Operator, Solver};
use lanegrid::{Device, DeviceArray, DeviceKind};
use lanegrid_tests::bench::{
    Outcome, REPEATS, cases, copy_bandwidth, median, seconds, solve_bytes, timed,
};
use lanegrid_tests::chart;
use lanegrid_tests::families::{FAMILIES, generate};
use lanegrid_tests::problem::Batch;
use rayon::prelude::*;
use std::num::NonZero;

const DISTINCT_LANES: usize = 64;
const CHART: &str = "solve.svg";

/// The speed-ups that are aimed at: of each case, of batches of 64² lanes, and in the mean.
const TARGET: f64 = 2.0;
const SMALL_LANES_TARGET: f64 = 10.0;
const MEAN_TARGET: f64 = 5.0;
/// For one lane of 2048².
const SETUP_TARGET_MS: f64 = 8.0;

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
    ("lognormal:1:4096", 106.3),
    ("lognormal:64:512", 97.2),
    ("lognormal:1024:128", 84.8),
    ("lognormal:4096:64", 51.7),
];

struct Case<'a> {
    name: &'a str,
    family: &'a str,
    lanes: usize,
    shape: (usize, usize),
}

impl<'a> Case<'a> {
    /// `SIDE` is a number, or `NYxNX`.
    fn parse(name: &'a str) -> Option<Self> {
        let [family, lanes, side] = name.split(':').collect::<Vec<_>>()[..] else { return None };
        let (ny, nx) = side.split_once('x').unwrap_or((side, side));
        let [lanes, ny, nx] = [lanes, ny, nx].map(|count| count.parse().ok().map(NonZero::get));
        let case = Self { name, family, lanes: lanes?, shape: (ny?, nx?) };
        FAMILIES.contains(&family).then_some(case)
    }

    fn batch(&self) -> Batch {
        let seeds = (0..self.lanes.min(DISTINCT_LANES) as u64).into_par_iter();
        let distinct: Vec<_> = seeds.map(|seed| generate(self.family, self.shape, seed)).collect();
        Batch::of(distinct.iter().cycle().take(self.lanes))
    }

    /// The best peer's solve time in ms, and the speed-up over it that is aimed at.
    fn peer(&self) -> Option<(f64, f64)> {
        let (_, time) = BEST_PEERS.iter().find(|(name, _)| *name == self.name)?;
        Some((*time, if self.shape == (64, 64) { SMALL_LANES_TARGET } else { TARGET }))
    }
}

struct Timing {
    setup_ms: f64,
    solve_ms: f64,
    iterations: u32,
    bytes_per_cell: usize,
    /// The least bytes that the solve moves, over its time.
    bandwidth: f64,
}

fn measure(device: &Device, batch: &Batch) -> Outcome<Timing> {
    let [ae, aw, an, r#as] = batch.faces.each_ref().map(|face| DeviceArray::upload(device, face));
    let (faces, ap) = ([ae?, aw?, an?, r#as?], DeviceArray::upload(device, &batch.ap)?);
    let (mask, b) =
        (DeviceArray::upload(device, &batch.mask)?, DeviceArray::upload(device, &batch.b)?);
    let mut x = DeviceArray::<f64>::zeros(device, b.shape())?;
    let (operator, before) =
        (Operator::five_point(faces.each_ref(), &ap).mask(&mask), device.memory_in_use());
    let build = || Solver::builder(&operator).build(device);

    let mut solver = build()?;
    let report = solver.solve(&b, &mut x)?;
    if !report.converged() {
        return Err("a lane did not converge".into());
    }
    let solve = seconds(device, || solver.solve(&b, &mut x).map(drop))?;
    let bytes_per_cell = (device.memory_in_use() - before) / batch.b.len();
    drop(solver);
    let setups = (0..REPEATS).map(|_| Ok(timed(device, build)?.1.as_secs_f64()));
    let all_iterations = report.lanes().iter().map(|lane| lane.iterations as usize).sum();
    Ok(Timing {
        bandwidth: solve_bytes(b.shape()[0], &b.shape()[1..], all_iterations) as f64 / solve,
        setup_ms: 1e3 * median(setups.collect::<Outcome<_>>()?),
        solve_ms: 1e3 * solve,
        iterations: report.lanes().iter().map(|lane| lane.iterations).max().unwrap_or(0),
        bytes_per_cell,
    })
}

fn verdict(is_met: bool) -> &'static str {
    if is_met { "met" } else { "MISSED" }
}

/// Prints how the default cases did as a whole, and draws their speed-ups.
fn summarise(device: &Device, results: &[(&Case<'_>, Timing)]) -> Outcome {
    let mut bars = Vec::from_iter(results.iter().filter_map(|(case, timing)| {
        let label = format!("{}, {} × {}²", case.family, case.lanes, case.shape.0);
        Some((label, case.peer()?.0 / timing.solve_ms))
    }));
    let mean = (bars.iter().map(|(_, ratio)| ratio.ln()).sum::<f64>() / bars.len() as f64).exp();
    println!("geometric mean {mean:.2}×, target {MEAN_TARGET}×: {}", verdict(mean >= MEAN_TARGET));
    let of_2048 = results.iter().filter(|(case, _)| case.shape == (2048, 2048));
    let setup = of_2048.map(|(_, timing)| timing.setup_ms).fold(0.0, f64::max);
    let is_met = verdict(setup <= SETUP_TARGET_MS);
    println!("slowest set-up of 2048² {setup:.2} ms, target {SETUP_TARGET_MS} ms: {is_met}");

    bars.push(("geometric mean".to_owned(), mean));
    let title = format!("Speed-up of a solve to 1e-8 on {}", device.description());
    let subtitle = "Over the fastest of AMGX 2.5, hypre 3.1 and a CUDA V-cycle, each on an H100";
    std::fs::write(CHART, chart::speed_ups(&title, subtitle, &bars))?;
    println!("wrote {CHART}");
    Ok(())
}

fn main() -> Outcome {
    let Some(given) = cases("solve") else { return Ok(()) };
    let device = Device::auto();
    let has_peers = device.kind() == DeviceKind::Cuda;
    let names: Vec<_> = match (&given[..], has_peers) {
        ([], true) => BEST_PEERS.map(|(name, _)| name.to_owned()).into(),
        ([], false) => FAMILIES.map(|family| format!("{family}:1:1024")).into(),
        _ => given.clone(),
    };
    let refusal = |name| format!("{name} is not FAMILY:LANES:SIDE, with one of {FAMILIES:?}");
    let cases = names.iter().map(|name| Case::parse(name).ok_or_else(|| refusal(name)));
    let cases = cases.collect::<Result<Vec<_>, _>>()?;
    let batches: Vec<_> = cases.par_iter().with_max_len(1).map(Case::batch).collect();

    let copy = copy_bandwidth(&device)?;
    println!("{}; a copy moves {:.0} GB/s; medians of {REPEATS}", device.description(), copy / 1e9);
    let versus = if has_peers { "  speed-up target" } else { "" };
    println!("{:<24} set-up ms  solve ms iterations bytes/cell of copy{versus}", "case");
    let mut results = Vec::new();
    for (case, batch) in cases.iter().zip(batches) {
        let name = case.name;
        let timing = measure(&device, &batch).map_err(|error| format!("{name}: {error}"))?;
        let Timing { setup_ms, solve_ms, iterations, bytes_per_cell, bandwidth } = timing;
        print!("{name:<24} {setup_ms:>9.2} {solve_ms:>9.3} {iterations:>10} {bytes_per_cell:>10}");
        print!(" {:>6.0}%", 100.0 * bandwidth / copy);
        if let Some((peer_ms, target)) = case.peer().filter(|_| has_peers) {
            let speed_up = peer_ms / solve_ms;
            print!(" {speed_up:>8.2}× {target:>5}× {}", verdict(speed_up >= target));
        }
        println!();
        results.push((case, timing));
    }
    if has_peers && given.is_empty() { summarise(&device, &results) } else { Ok(()) }
}
