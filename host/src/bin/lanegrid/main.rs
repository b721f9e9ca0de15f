//! The `lanegrid` command.

mod demo;
mod devices;
#[cfg(all(feature = "cuda", target_os = "linux", target_arch = "x86_64"))]
mod driver;
mod keff;
mod numpy;
mod options;
mod output;
mod progress;
mod report;
mod solve;
mod sparse;
mod stencil;

use clap::Parser;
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
  lanegrid stencil jacobi f.npy --rhs rhs.npy --sweeps 500 --out relaxed.npy
  lanegrid stencil star b.npy --out a.npy
  lanegrid sparse spmv a.mtx --x x.npy --out y.npy
  lanegrid sparse owners a.mtx --out rows.npy
  lanegrid demo
  lanegrid devices

Exit status: 0 for success, 1 if a lane did not converge, 2 for bad input or usage."
)]
enum Command {
    Solve(solve::Arguments),
    Keff(keff::Arguments),
    Stencil(stencil::Arguments),
    Sparse(sparse::Arguments),
    Demo(demo::Arguments),
    Devices(devices::Arguments),
}

fn main() -> ExitCode {
    #[cfg(all(feature = "cuda", target_os = "linux", target_arch = "x86_64"))]
    driver::load();
    let outcome = match Command::parse() {
        Command::Solve(arguments) => solve::run(&arguments),
        Command::Keff(arguments) => keff::run(&arguments),
        Command::Stencil(arguments) => stencil::run(&arguments),
        Command::Sparse(arguments) => sparse::run(&arguments),
        Command::Demo(arguments) => demo::run(&arguments),
        Command::Devices(arguments) => devices::run(&arguments),
    };
    outcome.unwrap_or_else(|error| {
        _ = writeln!(std::io::stderr(), "error: {error:#}");
        ExitCode::from(2)
    })
}
