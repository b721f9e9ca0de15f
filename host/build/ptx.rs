//! From the kernel crate to PTX, with rustc's own `nvptx64-nvidia-cuda` back end.
//!
//! `core` is compiled once, to metadata only, and whatever kernels use of it is inlined. So there
//! is no nested cargo, no download, no linker and no CUDA toolkit. `xtask` includes this file too.

use std::ffi::OsString;
use std::fs;
use std::io::{Error, Result};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

const TARGET: &str = "nvptx64-nvidia-cuda";

const TARGET_FLAGS: &[&str] = &[
    "--edition=2024",
    "--crate-type=rlib",
    "-Copt-level=3",
    "-Ctarget-cpu=sm_80",
    "-Zunstable-options",
    "-Cpanic=immediate-abort",
    // Jump threading copies a barrier into both arms of a branch.
    "-Zmir-enable-passes=-JumpThreading",
];

const KERNEL_FLAGS: &[&str] = &[
    "--emit=asm",
    "-Ccodegen-units=1",
    // An array stays in registers only if every call and every loop over it is flattened.
    "-Cllvm-args=-inline-threshold=100000",
    "-Cllvm-args=-unroll-threshold=20000",
];

/// Compiles the kernel crate at `kernels` to `kernels.ptx` in `out`, and returns that path.
pub fn compile(kernels: &Path, out: &Path) -> Result<PathBuf> {
    let path = out.join("kernels.ptx");
    run(kernel_command(rustc(), kernels, out)?.args(KERNEL_FLAGS).arg("-o").arg(&path))?;
    fs::write(&path, cap_registers(fs::read_to_string(&path)?)?)?;
    Ok(path)
}

/// A call of `compiler`, rustc or clippy-driver, on the kernel crate for the GPU target.
pub fn kernel_command(compiler: OsString, kernels: &Path, out: &Path) -> Result<Command> {
    let mut command = target_command(compiler, &sysroot(out)?);
    command.arg("--crate-name=lanegrid_kernels").arg(kernels.join("src/lib.rs"));
    Ok(command)
}

fn rustc() -> OsString {
    std::env::var_os("RUSTC").unwrap_or_else(|| "rustc".into())
}

fn target_command(compiler: OsString, sysroot: &Path) -> Command {
    let mut command = Command::new(compiler);
    command.env("RUSTC_BOOTSTRAP", "1").args(["--target", TARGET]).args(TARGET_FLAGS);
    command.arg("--sysroot").arg(sysroot);
    command
}

/// A sysroot under `out` that holds `core` for the GPU, built if this compiler has none yet.
fn sysroot(out: &Path) -> Result<PathBuf> {
    let version = run(Command::new(rustc()).arg("--version"))?;
    let root = out.join(version.replace(|c: char| !c.is_ascii_alphanumeric(), ""));
    let libraries = root.join("lib/rustlib").join(TARGET).join("lib");
    if libraries.join("libcompiler_builtins.rmeta").exists() {
        return Ok(root);
    }

    let toolchain = run(Command::new(rustc()).args(["--print", "sysroot"]))?;
    let core = Path::new(&toolchain).join("lib/rustlib/src/rust/library/core/src/lib.rs");
    if !core.exists() {
        return Err(Error::other(format!(
            "the GPU kernels are compiled with the source of `core`, but {} is missing: \
             run `rustup component add rust-src`",
            core.display()
        )));
    }
    // Every `no_std` crate depends on `compiler_builtins`; the kernels call nothing in it.
    let builtins = root.join("compiler_builtins.rs");
    fs::create_dir_all(&libraries)?;
    fs::write(&builtins, "#![feature(compiler_builtins)]\n#![compiler_builtins]\n#![no_std]\n")?;
    for (name, source) in [("core", core), ("compiler_builtins", builtins)] {
        run(target_command(rustc(), &root)
            .args(["--crate-name", name, "--emit=metadata", "-Zalways-encode-mir"])
            .args(["--cap-lints=allow", "--out-dir"])
            .args([&libraries, &source]))?;
    }
    Ok(root)
}

/// rustc emits no launch bounds, so the entry table's caps are written in as `.maxnreg`.
fn cap_registers(mut ptx: String) -> Result<String> {
    for entry in lanegrid_kernels::entry::all() {
        let Some(cap) = entry.registers else { continue };
        let body = find_entry(&ptx, entry.name, "{")?.end;
        ptx.insert_str(body, &format!(".maxnreg {cap}\n"));
    }
    Ok(ptx)
}

/// The text from the start of an entry point up to the first `end`.
pub fn find_entry(ptx: &str, name: &str, end: &str) -> Result<Range<usize>> {
    ptx.find(&format!(".visible .entry {name}("))
        .and_then(|start| Some(start..start + ptx[start..].find(end)?))
        .ok_or_else(|| Error::other(format!("the PTX has no entry point {name}")))
}

fn run(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    if !output.status.success() {
        let log = String::from_utf8_lossy(&output.stderr);
        return Err(Error::other(format!("{command:?} failed:\n{log}")));
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
