//! `lanegrid solve`.

use crate::numpy::{Archive, StoredArray, Target};
use crate::options::{Common, positive};
use crate::output::OutputFile;
use crate::progress;
use crate::report::{Lane, Report};
use anyhow::{Context, Result, anyhow, ensure};
use lanegrid::poisson::{Operator, Solver};
use lanegrid::{Defect, Device, DeviceArray, Element, Error, Float};
use ndarray_npy::WriteNpyExt;
use rayon::prelude::*;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

/// Solve a batch of five-point systems
///
/// Each cell satisfies  ap*x - ae*xE - aw*xW - an*xN - as_*xS = b,  where E is the next column and
/// N the next row. An array is [lanes][ny][nx], or [ny][nx] if all lanes share it.
#[derive(clap::Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "Example:\n  lanegrid solve problem.npz --out x.npy --tol 1e-10 --json"
)]
pub struct Arguments {
    /// Archive of ae, aw, an, as_, ap, b and optionally mask (non-zero for an unknown)
    #[arg(value_name = "PROBLEM.npz")]
    problem: PathBuf,
    /// Where to write the solution, as float64
    #[arg(long, value_name = "X.npy")]
    out: PathBuf,
    /// Relative residual at which a lane stops
    #[arg(long, default_value = "1e-8", value_parser = positive)]
    tol: f64,
    /// Iterations after which a lane gives up
    #[arg(long, value_name = "N", default_value_t = 200)]
    max_iterations: u32,
    /// Epsilon of the arithmetic that made the coefficients; a sink within 4 EPS ap of zero is
    /// taken as rounding (by default, that of ap's type)
    #[arg(long, value_name = "EPS")]
    rounding: Option<f64>,
    /// Set up and solve N times from scratch, and report the median times
    #[arg(long, value_name = "N", default_value = "1")]
    repeat: NonZero<u32>,
    #[command(flatten)]
    common: Common,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let out = OutputFile::check(&arguments.out)?;
    let problem = Problem::open(&arguments.problem)?;
    let device = arguments.common.open_device()?;
    let (x, report) = if problem.coefficients.iter().all(|array| array.dtype.is_f32()) {
        solve::<f32>(arguments, &problem, &device)?
    } else {
        solve::<f64>(arguments, &problem, &device)?
    };
    out.write(|file| {
        let _progress = progress::show("writing");
        Ok(x.download()?.write_npy(file)?)
    })?;
    report.print(arguments.common.json)
}

/// The arrays of an archive, with shapes that agree.
struct Problem {
    /// `ae`, `aw`, `an`, `as_` and `ap`.
    coefficients: Vec<StoredArray>,
    b: StoredArray,
    mask: Option<StoredArray>,
    /// The solution's.
    shape: Vec<usize>,
}

impl Problem {
    fn open(path: &Path) -> Result<Self> {
        let archive = Archive::open(path)?;
        ensure!(
            !archive.contains("at") && !archive.contains("ab"),
            "{}: holds `at` or `ab`, but three-dimensional problems are not supported",
            path.display()
        );
        let coefficients = ["ae", "aw", "an", "as_", "ap"].map(|name| archive.array(name));
        let coefficients = coefficients.into_iter().collect::<Result<Vec<_>>>()?;
        let b = archive.array("b")?;
        let mask = archive.contains("mask").then(|| archive.array("mask")).transpose()?;
        let shape = batch_shape(coefficients.iter().chain(&mask).chain([&b]))?;
        Ok(Self { coefficients, b, mask, shape })
    }
}

/// The one shape that all arrays have, but for those that lack the lane axis.
fn batch_shape<'a>(arrays: impl Iterator<Item = &'a StoredArray>) -> Result<Vec<usize>> {
    let mut batch: &[usize] = &[];
    for array in arrays {
        let (label, shape) = (array.label(), &array.shape[..]);
        ensure!(
            matches!(shape.len(), 2 | 3),
            "{label} has shape {shape:?}, expected [ny, nx] or [lanes, ny, nx]"
        );
        if shape.ends_with(batch) {
            batch = shape;
        }
        ensure!(batch.ends_with(shape), "{label} has shape {shape:?}, but others have {batch:?}");
    }
    Ok(batch.into())
}

fn upload<T: Element + Target>(device: &Device, array: &StoredArray) -> Result<DeviceArray<T>> {
    DeviceArray::upload(device, &array.read()?).with_context(|| array.label().to_owned())
}

fn solve<T: Float + Target>(
    arguments: &Arguments,
    problem: &Problem,
    device: &Device,
) -> Result<(DeviceArray<f64>, Report)> {
    let progress = progress::show("reading");
    let upload_coefficients =
        || problem.coefficients.par_iter().map(|array| upload(device, array)).collect::<Vec<_>>();
    let upload_mask = || problem.mask.as_ref().map(|mask| upload::<bool>(device, mask)).transpose();
    let upload_b = || upload::<f64>(device, &problem.b);
    let (coefficients, (mask, b)) =
        rayon::join(upload_coefficients, || rayon::join(upload_mask, upload_b));
    let coefficients = coefficients.into_iter().collect::<Result<Vec<DeviceArray<T>>>>()?;
    let (mask, b) = (mask?, b?);

    let faces = std::array::from_fn(|face| &coefficients[face]);
    let mut operator = Operator::five_point(faces, &coefficients[4])
        .rounding(arguments.rounding.unwrap_or(problem.coefficients[4].dtype.epsilon()));
    if let Some(mask) = &mask {
        operator = operator.mask(mask);
    }

    progress.set_message("solving");
    time_solves(arguments, device, &operator, &b, &problem.shape)
        .with_context(|| arguments.problem.display().to_string())
}

fn time_solves<T: Float>(
    arguments: &Arguments,
    device: &Device,
    operator: &Operator<T>,
    b: &DeviceArray<f64>,
    shape: &[usize],
) -> Result<(DeviceArray<f64>, Report)> {
    let mut x = DeviceArray::zeros(device, shape)?;
    let (mut setup_times, mut solve_times, mut lanes) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..arguments.repeat.get() {
        let builder = Solver::builder(operator)
            .lanes(shape[..shape.len() - 2].iter().product())
            .tolerance(arguments.tol)
            .max_iterations(arguments.max_iterations);
        let (mut solver, setup_time) =
            timed(device, || builder.build(device)).map_err(suggest_rounding)?;
        let (report, solve_time) = timed(device, || solver.solve(b, &mut x))?;
        setup_times.push(setup_time);
        solve_times.push(solve_time);
        lanes = report.lanes().iter().map(Lane::from).collect();
    }
    Ok((x, Report::new(device, median(setup_times), median(solve_times), lanes)))
}

fn suggest_rounding(error: anyhow::Error) -> anyhow::Error {
    match error.downcast_ref() {
        Some(Error::Coefficient {
            defect: Defect::NegativeSink | Defect::Asymmetric(..), ..
        }) => {
            anyhow!("{error}. If float32 values were saved as float64, pass --rounding 1.2e-7")
        }
        _ => error,
    }
}

/// The wall time of a call that returns with the device idle, started on an idle device.
pub fn timed<R>(
    device: &Device,
    call: impl FnOnce() -> lanegrid::Result<R>,
) -> Result<(R, Duration)> {
    device.synchronize()?;
    let start = Instant::now();
    Ok((call()?, start.elapsed()))
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    (times[(times.len() - 1) / 2] + times[times.len() / 2]) / 2
}
