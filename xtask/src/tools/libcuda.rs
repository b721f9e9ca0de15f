//! A `libcuda.so` to link against.
//!
//! The linker takes only the names of the functions and of the library from it. The program then
//! loads the real driver, so a generated stub gives the same program as a toolkit's.

use crate::workspace::Workspace;
use anyhow::{Context, Result, ensure};
use cargo_metadata::{CargoOpt, MetadataCommand};
use std::env;
use std::path::{Path, PathBuf};
use xshell::cmd;

/// The name under which programs load the driver.
pub const DRIVER_LIBRARY: &str = "libcuda.so.1";

/// `cust`'s build script looks for a `lib64` in the folders of this variable.
const SEARCH_PATH: &str = "CUDA_LIBRARY_PATH";
const TOOLKIT_LIBRARIES: [&str; 2] = ["lib64/libcuda.so", "lib64/stubs/libcuda.so"];

/// `CUDA_ERROR_STUB_LIBRARY`
const STUB_ERROR: u32 = 34;

/// Points the workspace's shell at an installed toolkit's library, or else at a generated stub.
pub fn provide(workspace: &Workspace) -> Result<()> {
    let chosen = env::var_os(SEARCH_PATH).unwrap_or_default();
    let has_library =
        |root: &PathBuf| TOOLKIT_LIBRARIES.iter().any(|file| root.join(file).exists());
    if env::split_paths(&chosen).any(|root| has_library(&root)) {
        return Ok(());
    }
    let root = match super::toolkits().find(has_library) {
        Some(toolkit) => toolkit,
        None => generate_stub(workspace)?,
    };
    workspace.shell.set_var(SEARCH_PATH, root);
    Ok(())
}

fn generate_stub(workspace: &Workspace) -> Result<PathBuf> {
    let (shell, root) = (&workspace.shell, workspace.tool_folder("libcuda"));
    let (source, library) = (root.join("stub.rs"), root.join(TOOLKIT_LIBRARIES[0]));
    let stub = stub_source(&shell.read_file(bindings(workspace)?)?)?;
    if !library.exists() || shell.read_file(&source).ok().as_ref() != Some(&stub) {
        shell.write_file(&source, stub)?;
        shell.create_dir(root.join("lib64"))?;
        cmd!(
            shell,
            "rustc --edition=2024 --crate-type=cdylib -Cstrip=symbols {source} -o {library}"
        )
        .arg(format!("-Clink-arg=-Wl,-soname,{DRIVER_LIBRARY}"))
        .quiet()
        .run()?;
    }
    Ok(root)
}

/// The file in which `cust_raw` declares the driver's functions.
fn bindings(workspace: &Workspace) -> Result<PathBuf> {
    let host = cmd!(workspace.shell, "rustc --print host-tuple").read()?;
    let metadata = MetadataCommand::new()
        .features(CargoOpt::AllFeatures)
        .other_options(["--filter-platform".to_owned(), host])
        .exec()?;
    let package = metadata.packages.iter().find(|package| package.name == "cust_raw");
    let manifest = &package.context("lanegrid does not depend on cust_raw")?.manifest_path;
    Ok(Path::new(manifest).with_file_name("src/cuda.rs"))
}

/// A crate that exports every driver function of `bindings`.
fn stub_source(bindings: &str) -> Result<String> {
    let stub: String = bindings
        .lines()
        .filter_map(|line| line.trim().strip_prefix("pub fn cu")?.split_once('('))
        .map(|(name, _)| {
            format!("#[unsafe(no_mangle)] extern \"C\" fn cu{name}() -> u32 {{ {STUB_ERROR} }}\n")
        })
        .collect();
    ensure!(stub.contains("fn cuInit("), "cust_raw's bindings do not declare cuInit");
    Ok(stub)
}

#[cfg(test)]
mod tests {
    use super::stub_source;

    #[test]
    fn the_stub_exports_the_driver_functions_and_nothing_else() {
        let bindings = "extern \"C\" {\n    pub fn cuInit(Flags: c_uint) -> CUresult;\n}\n\
            extern \"C\" {\n    pub fn cuMemAlloc_v2(\n        dptr: *mut u64,\n    );\n}\n\
            pub fn helper() {}\n";
        let stub = stub_source(bindings).unwrap();
        assert!(stub.contains("fn cuInit()") && stub.contains("fn cuMemAlloc_v2()"));
        assert_eq!(stub.lines().count(), 2);
        assert!(stub_source("pub fn helper() {}").is_err());
    }
}
