//! Cuts the PTX into a module for each kernel, so that the driver compiles only those in use.

use crate::ptx::find_entry;
use std::fs;
use std::io::{Error, Result};
use std::path::PathBuf;

/// Writes `modules.ptx`: the modules in the order of the entry table, with a zero byte after each.
pub fn write_beside(whole: PathBuf) -> Result<()> {
    let ptx = fs::read_to_string(&whole)?;
    let is_declaration = |line: &&str| {
        [".version", ".target", ".address_size", ".extern .shared", ".global"]
            .iter()
            .any(|directive| line.starts_with(directive))
    };
    let declarations = Vec::from_iter(ptx.lines().filter(is_declaration)).join("\n");
    let (header, _) = lanegrid_kernels::entry::FOR_SM_90[0];
    if !declarations.starts_with(header) {
        return Err(Error::other(format!("this compiler's PTX does not start with {header:?}")));
    }
    let mut modules = String::new();
    for entry in lanegrid_kernels::entry::all() {
        let body = &ptx[find_entry(&ptx, entry.name, "\n}")?];
        let is_code =
            |line: &&str| !matches!(*line, "" | "// begin inline asm" | "// end inline asm");
        let code = Vec::from_iter(body.lines().map(str::trim).filter(is_code)).join("\n");
        modules += &format!("{declarations}\n{code}\n}}\n\0");
    }
    fs::write(whole.with_file_name("modules.ptx"), modules)
}
