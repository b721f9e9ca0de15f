//! `valgrind`: the tests under memcheck, on the CPU executor, whose kernels check no bounds.

mod suites;

use crate::tools;
use crate::workspace::Workspace;
use anyhow::{Context, Result, ensure};
use std::path::Path;
use suites::{SUITES, Suite};
use xshell::{Shell, cmd};

const MEMCHECK: [&str; 7] = [
    "--quiet",
    // The command's tests start it as a child.
    "--trace-children=yes",
    // By default a vector load may end past its allocation, and a stray access soon finds another.
    "--partial-loads-ok=no",
    "--redzone-size=256",
    "--leak-check=full",
    "--show-leak-kinds=definite",
    // Threads run one at a time, and an idle one must not spin for ever.
    "--fair-sched=yes",
];

/// Runs every suite, also after one has failed, and names those that did.
pub fn check(workspace: &Workspace, is_quick: bool) -> Result<()> {
    let shell = &workspace.shell;
    cmd!(shell, "valgrind --version").run().context("install Valgrind (on Debian: valgrind)")?;
    // These are the programs of `cargo xtask test` on a machine without a GPU.
    let mpi = if tools::has_mpi(workspace) { tools::MPI_FEATURE } else { &[] };
    let programs = workspace.build_programs(&[&["--workspace", "--tests"], mpi].concat())?;

    let cases = if is_quick { "4" } else { "8" };
    for (name, count) in [("PROPTEST_CASES", cases), ("LANEGRID_FUZZ_ROUNDS", "10")] {
        shell.set_var(name, shell.var_os(name).unwrap_or_else(|| count.into()));
    }
    shell.set_var("LANEGRID_CPU_ONLY", "1");
    let mut failed = Vec::new();
    for (artifact, program) in programs.iter().filter(|(artifact, _)| artifact.target.is_test()) {
        let name = &artifact.target.name;
        let suite = SUITES.iter().find(|suite| suite.name == name);
        let result = (suite.context("it is missing from `SUITES`"))
            .and_then(|suite| filters(shell, program, suite, is_quick))
            .and_then(|filters| memcheck(shell, program, &filters));
        if let Err(error) = result {
            eprintln!("error: {name}: {error:#}");
            failed.push(name.as_str());
        }
    }
    ensure!(failed.is_empty(), "these suites failed under memcheck: {}", failed.join(", "));
    eprintln!("Memcheck found nothing.");
    Ok(())
}

/// The arguments that choose a suite's tests. A name that matches none is an error.
fn filters(
    shell: &Shell,
    program: &Path,
    suite: &Suite,
    is_quick: bool,
) -> Result<Vec<&'static str>> {
    let tests = cmd!(shell, "{program} --list").read()?;
    for name in suite.quick.iter().chain(suite.left_out) {
        ensure!(tests.contains(name), "no test's name contains `{name}`");
    }
    let skips = suite.left_out.iter().flat_map(|&name| ["--skip", name]);
    Ok(if is_quick { suite.quick.to_vec() } else { skips.collect() })
}

/// Fails if the program does, or if memcheck reports on it or on any process that it starts.
fn memcheck(shell: &Shell, program: &Path, arguments: &[&str]) -> Result<()> {
    // An exit status would not do: a test may expect any of a child.
    let logs = shell.create_temp_dir()?;
    let log = logs.path().join("%p");
    let run = cmd!(shell, "valgrind {MEMCHECK...} --log-file={log} {program} {arguments...}").run();
    let logs = shell.read_dir(logs.path())?.into_iter().map(|log| shell.read_file(log));
    let report = logs.collect::<Result<String, _>>()?;
    ensure!(report.is_empty(), "memcheck reports:\n{report}");
    Ok(run?)
}
