//! `ptx`: compiles the kernels as the host's build step does, and checks what comes out.

mod assembler;
#[path = "../../../host/build/ptx.rs"]
mod compiler;
mod text;

use crate::tools;
use crate::workspace::Workspace;
use anyhow::{Result, ensure};
use assembler::Usage;
use lanegrid_kernels::entry::{self, EntryPoint};
use std::collections::BTreeMap;
use std::path::PathBuf;

/// Ampere, the oldest that the PTX targets, and Hopper.
pub const ARCHITECTURES: [&str; 2] = ["sm_80", "sm_90"];

/// The workspace's lints, which a bare `clippy-driver` does not read.
const LINTS: [&str; 4] = [
    "-Dwarnings",
    "-Dmissing_docs",
    "-Dunsafe_op_in_unsafe_fn",
    "-Dclippy::undocumented_unsafe_blocks",
];

pub fn write_and_check(workspace: &Workspace) -> Result<()> {
    let (kernels, out) = prepare(workspace)?;
    let ptxas = tools::ptxas(workspace)?;
    let path = compiler::compile(&kernels, &out)?;
    let declared: Vec<EntryPoint> = entry::all().collect();

    let (ptx, newer) = (workspace.shell.read_file(&path)?, out.join("kernels_sm_90.ptx"));
    let mut faults = text::faults(&ptx, &declared);
    let edited = entry::FOR_SM_90.iter().fold(ptx, |ptx, (old, new)| ptx.replace(old, new));
    workspace.shell.write_file(&newer, edited)?;
    let mut columns = Vec::new();
    for (architecture, path) in ARCHITECTURES.into_iter().zip([&path, &newer]) {
        let usage = assembler::assemble(&workspace.shell, &ptxas, path, architecture)?;
        faults.extend(assembler::faults(&usage, &declared, architecture));
        columns.push(usage);
    }
    print_table(&declared, &columns);
    ensure!(faults.is_empty(), "{} fails its check:\n  {}", path.display(), faults.join("\n  "));
    println!("{}: {} kernels pass.", path.display(), declared.len());
    Ok(())
}

/// Runs clippy on the kernel crate as the GPU sees it.
pub fn lint(workspace: &Workspace) -> Result<()> {
    let (kernels, out) = prepare(workspace)?;
    eprintln!("$ clippy-driver on {}, for the GPU", kernels.display());
    let mut clippy = compiler::kernel_command("clippy-driver".into(), &kernels, &out)?;
    let status = clippy.args(LINTS).args(["--emit=metadata", "--out-dir"]).arg(&out).status()?;
    ensure!(status.success(), "clippy rejects the GPU build of the kernels");
    Ok(())
}

/// The kernel crate's folder and the folder for its output, once the compiler has what it needs.
fn prepare(workspace: &Workspace) -> Result<(PathBuf, PathBuf)> {
    tools::add_components(workspace, &[tools::RUST_SRC])?;
    let out = workspace.shell.create_dir(workspace.target.join("ptx"))?;
    Ok((workspace.root.join("kernels-gpu"), out))
}

fn print_table(declared: &[EntryPoint], columns: &[BTreeMap<String, Usage>]) {
    let width = declared.iter().map(|entry| entry.name.len()).fold("kernel".len(), usize::max);
    let headings = ARCHITECTURES.map(|name| format!("  registers {name}")).concat();
    println!("{:width$}  barriers{headings}", "kernel");
    for EntryPoint { name, barriers, .. } in declared {
        print!("{name:width$}  {barriers:8}");
        for column in columns {
            match column.get(*name) {
                Some(usage) => print!("{:17}", usage.registers),
                None => print!("{:>17}", "-"),
            }
        }
        println!();
    }
}
