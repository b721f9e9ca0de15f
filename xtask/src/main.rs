//! `cargo xtask`: sets up what a machine lacks, then checks, runs or packs lanegrid.

mod bundle;
mod gpu;
mod install;
mod ptx;
mod run;
mod test;
mod tools;
mod valgrind;
mod workspace;

use clap::{Args, Parser};
use std::ffi::OsString;
use std::process::ExitCode;
use workspace::Workspace;

/// Builds, checks and packs lanegrid. The tasks fetch what they lack, unless that needs root.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run `lanegrid demo`, on the GPU if there is one
    #[command(disable_help_flag = true)]
    Demo(Forwarded),
    /// Run formatting, clippy, rustdoc, all tests, the examples and the PTX check
    Test {
        /// Fail where MPI is missing, instead of skipping its tests
        #[arg(long)]
        require_mpi: bool,
    },
    /// Run the tests on the CPU executor under Valgrind's memcheck
    Valgrind {
        /// Take only a few tests of each kernel family and of the command
        #[arg(long)]
        quick: bool,
    },
    /// Install the last commit with cargo, and build a new crate on the packages
    Install,
    /// Write the kernels' PTX to target/ptx/kernels.ptx and check it
    Ptx,
    /// Run the benchmarks, on the GPU if there is one
    #[command(disable_help_flag = true)]
    Bench(Forwarded),
    /// Gather the command, tests and benchmarks in ./bundle, for a GPU machine without Rust
    Bundle,
}

#[derive(Args)]
struct Forwarded {
    /// Passed on to the program
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

fn main() -> ExitCode {
    let task = Task::parse();
    let result = Workspace::open().and_then(|workspace| match task {
        Task::Demo(Forwarded { arguments }) => run::demo(&workspace, &arguments),
        Task::Test { require_mpi } => test::everything(&workspace, require_mpi),
        Task::Valgrind { quick } => valgrind::check(&workspace, quick),
        Task::Install => install::check(&workspace),
        Task::Ptx => ptx::write_and_check(&workspace),
        Task::Bench(Forwarded { arguments }) => run::bench(&workspace, &arguments),
        Task::Bundle => bundle::gather(&workspace),
    });
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
