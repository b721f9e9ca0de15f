//! `lanegrid solve`.

mod problem;
mod share;

use crate::numpy::{Target, write_shares};
use crate::options::{Axis, Common, positive};
use crate::output::OutputFile;
use crate::picture::{self, Panel};
use crate::report::{Lane, Report};
use crate::{job, memory, progress};
use anyhow::{Context, Result, anyhow};
use lanegrid::poisson::lanes_at_once;
use lanegrid::ranks::Ranks;
use lanegrid::{Defect, Error, Float};
use ndarray::ArrayD;
use problem::Problem;
use share::Share;
use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;

/// About what one core takes to set up and solve, for each cell.
pub const CELL_SECONDS: f64 = 7e-7;

/// The most panels that `--png` draws, three to a row.
const PANELS: usize = 12;

/// Solve a batch of five-point or seven-point systems
///
/// Each cell satisfies  ap*x - ae*xE - aw*xW - an*xN - as_*xS = b,  where E is the next column and
/// N the next row. An array is [lanes][ny][nx], or [ny][nx] if all lanes share it. With at and ab,
/// towards the next and the previous plane, a lane is [nz][ny][nx].
#[derive(clap::Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "Example:\n  lanegrid solve problem.npz --out x.npy --tol 1e-10 --json"
)]
pub struct Arguments {
    /// Archive of ae, aw, an, as_, ap, b and optionally at, ab and mask (non-zero for an unknown)
    #[arg(value_name = "PROBLEM.npz")]
    problem: PathBuf,
    /// Where to write the solution, as float64
    #[arg(long, value_name = "X.npy")]
    out: PathBuf,
    /// Where to start from, in the solution's shape or that of one lane
    #[arg(long, value_name = "X0.npy")]
    guess: Option<PathBuf>,
    /// Where to draw the first lanes; a volume as three sections
    #[arg(long, value_name = "OUT.png")]
    png: Option<PathBuf>,
    /// Axes whose two ends are joined, such as x,y
    #[arg(long, value_name = "AXES", value_enum, value_delimiter = ',')]
    periodic: Vec<Axis>,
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

pub fn run(arguments: &Arguments, ranks: &Ranks) -> Result<ExitCode> {
    let (outputs, problem) = ranks.together(|| {
        // Rank 0 alone writes. The solution may take the place of the guess.
        let outputs = [Some(&*arguments.out), arguments.png.as_deref()]
            .map(|path| path.filter(|_| ranks.rank() == 0));
        let outputs = OutputFile::check_all(outputs, &[Some(&arguments.problem)])?;
        anyhow::Ok((outputs, Problem::open(&arguments.problem, arguments.guess.as_deref())?))
    })?;
    if problem.coefficients().iter().all(|array| array.dtype.is_f32()) {
        solve::<f32>(arguments, ranks, &problem, outputs)
    } else {
        solve::<f64>(arguments, ranks, &problem, outputs)
    }
}

fn solve<T: Float + Target>(
    arguments: &Arguments,
    ranks: &Ranks,
    problem: &Problem,
    [out, png]: [Option<OutputFile>; 2],
) -> Result<ExitCode> {
    let name = || arguments.problem.display().to_string();
    let (device, at_once) = ranks.together(|| {
        let cells =
            problem.shape.iter().product::<usize>() as f64 * f64::from(arguments.repeat.get());
        let device = arguments.common.open_device_for(ranks, cells * CELL_SECONDS)?;
        let at_once = lanes_at_once(&device, problem.lane_shape()).with_context(name)?;
        memory::expect_room(Share::<T>::sizes(ranks, problem)).with_context(name)?;
        anyhow::Ok((device, at_once))
    })?;

    let progress = progress::show_on(ranks, "reading");
    let mut share = Share::<T>::read(ranks, problem)?;
    progress.set_message("solving");
    let solved = ranks.solve(problem.lanes(), |lanes| {
        let solved =
            share.solve(arguments, problem.ap.dtype.epsilon(), &device, lanes.len() <= at_once);
        solved.map_err(|error| suggest_rounding(error.in_batch(lanes.start))).with_context(name)
    })?;

    progress.set_message("writing");
    write_shares(
        ranks,
        out.as_ref(),
        &problem.shape,
        share.x.as_slice().expect("it is in C order"),
    )?;
    if arguments.png.is_some() {
        let drawn = if problem.axes == 3 { PANELS / 3 } else { PANELS };
        let own = drawn.saturating_sub(ranks.share(problem.lanes()).start);
        job::write_picture(ranks, png.as_ref(), panels(&share, problem.axes, own), 3)?;
    }
    drop(progress);

    let [setup, solve] = share.times.map(|time| ranks.longest(time));
    Report::new(&device, setup, solve, solved.lanes().iter().map(Lane::from).collect())
        .print(ranks, arguments.common.json)
}

/// The solution of the first `lanes` of a share.
fn panels<T: Float>(share: &Share<T>, axes: usize, lanes: usize) -> Vec<Panel> {
    fn sections<E>(array: &ArrayD<E>, axes: usize, lane: usize) -> Vec<ndarray::ArrayView2<'_, E>> {
        let is_batch = array.ndim() > axes;
        picture::sections(if is_batch {
            array.index_axis(ndarray::Axis(0), lane)
        } else {
            array.view()
        })
    }
    let mut panels = Vec::new();
    for lane in 0..lanes.min(share.x.shape()[0]) {
        let ap = sections(&share.coefficients[2 * axes], axes, lane);
        let mask = share.mask.as_ref().map(|mask| sections(mask, axes, lane));
        for (index, x) in sections(&share.x, axes, lane).into_iter().enumerate() {
            let is_open = |cell| {
                mask.as_ref().map_or(ap[index][cell] != T::from(0.0), |mask| mask[index][cell])
            };
            let field = ndarray::Array2::from_shape_fn(x.dim(), |cell| {
                if is_open(cell) { x[cell] } else { picture::SOLID }
            });
            panels.push(Panel::potential(field.view()));
        }
    }
    panels
}

fn suggest_rounding(error: Error) -> anyhow::Error {
    match error {
        Error::Coefficient { defect: Defect::NegativeSink | Defect::Asymmetric(..), .. } => {
            anyhow!("{error}. If float32 values were saved as float64, pass --rounding 1.2e-7")
        }
        _ => error.into(),
    }
}
