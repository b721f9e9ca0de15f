//! A started GPU: its context, its memory pool, and the build step's PTX.

use super::driver::{self, call};
use crate::Result;
use cust::sys;
use lanegrid_kernels::entry;
use std::collections::HashMap;
use std::ffi::CString;
use std::ptr::null_mut;

const PTX: &str = concat!(include_str!(concat!(env!("OUT_DIR"), "/kernels.ptx")), "\0");

pub(super) struct Card {
    pub description: String,
    pub multiprocessors: i32,
    pub memory: usize,
    pub pool: sys::CUmemoryPool,
    pub functions: HashMap<&'static str, sys::CUfunction>,
    device: sys::CUdevice,
    context: sys::CUcontext,
    module: sys::CUmodule,
}

// SAFETY: the driver's handles work from any thread that has made their context current.
unsafe impl Send for Card {}
// SAFETY: as above.
unsafe impl Sync for Card {}

pub(crate) fn list() -> Result<Vec<String>> {
    let mut count = 0;
    // SAFETY: `count` outlives the call.
    unsafe { call!(cuInit(0)).and_then(|()| call!(cuDeviceGetCount(&mut count))) }
        .map_err(driver::advise)?;
    Ok((0..count as u32).map(describe).collect())
}

fn describe(ordinal: u32) -> String {
    let described = cust::device::Device::get_device(ordinal)
        .and_then(|device| Ok(format!("{}, {} GiB", device.name()?, device.total_memory()? >> 30)));
    described.unwrap_or_else(|_| format!("GPU {ordinal}"))
}

impl Card {
    pub fn start(ordinal: u32) -> Result<Self> {
        let (mut device, mut context) = (0, null_mut());
        // SAFETY: the results outlive the calls.
        unsafe {
            call!(cuInit(0))?;
            call!(cuDeviceGet(&mut device, ordinal.try_into().unwrap_or(i32::MAX)))?;
            call!(cuDevicePrimaryCtxRetain(&mut context, device))?;
        }
        // From here on, dropping `card` undoes whatever has been done.
        let mut card = Self {
            description: describe(ordinal),
            multiprocessors: 0,
            device,
            context,
            memory: 0,
            pool: null_mut(),
            module: null_mut(),
            functions: HashMap::new(),
        };
        card.make_current()?;
        let pool = sys::CUmemPoolProps {
            allocType: sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED,
            handleTypes: sys::CUmemAllocationHandleType::CU_MEM_HANDLE_TYPE_NONE,
            location: sys::CUmemLocation {
                type_: sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE,
                id: device,
            },
            win32SecurityAttributes: null_mut(),
            reserved: [0; 64],
        };
        // The pool keeps what is freed: mapping memory anew costs more than a set-up.
        let threshold = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
        let mut keep_all = u64::MAX;
        let count = sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT;
        // SAFETY: all arguments outlive the calls, and `PTX` and `name` end in a zero byte.
        unsafe {
            call!(cuDeviceGetAttribute(&mut card.multiprocessors, count, device))?;
            call!(cuDeviceTotalMem_v2(&mut card.memory, device))?;
            call!(cuMemPoolCreate(&mut card.pool, &pool))?;
            call!(cuMemPoolSetAttribute(card.pool, threshold, (&raw mut keep_all).cast()))?;
            call!(cuModuleLoadData(&mut card.module, PTX.as_ptr().cast()))?;
            for entry in entry::all() {
                let name = CString::new(entry.name).expect("an identifier has no zero byte");
                let function = card.functions.entry(entry.name).or_insert(null_mut());
                call!(cuModuleGetFunction(function, card.module, name.as_ptr()))?;
            }
        }
        Ok(card)
    }

    pub fn make_current(&self) -> Result<()> {
        // SAFETY: `self` retains the context.
        unsafe { call!(cuCtxSetCurrent(self.context)) }
    }
}

impl Drop for Card {
    fn drop(&mut self) {
        _ = self.make_current();
        // SAFETY: `self` owns these handles, and all streams that used them have finished.
        unsafe {
            if !self.module.is_null() {
                _ = call!(cuModuleUnload(self.module));
            }
            if !self.pool.is_null() {
                _ = call!(cuMemPoolDestroy(self.pool));
            }
            _ = call!(cuDevicePrimaryCtxRelease_v2(self.device));
        }
    }
}
