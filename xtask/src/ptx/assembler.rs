//! The checks that need `ptxas`: it accepts the PTX, and keeps every kernel in registers.

use anyhow::{Context, Result, ensure};
use lanegrid_kernels::entry::EntryPoint;
use std::collections::BTreeMap;
use std::path::Path;
use xshell::{Shell, cmd};

/// What each thread of a kernel needs.
#[derive(Debug, PartialEq, Eq)]
pub struct Usage {
    pub registers: u32,
    stack_bytes: u32,
    spill_bytes: u32,
}

/// Assembles `ptx` into a file beside it, and returns each kernel's usage.
pub fn assemble(
    shell: &Shell,
    ptxas: &Path,
    ptx: &Path,
    architecture: &str,
) -> Result<BTreeMap<String, Usage>> {
    let cubin = ptx.with_extension(format!("{architecture}.cubin"));
    let command = cmd!(shell, "{ptxas} -v -arch={architecture} {ptx} -o {cubin}");
    let output = command.ignore_status().output()?;
    let log = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "ptxas rejects {} for {architecture}:\n{log}", ptx.display());
    parse(&log)
}

pub fn faults(
    usage: &BTreeMap<String, Usage>,
    declared: &[EntryPoint],
    architecture: &str,
) -> Vec<String> {
    let fault = |name| match usage.get(name) {
        None => Some("ptxas did not report on it".to_owned()),
        Some(Usage { spill_bytes: bytes @ 1.., .. }) => Some(format!("{bytes} bytes of spills")),
        Some(Usage { stack_bytes: bytes @ 1.., .. }) => Some(format!("{bytes} bytes of stack")),
        Some(_) => None,
    };
    let names = declared.iter().map(|entry| entry.name);
    names.filter_map(|name| Some(format!("{name} on {architecture}: {}", fault(name)?))).collect()
}

/// Reads the log of `ptxas -v`. A figure that is missing is an error, never a zero.
fn parse(log: &str) -> Result<BTreeMap<String, Usage>> {
    let kernel = |section: &str| {
        let (name, figures) = section.split_once('\'')?;
        let figure = |unit| figures.split_once(unit)?.0.split_whitespace().last()?.parse().ok();
        let (stores, loads): (u32, u32) =
            (figure(" bytes spill stores")?, figure(" bytes spill loads")?);
        let (registers, stack_bytes) = (figure(" registers")?, figure(" bytes stack frame")?);
        Some((name.to_owned(), Usage { registers, stack_bytes, spill_bytes: stores + loads }))
    };
    log.split("Compiling entry function '")
        .skip(1)
        .map(|section| kernel(section).with_context(|| format!("unknown ptxas output: {section}")))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tools;
    use crate::workspace::Workspace;

    const DECLARED: [EntryPoint; 1] = [EntryPoint { name: "sweep", barriers: 0, registers: None }];

    fn log(stack: u32, stores: u32, loads: u32) -> String {
        format!(
            "ptxas info    : 0 bytes gmem\n\
             ptxas info    : Compiling entry function 'sweep' for 'sm_90'\n\
             ptxas info    : Function properties for sweep\n    \
             {stack} bytes stack frame, {stores} bytes spill stores, {loads} bytes spill loads\n\
             ptxas info    : Used 18 registers, used 0 barriers\n"
        )
    }

    fn faults_in(log: &str) -> Vec<String> {
        faults(&parse(log).unwrap(), &DECLARED, "sm_90")
    }

    #[test]
    fn a_kernel_in_registers_passes() {
        assert_eq!(parse(&log(0, 0, 0)).unwrap()["sweep"].registers, 18);
        assert_eq!(faults_in(&log(0, 0, 0)), [""; 0]);
    }

    #[test]
    fn spills_stack_frames_and_silence_are_reported() {
        assert_eq!(faults_in(&log(8, 4, 12)), ["sweep on sm_90: 16 bytes of spills"]);
        assert_eq!(faults_in(&log(32, 0, 0)), ["sweep on sm_90: 32 bytes of stack"]);
        assert_eq!(faults_in(""), ["sweep on sm_90: ptxas did not report on it"]);
    }

    #[test]
    fn an_unknown_log_is_an_error() {
        assert!(parse(&log(0, 0, 0).replace("stack frame", "frame")).is_err());
    }

    #[test]
    fn the_real_ptxas_reports_a_stack_and_rejects_nonsense() -> Result<()> {
        let workspace = Workspace::open()?;
        let (shell, ptxas) = (&workspace.shell, tools::ptxas(&workspace)?);
        let folder = shell.create_temp_dir()?;
        let assemble_body = |body: &str| {
            let path = folder.path().join("planted.ptx");
            let head = ".version 7.0\n.target sm_80\n.address_size 64\n";
            shell.write_file(&path, format!("{head}.entry sweep(.param .u64 at) {{ {body} }}"))?;
            assemble(shell, &ptxas, &path, "sm_90")
        };
        let indexed_array = ".local .align 4 .b8 array[64]; .reg .b64 p, a, i; .reg .b32 v; \
            ld.param.u64 p, [at]; ld.global.u64 i, [p]; mov.u64 a, array; add.u64 a, a, i; \
            st.local.u32 [a], 1; ld.local.u32 v, [array]; st.global.u32 [p], v; ret;";
        assert_eq!(
            faults(&assemble_body(indexed_array)?, &DECLARED, "sm_90"),
            ["sweep on sm_90: 64 bytes of stack"]
        );
        assert!(assemble_body("nonsense;").unwrap_err().to_string().starts_with("ptxas rejects"));
        Ok(())
    }
}
