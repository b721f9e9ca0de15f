//! Whether the `mpi` feature can be built and run here.

use crate::workspace::Workspace;
use xshell::cmd;

/// Cargo's arguments for a build of the workspace with MPI.
pub const MPI_FEATURE: &[&str] = &["--features", "lanegrid/mpi"];

/// What a job on this machine alone needs, also as root and on few cores.
pub const MPIRUN_OPTIONS: [&str; 2] = ["--oversubscribe", "--allow-run-as-root"];

/// Whether Open MPI and libclang are installed. If not, says which tests are skipped.
pub fn has_mpi(workspace: &Workspace) -> bool {
    let says = |command: xshell::Cmd<'_>, word| {
        command.quiet().ignore_stderr().read().is_ok_and(|text| text.contains(word))
    };
    let shell = &workspace.shell;
    let found = says(cmd!(shell, "mpirun --version"), "Open MPI")
        && says(cmd!(shell, "mpicc --showme:link"), "mpi")
        && (std::env::var_os("LIBCLANG_PATH").is_some()
            || says(cmd!(shell, "/sbin/ldconfig -p"), "libclang"));
    if !found {
        eprintln!(
            "SKIPPED: the mpi feature and its tests, which need Open MPI and libclang \
             (on Debian: openmpi-bin libopenmpi-dev libclang-dev)"
        );
    }
    found
}
