//! The checks that the PTX text alone decides.

use lanegrid_kernels::entry::EntryPoint;
use std::collections::{BTreeMap, BTreeSet};

const MEMORY_OPERATIONS: [&str; 5] = ["ld", "ldu", "st", "atom", "red"];
const STATE_SPACES: [&str; 5] = ["global", "shared", "param", "const", "local"];

/// Everything that is wrong with `ptx`, which should hold exactly the `declared` kernels.
pub fn faults(ptx: &str, declared: &[EntryPoint]) -> Vec<String> {
    let mut kernels = kernels(ptx);
    let mut faults = Vec::new();
    for &EntryPoint { name, barriers, .. } in declared {
        let Some(opcodes) = kernels.remove(name) else {
            faults.push(format!("{name}: declared, but not in the PTX"));
            continue;
        };
        let found = opcodes.iter().filter(|opcode| is_barrier(opcode)).count();
        if found != barriers {
            faults.push(format!("{name}: {found} barriers, but {barriers} declared"));
        }
        for opcode in BTreeSet::from_iter(opcodes) {
            faults.extend(objection(opcode).map(|what| format!("{name}: {what} ({opcode})")));
        }
    }
    faults.extend(kernels.keys().map(|name| format!("{name}: in the PTX, but not declared")));
    faults
}

/// For each entry point, the first word of each statement: an opcode or a directive.
///
/// Other functions are left out. No kernel can reach them without a call, which is a fault.
fn kernels(ptx: &str) -> BTreeMap<&str, Vec<&str>> {
    let mut kernels = BTreeMap::new();
    let mut current = None;
    for line in ptx.lines().map(|line| line.split_once("//").map_or(line, |(code, _)| code)) {
        if let Some((_, rest)) = line.split_once(".entry ") {
            current = rest.split('(').next().map(|name| kernels.entry(name.trim()).or_default());
        } else if line.split_whitespace().any(|word| word == ".func") {
            current = None;
        } else if let Some(opcodes) = &mut current {
            Vec::extend(opcodes, line.split(';').filter_map(opcode));
        }
    }
    kernels
}

/// A statement's first word after any braces, label and predicate.
fn opcode(statement: &str) -> Option<&str> {
    statement
        .split(|c: char| c.is_whitespace() || c == '{' || c == '}')
        .find(|word| !word.is_empty() && !word.starts_with('@') && !word.ends_with(':'))
}

/// Whether it is a barrier for the whole block.
fn is_barrier(opcode: &str) -> bool {
    (opcode.starts_with("bar.") || opcode.starts_with("barrier.")) && !opcode.contains(".warp")
}

fn objection(opcode: &str) -> Option<&'static str> {
    let parts: Vec<&str> = opcode.split(['.', ':']).collect();
    let has_space = parts.iter().any(|part| STATE_SPACES.contains(part));
    match parts[0] {
        _ if parts.contains(&"local") => Some("local memory"),
        "call" => Some("a call that was not inlined"),
        first if MEMORY_OPERATIONS.contains(&first) && !has_space => Some("a generic access"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DECLARED: [EntryPoint; 1] = [EntryPoint { name: "sweep", barriers: 1, registers: None }];

    /// A sound kernel with `extra` in its body, and then a function that nothing calls.
    fn module(extra: &str) -> String {
        format!(
            ".visible .entry sweep(\n\t.param .align 8 .b8 sweep_param_0[8]\n)\n{{\n\
             \tld.param.b64 %rd1, [sweep_param_0];\n\
             \tld.global.nc.v2.b64 {{%rd2, %rd3}}, [%rd1]; // call ld.b32\n\
             \t@%p1 st.shared::cta.b32 [%r1], %r2;\n\
             \tbar.sync 0;\n\tbar.warp.sync -1;\n\t{extra}\n\tret;\n}}\n\
             .visible .func unused()\n{{\n\tld.b32 %r1, [%rd1];\n\tbar.sync 0;\n}}\n"
        )
    }

    #[test]
    fn a_sound_kernel_passes() {
        assert_eq!(faults(&module(""), &DECLARED), [""; 0]);
    }

    #[test]
    fn each_planted_statement_is_reported() {
        for (extra, fault) in [
            ("bar.sync 0;", "2 barriers, but 1 declared"),
            ("@%p1 barrier.sync.aligned 0;", "2 barriers, but 1 declared"),
            (".local .align 4 .b8 __local_depot0[16];", "local memory (.local)"),
            ("st.local.b32 [%rd1], %r1;", "local memory (st.local.b32)"),
            ("{ call.uni (retval0), helper, (param0); }", "a call that was not inlined (call.uni)"),
            ("ld.b32 %r1, [%rd1];", "a generic access (ld.b32)"),
            ("@!%p1 st.v2.b32 [%rd1], {%r1, %r2};", "a generic access (st.v2.b32)"),
            (
                "mov.b32 %r1, 0; $L1: atom.add.u32 %r1, [%rd1], 1;",
                "a generic access (atom.add.u32)",
            ),
        ] {
            assert_eq!(faults(&module(extra), &DECLARED), [format!("sweep: {fault}")]);
        }
    }

    #[test]
    fn a_lost_barrier_is_reported() {
        let ptx = module("").replacen("bar.sync 0;", "", 1);
        assert_eq!(faults(&ptx, &DECLARED), ["sweep: 0 barriers, but 1 declared"]);
    }

    #[test]
    fn missing_and_undeclared_kernels_are_reported() {
        assert_eq!(
            faults(&module("").replace("sweep", "stray"), &DECLARED),
            ["sweep: declared, but not in the PTX", "stray: in the PTX, but not declared"]
        );
    }
}
