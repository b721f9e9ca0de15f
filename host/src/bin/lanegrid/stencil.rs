//! `lanegrid stencil`.

use crate::numpy::{StoredArray, Target, zeros};
use crate::options::{Common, positive};
use crate::output::{self, OutputFile};
use crate::timing::timed;
use crate::{memory, progress};
use anyhow::{Context, Result, ensure};
use lanegrid::ranks::Ranks;
use lanegrid::stencil::{Jacobi, Star};
use lanegrid::{Device, Float};
use ndarray_npy::{WritableElement, WriteNpyExt};
use serde_json::json;
use std::path::PathBuf;
use std::process::ExitCode;

/// Apply a stencil to an array
///
/// float32 and float64 stay as they are; any other type becomes float64.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lanegrid stencil jacobi f.npy --rhs rhs.npy --sweeps 500 --out relaxed.npy
  lanegrid stencil star b.npy --out a.npy")]
pub struct Arguments {
    #[command(subcommand)]
    stencil: Stencil,
}

#[derive(clap::Subcommand)]
enum Stencil {
    /// Relax ∇²f = rhs on [ny][nx] points, with the border fixed
    #[command(
        allow_negative_numbers = true,
        after_help = "Example:\n  lanegrid stencil jacobi f.npy --rhs rhs.npy --sweeps 500 --out relaxed.npy"
    )]
    Jacobi {
        #[command(flatten)]
        files: Files,
        /// The right-hand side, of the same shape
        #[arg(long, value_name = "RHS.npy")]
        rhs: PathBuf,
        /// Number of sweeps
        #[arg(long, value_name = "N")]
        sweeps: u32,
        /// Spacing along the last index
        #[arg(long, default_value = "1", value_parser = positive)]
        dx: f64,
        /// Spacing between rows
        #[arg(long, default_value = "1", value_parser = positive)]
        dy: f64,
    },
    /// Map [a+2][b+2][c+2] to [a][b][c] by the seven-term forward star
    #[command(after_help = "Example:\n  lanegrid stencil star b.npy --out a.npy")]
    Star(Files),
}

#[derive(clap::Args)]
struct Files {
    /// The array to apply the stencil to
    #[arg(value_name = "INPUT.npy")]
    input: PathBuf,
    /// Where to write the result
    #[arg(long, value_name = "OUT.npy")]
    out: PathBuf,
    #[command(flatten)]
    common: Common,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let (Stencil::Jacobi { files, .. } | Stencil::Star(files)) = &arguments.stencil;
    let kept = match &arguments.stencil {
        // Sweeps may replace the array that they relax.
        Stencil::Jacobi { rhs, .. } => rhs,
        Stencil::Star(_) => &files.input,
    };
    let out = OutputFile::check_beside(&files.out, &[Some(kept)])?;
    let input = StoredArray::open(&files.input)?;
    // A core takes about a nanosecond for each cell and sweep.
    let sweeps = if let Stencil::Jacobi { sweeps, .. } = arguments.stencil { sweeps } else { 1 };
    let core_seconds = 1e-9 * input.shape.iter().product::<usize>() as f64 * f64::from(sweeps);
    let device = files.common.open_device_for(&Ranks::single(), core_seconds)?;
    let apply = if input.dtype.is_f32() { apply::<f32> } else { apply::<f64> };
    let (shape, milliseconds) = apply(&arguments.stencil, &input, &out, &device)?;
    let kind = device.kind();
    if files.common.json {
        output::print_json(
            &json!({ "device": kind.to_string(), "shape": shape, "compute_ms": milliseconds }),
        )?;
    } else {
        output::print(|out| writeln!(out, "{shape:?} in {milliseconds:.3} ms on {kind}"))?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Writes the result, and returns its shape and the milliseconds from host to host.
fn apply<T: Float + Target + WritableElement>(
    stencil: &Stencil,
    stored: &StoredArray,
    out: &OutputFile,
    device: &Device,
) -> Result<(Vec<usize>, f64)> {
    let (name, size) = (|| stored.label().to_owned(), memory::bytes::<T>(&stored.shape));
    let progress = progress::show("reading");
    let (result, time) = match *stencil {
        Stencil::Jacobi { ref rhs, sweeps, dx, dy, .. } => {
            let rhs = StoredArray::open(rhs)?;
            let (label, shape) = (rhs.label(), &stored.shape[..]);
            ensure!(
                rhs.shape == shape,
                "{label} has shape {:?}, but {} has {shape:?}",
                rhs.shape,
                stored.label()
            );
            memory::expect_room([size; 3]).with_context(name)?;
            let (input, rhs) = (stored.read::<T>()?, rhs.read::<T>()?);
            let mut relaxed = zeros(shape, false)?;
            progress.set_message("sweeping");
            let time = timed(device, || {
                Jacobi::new(sweeps).spacing(dx, dy).run(device, &input, &rhs, &mut relaxed)
            });
            (relaxed, time)
        }
        Stencil::Star(_) => {
            let shape = Star::output_shape(&stored.shape);
            memory::expect_room([size, memory::bytes::<T>(&shape)]).with_context(name)?;
            let input = stored.read::<T>()?;
            let mut a = zeros(&shape, !input.is_standard_layout())?;
            let time = timed(device, || Star::new().run(device, &input, &mut a));
            (a, time)
        }
    };
    let ((), time) = time.with_context(name)?;
    progress.set_message("writing");
    out.write(|file| Ok(result.write_npy(file)?))?;
    Ok((result.shape().into(), time.as_secs_f64() * 1e3))
}
