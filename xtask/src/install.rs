//! `install`: proves that lanegrid works outside the checkout, by each way of getting it.

use crate::workspace::Workspace;
use crate::{gpu, tools};
use anyhow::{Context, Result, ensure};
use std::path::Path;
use xshell::cmd;

/// The crates of the `cli` feature, less `encoding_rs`, which the library's reader needs too.
const COMMAND_ONLY: &str = "alphanumeric-sort anyhow clap clap_complete colorous crc32fast \
    fastrand half indicatif libloading ndarray-npy png serde serde_json tempfile tiff zip";

/// Checks the last commit, since that is what `cargo install --git` sees.
pub fn check(workspace: &Workspace) -> Result<()> {
    tools::prepare_cuda_build(workspace)?;
    let (shell, has_gpu) = (&workspace.shell, !gpu::features(workspace)?.is_empty());
    let outside = shell.create_temp_dir()?;
    // The builds share their dependencies, with each other and with the next check.
    let _target = shell.push_env("CARGO_TARGET_DIR", workspace.target.join("install"));
    // Cargo would take what it built from an earlier commit for fresh.
    cmd!(shell, "cargo clean --release -p lanegrid -p lanegrid-kernels").run()?;

    let (url, root) = (format!("file://{}", workspace.root.display()), outside.path());
    for (features, device) in [("", "cpu"), ("cuda", if has_gpu { "cuda" } else { "cpu" })] {
        let _outside = shell.push_dir(root);
        cmd!(shell, "cargo install --locked --force --git {url} lanegrid --features={features} --root {root}").run()?;
        let report = cmd!(shell, "{root}/bin/lanegrid demo --json").read()?;
        ensure!(
            report.contains(&format!(r#""device":"{device}""#)),
            "the demo did not use the {device}: {report}"
        );
    }
    if !has_gpu {
        eprintln!("SKIPPED: the installed command on a GPU. It started, and computed on the CPU.");
    }
    depend_on_packages(workspace, &root.join("user"))?;
    eprintln!("Every way of installing works.");
    Ok(())
}

/// Runs the README's first example as the `main` of a new crate.
fn depend_on_packages(workspace: &Workspace, folder: &Path) -> Result<()> {
    let (shell, version) = (&workspace.shell, env!("CARGO_PKG_VERSION"));
    cmd!(shell, "cargo package --allow-dirty --no-verify -p lanegrid-kernels -p lanegrid").run()?;
    let readme = shell.read_file("README.md")?;
    let example = readme.split("```rust\n").nth(1).and_then(|rest| rest.split("```").next());
    shell.write_file(folder.join("src/main.rs"), example.context("the README has no example")?)?;

    let _outside = shell.push_dir(folder);
    for package in ["lanegrid-kernels", "lanegrid"] {
        let archive = workspace.target.join(format!("install/package/{package}-{version}.crate"));
        cmd!(shell, "tar -xzmf {archive} -C ..").run()?;
    }
    let manifest = format!(
        r#"package = {{ name = "user", edition = "2024" }}
        dependencies.lanegrid = {{ path = "../lanegrid-{version}", default-features = false }}
        patch.crates-io.lanegrid-kernels.path = "../lanegrid-kernels-{version}""#
    );
    shell.write_file("Cargo.toml", manifest)?;
    cmd!(shell, "cargo run --release").run()?;
    let tree = cmd!(shell, "cargo tree --prefix none").read()?;
    let mut built = tree.lines().filter_map(|line| line.split(' ').next());
    let stray = built.find(|&name| COMMAND_ONLY.split(' ').any(|only| only == name));
    ensure!(stray.is_none(), "the library alone builds {}", stray.unwrap_or_default());
    Ok(())
}
