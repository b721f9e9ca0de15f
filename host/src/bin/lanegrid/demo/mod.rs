//! `lanegrid demo`.

mod media;

use crate::options::Common;
use crate::output::{self, OutputFile};
use crate::picture::{self, Panel};
use crate::progress;
use crate::report::{Lane, Report};
use crate::timing::timed;
use anyhow::Result;
use lanegrid::DeviceArray;
use lanegrid::poisson::{Boundary, Equation, Medium, Model, Side};
use lanegrid::ranks::Ranks;
use media::MEDIA;
use ndarray::{Axis, Ix3};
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
    let uploaded = DeviceArray::upload(&device, &k)?;
    let equation = Equation::new(Medium::new(fields[0].shape()).conductivity(&uploaded))
        .side(Side::West, Boundary::value(1.0))
        .side(Side::East, Boundary::value(0.0));
    let mut u = DeviceArray::<f64>::zeros(&device, k.shape())?;
    let (mut model, setup_time) = timed(&device, || Model::builder(&equation).build(&device))?;
    let (solved, solve_time) = timed(&device, || model.solve(0.0, &mut u))?;

    let mut potentials = u.download()?.into_dimensionality::<Ix3>()?;
    potentials.zip_mut_with(&k, |u, &k| *u = if k > 0.0 { *u } else { picture::SOLID });
    let panels: Vec<_> = potentials.outer_iter().map(Panel::potential).collect();
    out.write(|file| Ok(picture::write_png(file, &panels, 3)?))?;
    drop(progress);

    let lanes = solved.lanes().iter().zip(MEDIA).map(|(solved, (name, _))| {
        let mut lane = Lane::from(solved);
        lane.name = Some(name);
        lane
    });
    let status = Report::new(&device, setup_time, solve_time, lanes.collect())
        .print(&Ranks::single(), arguments.common.json)?;
    if !arguments.common.json {
        output::print(|out| writeln!(out, "wrote {}", arguments.out.display()))?;
    }
    Ok(status)
}
