//! The CUDA executor: the build step's PTX on one stream, with memory from a pool of its own.

mod driver;
mod graph;

pub(crate) use graph::{Graph, GraphBuilder};

use crate::{Error, Result};
use cust::sys;
use driver::call;
use lanegrid_kernels::entry::{self, Entry};
use lanegrid_kernels::simt::Launch;
use std::collections::HashMap;
use std::ffi::{CString, c_void};
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

const PTX: &str = concat!(include_str!(concat!(env!("OUT_DIR"), "/kernels.ptx")), "\0");

pub(crate) struct Gpu {
    description: String,
    multiprocessors: i32,
    device: sys::CUdevice,
    context: Arc<Context>,
    stream: sys::CUstream,
    pool: sys::CUmemoryPool,
    module: sys::CUmodule,
    functions: HashMap<&'static str, sys::CUfunction>,
}

// SAFETY: the driver's handles work from any thread that has entered their context.
unsafe impl Send for Gpu {}
// SAFETY: as above.
unsafe impl Sync for Gpu {}

/// A retained context, and the right to use it.
struct Context {
    raw: sys::CUcontext,
    /// Threads take turns. Their work shares a stream anyway, and CUDA's debugging tools lose
    /// track of launches that race for one.
    turn: Mutex<()>,
}

// SAFETY: any thread may make a context current.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}

impl Context {
    /// Makes it current, and keeps other threads out while the guard lives.
    fn enter(&self) -> Result<MutexGuard<'_, ()>> {
        let turn = self.turn.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: its `Gpu` retains the context, and outlives all that enter it.
        unsafe { call!(cuCtxSetCurrent(self.raw)) }.map(|()| turn)
    }
}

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

impl Gpu {
    pub fn open(ordinal: u32) -> Result<Self> {
        Self::start(ordinal).map_err(driver::advise)
    }

    fn start(ordinal: u32) -> Result<Self> {
        let (mut device, mut context) = (0, null_mut());
        // SAFETY: the results outlive the calls.
        unsafe {
            call!(cuInit(0))?;
            call!(cuDeviceGet(&mut device, ordinal.try_into().unwrap_or(i32::MAX)))?;
            call!(cuDevicePrimaryCtxRetain(&mut context, device))?;
        }
        // From here on, dropping `gpu` undoes whatever has been done.
        let mut gpu = Self {
            description: describe(ordinal),
            multiprocessors: 0,
            device,
            context: Arc::new(Context { raw: context, turn: Mutex::new(()) }),
            stream: null_mut(),
            pool: null_mut(),
            module: null_mut(),
            functions: HashMap::new(),
        };
        drop(gpu.context.enter()?);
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
        let non_blocking = sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
        // SAFETY: all arguments outlive the calls, and `PTX` and `name` end in a zero byte.
        unsafe {
            call!(cuDeviceGetAttribute(&mut gpu.multiprocessors, count, device))?;
            call!(cuStreamCreate(&mut gpu.stream, non_blocking))?;
            call!(cuMemPoolCreate(&mut gpu.pool, &pool))?;
            call!(cuMemPoolSetAttribute(gpu.pool, threshold, (&raw mut keep_all).cast()))?;
            call!(cuModuleLoadData(&mut gpu.module, PTX.as_ptr().cast()))?;
            for entry in entry::all() {
                let name = CString::new(entry.name).expect("an identifier has no zero byte");
                let function = gpu.functions.entry(entry.name).or_insert(null_mut());
                call!(cuModuleGetFunction(function, gpu.module, name.as_ptr()))?;
            }
        }
        Ok(gpu)
    }

    fn function<K: Entry>(&self) -> sys::CUfunction {
        self.functions[K::POINT.name]
    }

    pub fn description(&self) -> String {
        self.description.clone()
    }

    pub fn multiprocessors(&self) -> usize {
        self.multiprocessors as usize
    }

    pub fn allocate(&self, bytes: usize) -> Result<Option<u64>> {
        let _turn = self.context.enter()?;
        let mut address = 0;
        // SAFETY: `address` outlives the call.
        match unsafe {
            call!(cuMemAllocFromPoolAsync(&mut address, bytes.max(1), self.pool, self.stream))
        } {
            Err(Error::Cuda { code: driver::OUT_OF_MEMORY, .. }) => Ok(None),
            result => result.map(|()| Some(address)),
        }
    }

    pub unsafe fn free(&self, address: u64) {
        // A failure here means a broken context, which the next call reports.
        // SAFETY: the caller owns `address`, and the stream frees it after earlier work.
        _ = self
            .context
            .enter()
            .and_then(|_turn| unsafe { call!(cuMemFreeAsync(address, self.stream)) });
    }

    pub unsafe fn fill(&self, address: u64, bytes: usize, byte: u8) -> Result<()> {
        let _turn = self.context.enter()?;
        // SAFETY: passed on from the caller.
        unsafe { call!(cuMemsetD8Async(address, byte, bytes, self.stream)) }
    }

    pub unsafe fn upload(&self, address: u64, from: &[u8]) -> Result<()> {
        let _turn = self.context.enter()?;
        // SAFETY: the caller vouches for `address`, and the copy ends before `from` is released.
        unsafe {
            call!(cuMemcpyHtoDAsync_v2(address, from.as_ptr().cast(), from.len(), self.stream))?;
            call!(cuStreamSynchronize(self.stream))
        }
    }

    pub unsafe fn copy(&self, to: u64, from: u64, bytes: usize) -> Result<()> {
        let _turn = self.context.enter()?;
        // SAFETY: passed on from the caller.
        unsafe { call!(cuMemcpyDtoDAsync_v2(to, from, bytes, self.stream)) }
    }

    pub unsafe fn download(&self, address: u64, to: &mut [u8]) -> Result<()> {
        let _turn = self.context.enter()?;
        // SAFETY: the caller vouches for `address`, and the copy ends before `to` is released.
        unsafe {
            call!(cuMemcpyDtoHAsync_v2(to.as_mut_ptr().cast(), address, to.len(), self.stream))?;
            call!(cuStreamSynchronize(self.stream))
        }
    }

    pub unsafe fn run<K: Entry>(&self, kernel: &K, launch: Launch) -> Result<()> {
        let _turn = self.context.enter()?;
        let Launch { blocks, threads, shared_bytes } = launch;
        // SAFETY: the entry point takes one `K`, which the driver copies before it returns. The
        // caller vouches for what the kernel does.
        unsafe {
            call!(cuLaunchKernel(
                self.function::<K>(),
                blocks as u32,
                1,
                1,
                threads,
                1,
                1,
                shared_bytes,
                self.stream,
                parameters(kernel).as_mut_ptr(),
                null_mut(),
            ))
        }
    }

    pub fn synchronize(&self) -> Result<()> {
        let _turn = self.context.enter()?;
        // SAFETY: `self` owns the stream.
        unsafe { call!(cuStreamSynchronize(self.stream)) }
    }
}

/// A kernel's parameter list: the kernel itself, by value.
fn parameters<K: Entry>(kernel: &K) -> [*mut c_void; 1] {
    [std::ptr::from_ref(kernel).cast_mut().cast()]
}

impl Drop for Gpu {
    fn drop(&mut self) {
        _ = self.synchronize();
        // SAFETY: `self` owns these handles, and all buffers and graphs have been dropped.
        unsafe {
            if !self.module.is_null() {
                _ = call!(cuModuleUnload(self.module));
            }
            if !self.pool.is_null() {
                _ = call!(cuMemPoolDestroy(self.pool));
            }
            if !self.stream.is_null() {
                _ = call!(cuStreamDestroy_v2(self.stream));
            }
            _ = call!(cuDevicePrimaryCtxRelease_v2(self.device));
        }
    }
}
