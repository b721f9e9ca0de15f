//! `test`: every check that a change must pass.

use crate::workspace::Workspace;
use crate::{gpu, ptx, tools};
use anyhow::{Result, ensure};
use xshell::cmd;

/// Each package and feature set that compiles different code.
const FEATURE_SETS: [&[&str]; 4] = [
    &["--workspace"],
    &["-p", "lanegrid", "--no-default-features"],
    &["-p", "lanegrid", "--features", "cuda"],
    &["-p", "lanegrid-tests", "--features", "cuda,faer"],
];

const MPI_SET: &[&str] = &["-p", "lanegrid", "--features", "mpi"];

/// Runs all checks, also after one has failed, and names those that did.
pub fn everything(workspace: &Workspace, require_mpi: bool) -> Result<()> {
    tools::add_components(workspace, &[tools::CLIPPY, tools::RUSTFMT])?;
    tools::prepare_cuda_build(workspace)?;
    let (cuda, has_mpi) = (gpu::features(workspace)?, tools::has_mpi(workspace));
    ensure!(has_mpi || !require_mpi, "MPI is required");
    let mpi = if has_mpi { tools::MPI_FEATURE } else { &[] };
    let features = &[cuda, mpi].concat();
    let shell = &workspace.shell;

    let mut failed = Vec::new();
    let mut record = |name: &str, result: Result<()>| {
        if let Err(error) = result {
            eprintln!("error: {error:#}");
            failed.push(name.to_owned());
        }
    };
    let run = |command: xshell::Cmd<'_>| Ok(command.run()?);

    record("rustfmt", run(cmd!(shell, "cargo fmt --all --check")));
    for set in FEATURE_SETS.into_iter().chain(has_mpi.then_some(MPI_SET)) {
        let clippy = cmd!(shell, "cargo clippy {set...} --all-targets -- -D warnings");
        record(&format!("clippy {}", set.join(" ")), run(clippy));
    }
    record("clippy for the GPU target", ptx::lint(workspace));
    let doc = cmd!(shell, "cargo doc --workspace --no-deps").env("RUSTDOCFLAGS", "-D warnings");
    record("rustdoc", run(doc));
    record("tests", run(cmd!(shell, "cargo test --workspace --no-fail-fast {features...}")));
    record("examples", run_examples(workspace, features));
    if cuda.is_empty() {
        eprintln!("SKIPPED: running the example own_stream, which needs a GPU. Clippy checked it.");
        record("the CUDA build without a GPU", start_without_gpu(workspace));
    }
    record("the PTX check", ptx::write_and_check(workspace));

    ensure!(failed.is_empty(), "these checks failed:\n  {}", failed.join("\n  "));
    eprintln!("All checks passed.");
    Ok(())
}

fn run_examples(workspace: &Workspace, features: &[&str]) -> Result<()> {
    let arguments = [&["--workspace", "--examples"], features].concat();
    for (artifact, program) in workspace.build_programs(&arguments)? {
        if artifact.target.is_example() {
            // They write their pictures where they run.
            let _folder = workspace.shell.push_dir(program.parent().unwrap_or(&workspace.root));
            if artifact.target.required_features.iter().any(|feature| feature == "mpi") {
                let options = tools::MPIRUN_OPTIONS;
                cmd!(workspace.shell, "mpirun {options...} -n 3 {program}").run()?;
            } else {
                workspace.shell.cmd(&program).run()?;
            }
        }
    }
    Ok(())
}

/// The command that is built for GPUs must start here too, and say what is missing.
fn start_without_gpu(workspace: &Workspace) -> Result<()> {
    let run = cmd!(workspace.shell, "cargo run -p lanegrid --bin lanegrid --features cuda");
    let devices = run.arg("devices").read()?;
    println!("{devices}");
    ensure!(devices.contains("cuda"), "`lanegrid devices` says nothing of GPUs");
    Ok(())
}
