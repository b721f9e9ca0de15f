//! `lanegrid bench`.

mod floor;
mod others;
mod solves;

use crate::options::Common;
use crate::{output, progress, timing};
use anyhow::{Context, Result, ensure};
use lanegrid::{Device, DeviceArray, DeviceKind};
use ndarray::ArrayD;
use serde::Serialize;
use std::process::ExitCode;

/// Timings of which the median counts.
const REPEATS: usize = 3;

/// Time every feature on this machine
///
/// Inputs are generated, and lie in device memory. Where the bytes that a job must move set a
/// floor, the table says what share of that speed it reaches.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  lanegrid bench\n  lanegrid bench solve star --json")]
pub struct Arguments {
    /// Only the cases whose names contain one of these
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    #[command(flatten)]
    common: Common,
}

type Case = (&'static str, fn(&Bench) -> Result<Timing>);

/// The device under test.
struct Bench {
    device: Device,
    /// 4 on a GPU and 1 on the CPU: about how much longer each side of an input is.
    scale: usize,
}

struct Timing {
    size: String,
    seconds: f64,
    /// What the job must read and write, where that sets its floor.
    bytes: Option<usize>,
}

#[derive(Serialize)]
struct Row {
    name: &'static str,
    size: String,
    ms: f64,
    floor_ms: Option<f64>,
}

impl Bench {
    fn seconds(&self, call: impl FnMut() -> lanegrid::Result<()>) -> Result<f64> {
        Ok(timing::median_seconds(&self.device, REPEATS, call)?)
    }

    /// Values from −1 to 1.
    fn noise<T: lanegrid::Float>(&self, shape: &[usize]) -> Result<DeviceArray<T>> {
        let mut rng = fastrand::Rng::with_seed(0);
        let values = ArrayD::from_shape_simple_fn(shape, || T::from(2.0 * rng.f32() - 1.0));
        Ok(DeviceArray::upload(&self.device, &values)?)
    }
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let all = || solves::CASES.into_iter().chain(others::CASES);
    for name in &arguments.names {
        let names: Vec<_> = all().map(|(name, _)| name).collect();
        ensure!(
            names.iter().any(|known| known.contains(name)),
            "no case is named {name:?}; there are {names:?}"
        );
    }
    let is_wanted = |(name, _): &Case| {
        arguments.names.is_empty() || arguments.names.iter().any(|part| name.contains(part))
    };
    let device = arguments.common.open_device()?;
    let bench = Bench { scale: if device.kind() == DeviceKind::Cuda { 4 } else { 1 }, device };

    let progress = progress::show("copy");
    let (bandwidth, mut rows) = (timing::copy_bandwidth(&bench.device, REPEATS)?, Vec::new());
    for (name, case) in all().filter(is_wanted) {
        progress.set_message(name);
        let Timing { size, seconds, bytes } = case(&bench).context(name)?;
        rows.push(Row {
            name,
            size,
            ms: seconds * 1e3,
            floor_ms: bytes.map(|bytes| bytes as f64 / bandwidth * 1e3),
        });
    }
    drop(progress);

    let (device, hardware, copy) =
        (bench.device.kind().to_string(), bench.device.description(), bandwidth / 1e9);
    if arguments.common.json {
        output::print_json(
            &serde_json::json!({ "device": device, "hardware": hardware, "copy_gb_per_s": copy, "cases": rows }),
        )?;
    } else {
        output::print(|out| {
            writeln!(
                out,
                "{hardware}, copying {copy:.1} GB/s\n\n{:<20}{:<32}{:>10}{:>10}{:>7}",
                "case", "size", "ms", "floor", "share"
            )?;
            rows.iter().try_for_each(|Row { name, size, ms, floor_ms }| {
                let floor =
                    floor_ms.map(|floor| format!("{floor:>10.3}{:>6.0}%", 100.0 * floor / ms));
                writeln!(out, "{name:<20}{size:<32}{ms:>10.3}{}", floor.unwrap_or_default())
            })
        })?;
    }
    Ok(ExitCode::SUCCESS)
}
