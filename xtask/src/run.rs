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
    let build = [&["--release", "-p", "lanegrid-tests", "--bench", "*"], features].concat();
    let mut programs = workspace.build_programs(&build)?;
    programs.sort_by(|(_, a), (_, b)| a.cmp(b));
    // They read and write in the caller's folder, where `cargo bench` would use the package's.
    let _caller = workspace.shell.push_dir(std::env::current_dir()?);
    for (_, program) in programs {
        cmd!(workspace.shell, "{program} {arguments...}").quiet().run()?;
    }
    Ok(())
}
