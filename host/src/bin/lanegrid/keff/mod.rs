//! `lanegrid keff`.

mod drawing;
mod input;
mod phases;

use crate::options::{Axis, Common, positive};
use crate::output::OutputFile;
use crate::report::{Lane, Report};
use crate::solve::CELL_SECONDS;
use crate::{job, memory, progress};
use anyhow::{Context, Result, ensure};
use input::Input;
use lanegrid::poisson::{keff_with_potentials, lanes_at_once};
use lanegrid::ranks::Ranks;
use phases::Phases;
use std::path::PathBuf;
use std::process::ExitCode;

/// Compute the effective conductivity of a field or an image, or of each of a batch
///
/// The potential is 1 on the low-index side of the flow axis and 0 on the opposite side, and
/// nothing flows through the others. keff is the flux times the length over the cross-section.
#[derive(clap::Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "Examples:
  lanegrid keff permeability.npy --axis y --dx 20 --dy 10
  lanegrid keff rock.png --black 0.001 --png flow.png
  lanegrid keff slices/ --volume --axis z"
)]
pub struct Arguments {
    /// Cell conductivities as a NumPy array, in which zero is solid; or a PNG, a TIFF of one or
    /// more pages, or a folder of those
    #[arg(value_name = "FIELD")]
    field: PathBuf,
    /// Take a lane as [nz][ny][nx], and a stack of images as one volume and not as a batch
    #[arg(long)]
    volume: bool,
    /// Direction of the flow; x is the last index
    #[arg(long, value_enum, default_value_t = Axis::X)]
    axis: Axis,
    /// Conductivity of an image's black pixels [default: 0]
    #[arg(long, value_name = "K", value_parser = conductivity)]
    black: Option<f64>,
    /// Conductivity of all its other pixels [default: 1]
    #[arg(long, value_name = "K", value_parser = conductivity)]
    white: Option<f64>,
    /// Conductivities along y, where they differ from FIELD's
    #[arg(long, value_name = "KY.npy")]
    ky: Option<PathBuf>,
    /// Conductivities along z, where they differ from FIELD's
    #[arg(long, value_name = "KZ.npy", requires = "volume")]
    kz: Option<PathBuf>,
    /// Size of a cell along x
    #[arg(long, default_value = "1", value_parser = positive)]
    dx: f64,
    /// Size of a cell along y
    #[arg(long, default_value = "1", value_parser = positive)]
    dy: f64,
    /// Size of a cell along z [default: 1]
    #[arg(long, value_parser = positive, requires = "volume")]
    dz: Option<f64>,
    /// Bound on the relative error of keff, and on the relative residual
    #[arg(long, default_value = "1e-8", value_parser = positive)]
    tol: f64,
    /// Where to draw the potential and the flux of the first lanes; a volume as three sections
    #[arg(long, value_name = "OUT.png")]
    png: Option<PathBuf>,
    #[command(flatten)]
    common: Common,
}

fn conductivity(text: &str) -> Result<f64, &'static str> {
    let value = text.parse().ok().filter(|value| (0.0..f64::INFINITY).contains(value));
    value.ok_or("expected a finite number, 0 or more")
}

pub fn run(arguments: &Arguments, ranks: &Ranks) -> Result<ExitCode> {
    let (png, input, device) = ranks.together(|| {
        ensure!(arguments.volume || !matches!(arguments.axis, Axis::Z), "--axis z needs --volume");
        let inputs = [Some(&*arguments.field), arguments.ky.as_deref(), arguments.kz.as_deref()];
        let [png] = OutputFile::check_all(
            [arguments.png.as_deref().filter(|_| ranks.rank() == 0)],
            &inputs,
        )?;
        let input = Input::open(arguments)?;
        let cells: f64 =
            input.lane_shape.iter().chain([&input.lanes]).map(|&axis| axis as f64).product();
        let device = arguments.common.open_device_for(ranks, 2.0 * cells * CELL_SECONDS)?;
        lanes_at_once(&device, &input.lane_shape).with_context(|| input.label().to_owned())?;
        memory::expect_room(input.sizes(ranks)).with_context(|| input.label().to_owned())?;
        Ok((png, input, device))
    })?;

    let progress = progress::show_on(ranks, "reading");
    let share = input.read(ranks)?;
    progress.set_message("solving");
    let (direction, mut potentials) = (arguments.axis.direction(), Vec::new());
    let drawn = if arguments.png.is_some() { drawing::lanes(&share) } else { 0 };
    let found = ranks.keff(input.lanes, |lanes| {
        let found;
        (found, potentials) =
            keff_with_potentials(&device, &share.medium(None), direction, arguments.tol, drawn)
                .map_err(|error| input.blame(error.in_batch(lanes.start)))?;
        anyhow::Ok(found)
    })?;
    let phases =
        ranks.concatenate((0..share.lanes.len()).flat_map(|lane| share.phases(lane).to_words()));
    if arguments.png.is_some() {
        progress.set_message("drawing");
        let panels = ranks.together(|| drawing::panels(&device, &share, direction, potentials))?;
        job::write_picture(ranks, png.as_ref(), panels, if arguments.volume { 3 } else { 2 })?;
    }
    drop(progress);

    let lanes = found.lanes.iter().zip(phases.as_chunks().0).map(|(found, &words)| {
        let (mut lane, phases) = (Lane::from(&found.report), Phases::from_words(words));
        (lane.keff, lane.error_bound) = (Some(found.keff), Some(found.error_bound));
        (lane.porosity, lane.tortuosity) = (phases.porosity, phases.tortuosity(found.keff));
        lane
    });
    Report::new(&device, found.setup_time, found.solve_time, lanes.collect())
        .print(ranks, arguments.common.json)
}
