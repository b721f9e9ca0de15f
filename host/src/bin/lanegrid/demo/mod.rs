//! `lanegrid demo`.

mod media;
mod picture;

use crate::options::Common;
use crate::output::{self, OutputFile};
use crate::progress;
use crate::report::{Lane, Report};
use crate::solve::timed;
use anyhow::Result;
use lanegrid::DeviceArray;
use lanegrid::poisson::{Conductivity, Side, Solver};
use media::MEDIA;
use ndarray::Axis;
use std::path::PathBuf;
use std::process::ExitCode;

/// Solve a generated batch of masked problems and draw it
///
/// Each lane is a different medium between a potential of 1 on its left and 0 on its right.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  lanegrid demo --out flow.png")]
pub struct Arguments {
    /// Where to write the picture
    #[arg(long, value_name = "PICTURE.png", default_value = "demo.png")]
    out: PathBuf,
    #[command(flatten)]
    common: Common,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let out = OutputFile::check(&arguments.out)?;
    let device = arguments.common.open_device()?;

    let progress = progress::show("solving");
    let fields = MEDIA.map(|(_, generate)| generate());
    let k = ndarray::stack(Axis(0), &fields.each_ref().map(|field| field.view()))?;
    let coefficients = Conductivity::new(&k).assemble(&[Side::West, Side::East])?;
    let uploaded = coefficients.upload(&device)?;
    let b = DeviceArray::upload(&device, &coefficients.wall_source(Side::West)?)?;
    let mut x = DeviceArray::<f64>::zeros(&device, k.shape())?;
    let (mut solver, setup_time) =
        timed(&device, || Solver::builder(&uploaded.operator()).build(&device))?;
    let (solved, solve_time) = timed(&device, || solver.solve(&b, &mut x))?;

    let potential = x.download()?.into_dimensionality()?;
    out.write(|file| picture::write_png(file, k.view(), potential.view()))?;
    drop(progress);

    let lanes = solved.lanes().iter().zip(MEDIA).map(|(solved, (name, _))| {
        let mut lane = Lane::from(solved);
        lane.name = Some(name);
        lane
    });
    let status = Report::new(&device, setup_time, solve_time, lanes.collect())
        .print(arguments.common.json)?;
    if !arguments.common.json {
        output::print(|out| writeln!(out, "wrote {}", arguments.out.display()))?;
    }
    Ok(status)
}
