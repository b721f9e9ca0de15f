//! `lanegrid keff`.

use crate::numpy::StoredArray;
use crate::options::{Common, positive};
use crate::progress;
use crate::report::{Lane, Report};
use anyhow::Result;
use lanegrid::poisson::{Conductivity, Direction, keff};
use lanegrid::{Defect, Error};
use std::path::PathBuf;
use std::process::ExitCode;

/// Compute the effective conductivity of a field, or of each field of a batch
///
/// The potential is 1 on the low-index side of the flow axis and 0 on the opposite side, and
/// nothing flows through the other two. keff is the flux times the length over the cross-section.
#[derive(clap::Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "Example:\n  lanegrid keff permeability.npy --axis y --dx 20 --dy 10"
)]
pub struct Arguments {
    /// Cell conductivities, [ny][nx] or [lanes][ny][nx]; zero is solid
    #[arg(value_name = "FIELD.npy")]
    field: PathBuf,
    /// Direction of the flow; x is the last index
    #[arg(long, value_enum, default_value_t = Axis::X)]
    axis: Axis,
    /// Conductivities along y, where they differ from FIELD's
    #[arg(long, value_name = "KY.npy")]
    ky: Option<PathBuf>,
    /// Size of a cell along x
    #[arg(long, default_value = "1", value_parser = positive)]
    dx: f64,
    /// Size of a cell along y
    #[arg(long, default_value = "1", value_parser = positive)]
    dy: f64,
    /// Bound on the relative error of keff, and on the relative residual
    #[arg(long, default_value = "1e-8", value_parser = positive)]
    tol: f64,
    #[command(flatten)]
    common: Common,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Axis {
    X,
    Y,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let stored_k = StoredArray::open(&arguments.field)?;
    let stored_ky = arguments.ky.as_deref().map(StoredArray::open).transpose()?;
    let device = arguments.common.open_device()?;

    let progress = progress::show("reading");
    let k = stored_k.read::<f64>()?;
    let ky = stored_ky.as_ref().map(StoredArray::read).transpose()?;
    let mut medium = Conductivity::new(&k).cell_size(arguments.dx, arguments.dy);
    if let Some(ky) = &ky {
        medium = medium.ky(ky);
    }
    let direction = match arguments.axis {
        Axis::X => Direction::X,
        Axis::Y => Direction::Y,
    };

    progress.set_message("solving");
    let found = keff(&device, &medium, direction, arguments.tol).map_err(|error| {
        let at_fault = stored_ky.as_ref().filter(|_| is_about_ky(&error)).unwrap_or(&stored_k);
        anyhow::Error::new(error).context(at_fault.label().to_owned())
    })?;
    drop(progress);

    let lanes = found.lanes.iter().map(|found| {
        let mut lane = Lane::from(&found.report);
        (lane.keff, lane.error_bound) = (Some(found.keff), Some(found.error_bound));
        lane
    });
    Report::new(&device, found.setup_time, found.solve_time, lanes.collect())
        .print(arguments.common.json)
}

fn is_about_ky(error: &Error) -> bool {
    matches!(
        error,
        Error::Shape { array: "ky", .. }
            | Error::Coefficient { defect: Defect::Negative("ky"), .. }
    )
}
