//! What the tests share: executors, generators and reference operators. Nothing here calls the
//! kernel crate.

pub mod bench;
pub mod chart;
pub mod diffusion;
pub mod families;
pub mod problem;
pub mod volumes;

use lanegrid::{Device, DeviceKind};
use proptest::test_runner::{Config, RngSeed};
use std::io::Write;
use std::path::PathBuf;
use std::sync::LazyLock;

/// Every executor of this build. With the `cuda` feature a missing GPU fails the test.
/// `LANEGRID_GPU_ONLY` and `LANEGRID_CPU_ONLY` leave out the others, for sanitizers.
pub fn devices() -> &'static [Device] {
    static DEVICES: LazyLock<Vec<Device>> = LazyLock::new(|| {
        if std::env::var_os("LANEGRID_CPU_ONLY").is_some() {
            return vec![Device::cpu()];
        }
        let mut devices = vec![Device::checked(), Device::cpu()];
        if cfg!(feature = "cuda") {
            if std::env::var_os("LANEGRID_GPU_ONLY").is_some() {
                devices.clear();
            }
            devices.push(Device::gpu(0).expect("the cuda feature tests the GPU"));
        } else {
            skip("the GPU executor, since the cuda feature is off");
        }
        devices
    });
    &DEVICES
}

/// The executors that are fast enough for large inputs.
pub fn fast_devices() -> &'static [Device] {
    &devices()[usize::from(devices()[0].kind() == DeviceKind::Checked)..]
}

/// Another device of the same kind, with its own counts and limits.
pub fn another(device: &Device) -> Device {
    match device.kind() {
        DeviceKind::Cuda => Device::gpu(0).expect("it was opened before"),
        DeviceKind::Checked => Device::checked(),
        _ => Device::cpu(),
    }
}

/// Says that something is not tested, past the harness's capture of output.
pub fn skip(what: &str) {
    _ = writeln!(std::io::stderr(), "SKIPPED: {what}");
}

/// A file of the real data sets, under `LANEGRID_DATA` or `../shared/data` beside the checkout.
/// Where that folder is absent, says that the test is skipped.
pub fn data_file(name: &str) -> Option<PathBuf> {
    let beside = || concat!(env!("CARGO_MANIFEST_DIR"), "/../../shared/data").into();
    let folder = PathBuf::from(std::env::var_os("LANEGRID_DATA").unwrap_or_else(beside));
    if !folder.is_dir() {
        skip(&format!("a test on {name}, since {} is absent", folder.display()));
        return None;
    }
    Some(folder.join(name))
}

/// A seeded run of `cases` cases. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` override both.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() }
}

/// Compiles and runs the manual's examples.
#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
#[doc = include_str!("../../docs/search.md")]
#[doc = include_str!("../../docs/models.md")]
#[doc = include_str!("../../docs/solver.md")]
#[doc = include_str!("../../docs/sparse.md")]
#[doc = include_str!("../../docs/stencils.md")]
struct Manual;
