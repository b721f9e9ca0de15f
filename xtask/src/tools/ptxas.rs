//! NVIDIA's PTX assembler, which needs neither a driver nor a GPU.

use crate::ptx::ARCHITECTURES;
use crate::workspace::Workspace;
use anyhow::{Result, bail};
use std::path::{Path, PathBuf};
use xshell::cmd;

/// NVIDIA's own wheel, and where `ptxas` lies in it.
const WHEEL: &str = "nvidia-cuda-nvcc==13.0.88";
const IN_WHEEL: &str = "nvidia/cu13/bin/ptxas";
const CONDA_PACKAGE: &str = "cuda-nvcc-tools=13.0";

/// An installed `ptxas` if it is recent enough, and otherwise one fetched under `target/`.
pub fn ptxas(workspace: &Workspace) -> Result<PathBuf> {
    let shell = &workspace.shell;
    let (wheel, conda) = (workspace.tool_folder("nvcc-wheel"), workspace.tool_folder("nvcc-conda"));
    let fetchers = [
        (
            wheel.join(IN_WHEEL),
            cmd!(shell, "python3 -m pip install --quiet --upgrade --no-deps --only-binary=:all:")
                .env("PIP_ROOT_USER_ACTION", "ignore")
                .arg("--target")
                .args([wheel.as_os_str(), WHEEL.as_ref()]),
        ),
        (
            conda.join("bin/ptxas"),
            cmd!(
                shell,
                "micromamba create --quiet --yes -c conda-forge -p {conda} {CONDA_PACKAGE}"
            )
            .env("MAMBA_ROOT_PREFIX", workspace.tool_folder("mamba")),
        ),
    ];

    let on_path = PathBuf::from("ptxas");
    let installed = super::toolkits().map(|root| root.join("bin/ptxas"));
    let fetched = fetchers.iter().map(|(path, _)| path.clone());
    let mut candidates = [on_path].into_iter().chain(installed).chain(fetched);
    if let Some(found) = candidates.find(|path| is_usable(workspace, path)) {
        return Ok(found);
    }
    for (path, fetch) in fetchers {
        match fetch.run() {
            Ok(()) if is_usable(workspace, &path) => return Ok(path),
            Ok(()) => eprintln!("{} does not run on this machine", path.display()),
            Err(error) => eprintln!("{error}"),
        }
    }
    bail!(
        "the PTX check needs ptxas, and could not fetch it: install pip for python3, or \
         micromamba, or put the ptxas of CUDA 12 or later on PATH"
    )
}

fn is_usable(workspace: &Workspace, ptxas: &Path) -> bool {
    let help = cmd!(workspace.shell, "{ptxas} --help").ignore_stderr().read();
    help.is_ok_and(|help| ARCHITECTURES.iter().all(|name| help.contains(name)))
}
