//! The effective conductivity of a thousand random log-normal fields, as one batch.
//!
//! In two dimensions, `k` and `1/k` have the same statistics if `ln k` is an isotropic Gaussian
//! field of zero mean. So the geometric mean of `keff` is that of `k`, which is 1 (Matheron, 1967).

mod common;

use anyhow::{Result, ensure};
use common::picture::Panel;
use lanegrid::Device;
use lanegrid::ndarray::{Array2, Array3, Axis, s};
use lanegrid::poisson::{Direction, Medium, keff};
use std::f64::consts::TAU;

const FIELDS: usize = 1000;
const SIDE: usize = 64;
/// The width of the Gaussian that smooths the noise, in cells.
const SMOOTHING: f64 = 4.0;

/// A Gaussian field of unit variance: white noise, smoothed along both axes round a torus.
fn gaussian_field(filter: &Array2<f64>, rng: &mut fastrand::Rng) -> Array2<f64> {
    let normal = || (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (TAU * rng.f64()).cos();
    filter.dot(&Array2::from_shape_simple_fn((SIDE, SIDE), normal)).dot(filter)
}

fn main() -> Result<()> {
    let distance = |a: usize, b: usize| a.abs_diff(b).min(SIDE - a.abs_diff(b)) as f64;
    let filter = Array2::from_shape_fn((SIDE, SIDE), |(a, b)| {
        (-0.5 * (distance(a, b) / SMOOTHING).powi(2)).exp()
    });
    let (filter, mut rng) =
        (&filter / filter.row(0).pow2().sum().sqrt(), fastrand::Rng::with_seed(1));
    let mut k = Array3::zeros((FIELDS, SIDE, SIDE));
    k.outer_iter_mut().for_each(|mut field| field.assign(&gaussian_field(&filter, &mut rng).exp()));

    let device = Device::auto();
    let report = keff(&device, &Medium::new([SIDE, SIDE]).conductivity(&k), Direction::X, 1e-5)?;
    ensure!(report.lanes.iter().all(|lane| lane.error_bound <= 1e-5), "a field did not converge");
    println!(
        "{}: {FIELDS} fields in {:.2?}",
        device.description(),
        report.setup_time + report.solve_time
    );

    // Each field's own mean of `ln k` takes most of the scatter out of the average.
    let logs = k.ln();
    let excess = report
        .lanes
        .iter()
        .zip(logs.outer_iter())
        .map(|(lane, logs)| lane.keff.ln() - logs.sum() / logs.len() as f64);
    let mean_excess = excess.sum::<f64>() / FIELDS as f64;
    let [harmonic, arithmetic] = [k.len() as f64 / k.recip().sum(), k.sum() / k.len() as f64];
    println!(
        "means of k: {harmonic:.3} harmonic, {arithmetic:.3} arithmetic; keff is {:.3} times the geometric",
        mean_excess.exp()
    );

    let panels: Vec<_> =
        logs.slice(s![..6, .., ..]).axis_iter(Axis(0)).map(Panel::potential).collect();
    common::save("ensemble.png", &panels, 3)?;
    // Either of the other two means would be off by 0.5.
    common::check("mean of ln(keff) - ln(k)", mean_excess, 0.02)
}
