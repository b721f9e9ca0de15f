//! `lanegrid devices`.

use crate::output;
use anyhow::Result;
use lanegrid::Device;
use serde_json::json;
use std::process::ExitCode;

/// List the CPU and each GPU, or why there is none
#[derive(clap::Args)]
#[command(after_help = "Example:\n  lanegrid devices --json")]
pub struct Arguments {
    /// Print the list as one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let cpu = Device::cpu().description();
    let (gpus, no_gpu) = match Device::list_gpus() {
        Ok(gpus) => (gpus, None),
        Err(error) => (Vec::new(), Some(error.to_string())),
    };
    if arguments.json {
        output::print_json(&json!({ "cpu": cpu, "gpus": gpus, "no_gpu": no_gpu }))?;
    } else {
        output::print(|out| {
            writeln!(out, "cpu     {cpu}")?;
            for (ordinal, gpu) in gpus.iter().enumerate() {
                writeln!(out, "cuda {ordinal}  {gpu}")?;
            }
            no_gpu.iter().try_for_each(|reason| writeln!(out, "cuda    {reason}"))
        })?;
    }
    Ok(ExitCode::SUCCESS)
}
