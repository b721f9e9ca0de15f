//! A started GPU: its context, its memory pool, and the kernels that it has loaded.

use super::driver::{self, call};
use super::early::EarlyEdges;
use crate::Result;
use cust::sys;
use lanegrid_kernels::entry;
use lanegrid_kernels::simt::MOST_SHARED_BYTES;
use std::collections::HashMap;
use std::ffi::CString;
use std::ptr::null_mut;
use std::sync::{LazyLock, Mutex, PoisonError};

/// Each kernel's PTX, from the build step.
static MODULES: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    let modules = include_str!(concat!(env!("OUT_DIR"), "/modules.ptx"));
    entry::all().map(|entry| entry.name).zip(modules.split('\0')).collect()
});

pub(super) struct Card {
    pub description: String,
    pub multiprocessors: i32,
    pub memory: usize,
    pub pool: sys::CUmemoryPool,
    /// Absent where the card or its driver cannot start a kernel early.
    pub early_edges: Option<EarlyEdges>,
    loaded: Mutex<HashMap<&'static str, (sys::CUmodule, sys::CUfunction)>>,
    device: sys::CUdevice,
    context: sys::CUcontext,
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
            early_edges: None,
            loaded: Mutex::default(),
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
        let major = sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR;
        let mut generation = 0;
        // SAFETY: all arguments outlive the calls.
        unsafe {
            call!(cuDeviceGetAttribute(&mut generation, major, device))?;
            call!(cuDeviceGetAttribute(&mut card.multiprocessors, count, device))?;
            call!(cuDeviceTotalMem_v2(&mut card.memory, device))?;
            call!(cuMemPoolCreate(&mut card.pool, &pool))?;
            call!(cuMemPoolSetAttribute(card.pool, threshold, (&raw mut keep_all).cast()))?;
        }
        card.early_edges = (generation >= 9).then(EarlyEdges::find).flatten();
        // A card that cannot take the kernels fails here, where the CPU can still step in.
        card.function(entry::all().next().expect("there are kernels").name)?;
        Ok(card)
    }

    /// The kernel with this entry point. The driver compiles it once, and keeps it on disk.
    pub fn function(&self, name: &'static str) -> Result<sys::CUfunction> {
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&(_, function)) = loaded.get(name) {
            return Ok(function);
        }
        let edits = entry::FOR_SM_90.iter().filter(|_| self.early_edges.is_some());
        let ptx = edits.fold(MODULES[name].to_owned(), |ptx, (old, new)| ptx.replace(old, new));
        let [ptx, entry] =
            [&ptx, name].map(|text| CString::new(text).expect("it has no zero byte"));
        let shared_limit =
            sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        let (mut module, mut function) = (null_mut(), null_mut());
        // SAFETY: all arguments outlive the calls, and the context is current.
        unsafe {
            call!(cuModuleLoadData(&mut module, ptx.as_ptr().cast()))?;
            call!(cuModuleGetFunction(&mut function, module, entry.as_ptr()))
                .and_then(|()| {
                    call!(cuFuncSetAttribute(function, shared_limit, MOST_SHARED_BYTES as i32))
                })
                .inspect_err(|_| _ = call!(cuModuleUnload(module)))?;
        }
        loaded.insert(name, (module, function));
        Ok(function)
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
            for (module, _) in
                self.loaded.get_mut().unwrap_or_else(PoisonError::into_inner).values()
            {
                _ = call!(cuModuleUnload(*module));
            }
            if !self.pool.is_null() {
                _ = call!(cuMemPoolDestroy(self.pool));
            }
            _ = call!(cuDevicePrimaryCtxRelease_v2(self.device));
        }
    }
}
