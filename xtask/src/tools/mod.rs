//! Finds the tools that the tasks need, and fetches or generates those that are missing.
//!
//! Nothing needs root. Toolchain components go where rustup keeps them, the rest under `target/`.

mod libcuda;
mod mpi;
mod ptxas;

pub use libcuda::DRIVER_LIBRARY;
pub use mpi::{MPI_FEATURE, MPIRUN_OPTIONS, has_mpi};
pub use ptxas::ptxas;

use crate::workspace::Workspace;
use anyhow::{Context, Result};
use std::path::PathBuf;
use xshell::cmd;

/// Makes `--features cuda` build in the workspace's shell, with or without CUDA installed.
pub fn prepare_cuda_build(workspace: &Workspace) -> Result<()> {
    add_components(workspace, &[RUST_SRC])?;
    libcuda::provide(workspace)
}

/// The folders in which a CUDA toolkit may be installed.
fn toolkits() -> impl Iterator<Item = PathBuf> {
    let named = ["CUDA_PATH", "CUDA_HOME", "CUDA_ROOT"].into_iter().filter_map(std::env::var_os);
    named.map(PathBuf::from).chain(["/usr/local/cuda", "/opt/cuda"].map(PathBuf::from))
}

/// A part of the Rust toolchain.
#[derive(Clone, Copy)]
pub struct Component {
    /// Its name for rustup.
    name: &'static str,
    /// A path in the sysroot that shows it is there, also in a toolchain that is not rustup's.
    witness: &'static str,
}

pub const CLIPPY: Component = Component { name: "clippy", witness: "bin/clippy-driver" };
pub const RUSTFMT: Component = Component { name: "rustfmt", witness: "bin/rustfmt" };
pub const RUST_SRC: Component =
    Component { name: "rust-src", witness: "lib/rustlib/src/rust/library" };

/// Has rustup add those of `components` that the toolchain lacks.
pub fn add_components(workspace: &Workspace, components: &[Component]) -> Result<()> {
    let sysroot = PathBuf::from(cmd!(workspace.shell, "rustc --print sysroot").read()?);
    for &Component { name, witness } in components {
        if !sysroot.join(witness).exists() {
            cmd!(workspace.shell, "rustup component add {name}").run().with_context(|| {
                format!("the toolchain lacks {name}, and rustup could not add it")
            })?;
        }
    }
    Ok(())
}
