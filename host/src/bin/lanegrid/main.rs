//! The `lanegrid` command.

mod bench;
mod demo;
mod devices;
#[cfg(all(feature = "cuda", target_os = "linux", target_arch = "x86_64"))]
mod driver;
mod images;
mod job;
mod keff;
mod memory;
mod numpy;
mod options;
mod output;
mod picture;
mod progress;
mod report;
mod search;
mod solve;
mod sparse;
mod stencil;
mod timing;

use clap::{CommandFactory, Parser};
use lanegrid::ranks::Ranks;
use std::io::Write;
use std::process::ExitCode;

/// Solves batches of masked, variable-coefficient Poisson problems on the GPU or the CPU.
#[derive(Parser)]
#[command(
    name = "lanegrid",
    version,
    after_help = "\
Examples:
  lanegrid solve problem.npz --out x.npy
  lanegrid keff permeability.npy --axis y
  lanegrid keff slices/ --volume --axis z --png flow.png
  lanegrid stencil jacobi f.npy --rhs rhs.npy --sweeps 500 --out relaxed.npy
  lanegrid stencil star b.npy --out a.npy
  lanegrid search --seed 12345 --top 10 --radius 2000
  lanegrid sparse spmv a.mtx --x x.npy --out y.npy
  lanegrid sparse owners a.mtx --out rows.npy
  lanegrid demo
  lanegrid bench
  lanegrid devices
  lanegrid completions bash

Exit status: 0 for success, 1 if a lane did not converge, 2 for bad input or usage."
)]
enum Command {
    Solve(solve::Arguments),
    Keff(keff::Arguments),
    Stencil(stencil::Arguments),
    Search(search::Arguments),
    Sparse(sparse::Arguments),
    Demo(demo::Arguments),
    Bench(bench::Arguments),
    Devices(devices::Arguments),
    /// Print a script that completes lanegrid's arguments in a shell
    #[command(after_help = "Example:
  mkdir -p ~/.local/share/bash-completion/completions
  lanegrid completions bash > ~/.local/share/bash-completion/completions/lanegrid")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

fn main() -> ExitCode {
    #[cfg(all(feature = "cuda", target_os = "linux", target_arch = "x86_64"))]
    driver::load();
    job::run(|ranks| {
        let is_speaker = ranks.rank() == 0;
        let command = match Command::try_parse() {
            Ok(command) => command,
            Err(usage) => {
                _ = is_speaker.then(|| usage.print());
                return ExitCode::from(usage.exit_code() as u8);
            }
        };
        run(command, ranks).unwrap_or_else(|error| {
            _ = is_speaker.then(|| writeln!(std::io::stderr(), "error: {error:#}"));
            ExitCode::from(2)
        })
    })
}

fn run(command: Command, ranks: &Ranks) -> anyhow::Result<ExitCode> {
    match command {
        Command::Solve(arguments) => solve::run(&arguments, ranks),
        Command::Keff(arguments) => keff::run(&arguments, ranks),
        Command::Search(arguments) => search::run(&arguments, ranks),
        // The rest are not shared out.
        _ if ranks.rank() > 0 => Ok(ExitCode::SUCCESS),
        Command::Stencil(arguments) => stencil::run(&arguments),
        Command::Sparse(arguments) => sparse::run(&arguments),
        Command::Demo(arguments) => demo::run(&arguments),
        Command::Bench(arguments) => bench::run(&arguments),
        Command::Devices(arguments) => devices::run(&arguments),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "lanegrid", &mut script);
            output::print(|out| out.write_all(&script)).map(|()| ExitCode::SUCCESS)
        }
    }
}
