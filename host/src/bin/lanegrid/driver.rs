//! Lets the command start where there is no NVIDIA driver.
//!
//! A program linked to `libcuda.so.1` dies in the system's loader without it. So the command
//! defines the driver functions that `cust` calls, each as a jump through a slot, and the linker
//! drops the library. Until [`load`] finds the driver, they answer as CUDA's own stub does.

use libloading::Library;
use std::sync::atomic::{AtomicPtr, Ordering};

extern "C" fn stub() -> u32 {
    const CUDA_ERROR_STUB_LIBRARY: u32 = 34;
    CUDA_ERROR_STUB_LIBRARY
}

macro_rules! forward {
    ($($name:ident)+) => {
        const SLOTS: &[(&str, &AtomicPtr<()>)] = &[$({
            static SLOT: AtomicPtr<()> = AtomicPtr::new(stub as *mut ());

            // SAFETY: a jump leaves arguments and result as they are, whatever the signature.
            #[unsafe(naked)]
            #[unsafe(no_mangle)]
            extern "C" fn $name() {
                std::arch::naked_asm!("jmp qword ptr [rip + {}]", sym SLOT);
            }

            (stringify!($name), &SLOT)
        }),+];
    };
}

// One that is missing here brings the link to the library back, which `cargo xtask test` notices.
forward! {
    cuCtxSetCurrent cuDeviceGet cuDeviceGetAttribute cuDeviceGetCount cuDeviceGetName
    cuDevicePrimaryCtxRelease_v2 cuDevicePrimaryCtxRetain cuDeviceTotalMem_v2 cuDriverGetVersion
    cuFuncSetAttribute cuGetErrorName cuGetProcAddress cuGraphAddKernelNode cuGraphCreate
    cuGraphDestroy cuGraphExecDestroy cuGraphInstantiateWithFlags cuGraphLaunch cuInit
    cuLaunchKernel cuMemAllocFromPoolAsync cuMemFreeAsync cuMemPoolCreate cuMemPoolDestroy
    cuMemPoolSetAttribute cuMemcpyDtoDAsync_v2 cuMemcpyDtoHAsync_v2 cuMemcpyHtoDAsync_v2
    cuMemsetD8Async cuModuleGetFunction cuModuleLoadData cuModuleUnload cuStreamCreate
    cuStreamDestroy_v2 cuStreamSynchronize
}

/// Connects the slots to the driver, if one is installed that has all these functions.
pub fn load() {
    // SAFETY: the driver's library is made to be loaded at run time.
    let Ok(driver) = (unsafe { Library::new("libcuda.so.1") }) else { return };
    // A started driver has threads of its own, so it is never unloaded.
    let driver = Box::leak(Box::new(driver));
    // SAFETY: only the address is taken.
    let find = |&(name, _): &(&str, _)| unsafe { driver.get::<*mut ()>(name) }.ok().map(|at| *at);
    let addresses: Option<Vec<_>> = SLOTS.iter().map(find).collect();
    for ((_, slot), address) in SLOTS.iter().zip(addresses.unwrap_or_default()) {
        slot.store(address, Ordering::Relaxed);
    }
}
