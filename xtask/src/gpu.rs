//! Whether this machine has a GPU that runs the kernels.

use crate::tools;
use crate::workspace::Workspace;
use anyhow::{Result, anyhow, ensure};
use libloading::Library;

/// `CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR`
const CAPABILITY_MAJOR: u32 = 75;
/// The PTX targets `sm_80`.
const OLDEST_CAPABILITY: i32 = 8;

/// Cargo's arguments for this machine: the `cuda` feature, set up to build, if it has a GPU.
/// Otherwise none, and one line that says why.
pub fn features(workspace: &Workspace) -> Result<&'static [&'static str]> {
    if let Err(reason) = probe() {
        eprintln!("Using the CPU: {reason}.");
        return Ok(&[]);
    }
    tools::prepare_cuda_build(workspace)?;
    Ok(&["--features", "cuda"])
}

/// Asks the driver itself, as the built programs will.
fn probe() -> Result<()> {
    type Start = unsafe extern "C" fn(u32) -> u32;
    type Device = unsafe extern "C" fn(*mut i32, i32) -> u32;
    type Attribute = unsafe extern "C" fn(*mut i32, u32, i32) -> u32;

    // SAFETY: the driver's library is made to be loaded at run time.
    let driver = unsafe { Library::new(tools::DRIVER_LIBRARY) }.map_err(|_| {
        anyhow!("no NVIDIA driver is installed ({} is missing)", tools::DRIVER_LIBRARY)
    })?;
    // A started driver has threads of its own, so it is never unloaded.
    let driver = Box::leak(Box::new(driver));
    let check = |code| match code {
        0 => Ok(()),
        _ => Err(anyhow!("the NVIDIA driver finds no usable GPU (CUDA error {code})")),
    };
    let (mut device, mut major) = (0, 0);
    // SAFETY: the types are those of `cuda.h`, and the results outlive the calls.
    unsafe {
        check(driver.get::<Start>(b"cuInit")?(0))?;
        check(driver.get::<Device>(b"cuDeviceGet")?(&mut device, 0))?;
        let attribute = driver.get::<Attribute>(b"cuDeviceGetAttribute")?;
        check(attribute(&mut major, CAPABILITY_MAJOR, device))?;
    }
    ensure!(
        major >= OLDEST_CAPABILITY,
        "the GPU has compute capability {major}.x, and the kernels need {OLDEST_CAPABILITY}.0"
    );
    Ok(())
}
