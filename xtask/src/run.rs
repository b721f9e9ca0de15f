//! `demo` and `bench`: release builds for the best device at hand.

use crate::gpu;
use crate::workspace::Workspace;
use anyhow::Result;
use std::ffi::OsString;
use xshell::cmd;

pub fn demo(workspace: &Workspace, arguments: &[OsString]) -> Result<()> {
    let features = gpu::features(workspace)?;
    let run = cmd!(workspace.shell, "cargo run --release -p lanegrid --bin lanegrid {features...}");
    // Paths among the arguments are relative to the caller's folder.
    let _caller = workspace.shell.push_dir(std::env::current_dir()?);
    Ok(run.args(["--", "demo"]).args(arguments).quiet().run()?)
}

pub fn bench(workspace: &Workspace, arguments: &[OsString]) -> Result<()> {
    let features = gpu::features(workspace)?;
    // Without `--bench *`, the library's test harness would get the arguments too.
    let bench = cmd!(workspace.shell, "cargo bench -p lanegrid-tests --bench * {features...}");
    Ok(bench.arg("--").args(arguments).quiet().run()?)
}
