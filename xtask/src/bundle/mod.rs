//! `bundle`: one folder with everything that runs on a GPU, for a machine without Rust.

use crate::tools;
use crate::workspace::Workspace;
use anyhow::{Result, ensure};
use cargo_metadata::Artifact;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use xshell::cmd;

const SCRIPT: &str = include_str!("run.sh");

const BUILD: &str =
    "--release -p lanegrid -p lanegrid-tests --features cuda --bins --tests --examples --benches";

pub fn gather(workspace: &Workspace) -> Result<()> {
    tools::prepare_cuda_build(workspace)?;
    let programs = workspace.build_programs(&BUILD.split(' ').collect::<Vec<_>>())?;

    let (shell, bundle) = (&workspace.shell, workspace.root.join("bundle"));
    shell.remove_path(&bundle)?;
    for (artifact, program) in programs {
        let (folder, name) = place(&artifact);
        let stripped = shell.create_dir(bundle.join(folder))?.join(name);
        cmd!(shell, "strip -o {stripped} {program}").quiet().run()?;
    }
    ensure!(bundle.join("bin/lanegrid").exists(), "the build made no `lanegrid` command");

    let data = data_folder(workspace);
    if data.is_dir() {
        copy_folder(&data, &bundle.join("data"))?;
    } else {
        eprintln!("{} is absent, so the bundle skips the tests on real data.", data.display());
    }
    let script = bundle.join("run");
    shell.write_file(&script, SCRIPT)?;
    fs::set_permissions(&script, Permissions::from_mode(0o755))?;

    cmd!(shell, "du -sh bundle").quiet().run()?;
    println!("Copy it to a GPU machine, and there: bundle/run test | sanitize | bench");
    Ok(())
}

/// A program's folder in the bundle, and its name there.
fn place(artifact: &Artifact) -> (&'static str, String) {
    let (target, name) = (&artifact.target, &artifact.target.name);
    match artifact.profile.test {
        _ if target.is_bench() => ("benches", name.clone()),
        _ if target.is_example() => ("examples", name.clone()),
        false => ("bin", name.clone()),
        // A library, a command and an integration test may share a name.
        true => ("tests", format!("{name}-{}", target.kind[0])),
    }
}

/// The folder that `lanegrid_tests::data_file` reads.
fn data_folder(workspace: &Workspace) -> PathBuf {
    let beside = || workspace.root.join("../shared/data");
    std::env::var_os("LANEGRID_DATA").map_or_else(beside, PathBuf::from)
}

/// Copies contents, not links or permissions, so that the next bundle can replace the copy.
fn copy_folder(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (source, copy) = (entry.path(), to.join(entry.file_name()));
        if source.is_dir() {
            copy_folder(&source, &copy)?;
        } else {
            fs::write(copy, fs::read(source)?)?;
        }
    }
    Ok(())
}
