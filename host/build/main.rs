//! With the `cuda` feature, compiles the kernel crate to `modules.ptx` in `OUT_DIR`.

mod modules;
mod ptx;

use std::path::PathBuf;

fn main() {
    println!("cargo::rerun-if-changed=build");
    if std::env::var_os("CARGO_FEATURE_CUDA").is_none() {
        return;
    }
    let path = |name| PathBuf::from(std::env::var_os(name).expect("cargo sets it"));
    let kernels = path("DEP_LANEGRID_KERNELS_ROOT");
    println!("cargo::rerun-if-changed={}", kernels.join("src").display());
    if let Err(error) = ptx::compile(&kernels, &path("OUT_DIR")).and_then(modules::write_beside) {
        for line in error.to_string().lines() {
            println!("cargo::error={line}");
        }
    }
}
