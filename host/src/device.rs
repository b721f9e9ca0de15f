//! Where kernels run.

use crate::backend::{self, Backend};
use crate::{Error, Result};
use lanegrid_kernels::entry::Entry;
use std::ffi::c_void;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

/// The three executors of the one kernel source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DeviceKind {
    /// The CPU's threads and vector units.
    Cpu,
    /// One CPU thread that checks every memory access.
    Checked,
    /// An NVIDIA GPU.
    Cuda,
}

impl fmt::Display for DeviceKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Cpu => "cpu",
            Self::Checked => "checked",
            Self::Cuda => "cuda",
        })
    }
}

/// A place to keep arrays and run kernels. Clones are handles to the same device.
///
/// Any number of threads may use a device at once. On a GPU their work shares one stream.
#[derive(Clone)]
pub struct Device(Arc<State>);

struct State {
    backend: Backend,
    /// Shared with its siblings.
    ledger: Arc<Ledger>,
}

#[derive(Default)]
struct Ledger {
    bytes_in_use: AtomicUsize,
    byte_limit: AtomicUsize,
    peak_memory: AtomicUsize,
    allocations: AtomicU64,
    bytes_uploaded: AtomicU64,
    bytes_downloaded: AtomicU64,
}

/// Running totals of what a [`Device`] has been asked to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// Allocations of device memory.
    pub allocations: u64,
    /// The most that [`Device::memory_in_use`] has been.
    pub peak_memory: usize,
    /// Bytes copied from the host to the device.
    pub bytes_uploaded: u64,
    /// Bytes copied from the device to the host.
    pub bytes_downloaded: u64,
}

impl Device {
    fn new(backend: Backend) -> Self {
        let ledger = Ledger { byte_limit: backend.capacity().into(), ..Ledger::default() };
        Self(Arc::new(State { backend, ledger: Arc::new(ledger) }))
    }

    /// The CPU, with the threads of the current [rayon](https://docs.rs/rayon) pool.
    pub fn cpu() -> Self {
        Self::new(Backend::Cpu)
    }

    /// The GPU's own kernels on one CPU thread, with every access checked for races, bounds and
    /// uninitialised reads. It is for tests: slow, with five times the memory.
    pub fn checked() -> Self {
        Self::new(Backend::Checked(Default::default()))
    }

    /// The NVIDIA GPU with this ordinal.
    ///
    /// # Errors
    /// [`Error::NoGpu`], with what to do about it, if the `cuda` feature, the driver or the GPU is
    /// missing.
    pub fn gpu(ordinal: u32) -> Result<Self> {
        Ok(Self::new(Backend::Cuda(backend::cuda::Gpu::open(ordinal)?)))
    }

    /// The GPU with this ordinal, working on a CUDA stream that the caller owns.
    ///
    /// Its kernels and copies are then ordered with the caller's own, with no synchronisation.
    ///
    /// # Safety
    /// `stream` is a `CUstream` of that GPU's primary context, which `cust` and `cudarc` use. It
    /// outlives the device, its clones, and all arrays and solvers on it.
    ///
    /// # Errors
    /// As for [`Device::gpu`].
    pub unsafe fn gpu_on_stream(ordinal: u32, stream: *mut c_void) -> Result<Self> {
        // SAFETY: passed on from the caller.
        unsafe { backend::cuda::Gpu::open_on_stream(ordinal, stream) }
            .map(Backend::Cuda)
            .map(Self::new)
    }

    /// The first GPU if there is a usable one, and otherwise the CPU.
    pub fn auto() -> Self {
        Self::gpu(0).unwrap_or_else(|_| Self::cpu())
    }

    /// A description of each GPU, by ordinal, without starting any.
    ///
    /// # Errors
    /// As for [`Device::gpu`].
    pub fn list_gpus() -> Result<Vec<String>> {
        backend::cuda::list()
    }

    /// Which executor this is.
    pub fn kind(&self) -> DeviceKind {
        match self.backend() {
            Backend::Cpu => DeviceKind::Cpu,
            Backend::Checked(_) => DeviceKind::Checked,
            Backend::Cuda(_) => DeviceKind::Cuda,
        }
    }

    /// The hardware, in words.
    pub fn description(&self) -> String {
        match self.backend() {
            Backend::Cpu => format!("CPU, {} threads", rayon::current_num_threads()),
            Backend::Checked(_) => "CPU, checked".to_owned(),
            Backend::Cuda(gpu) => gpu.description(),
        }
    }

    /// The bytes that this device's arrays and solvers hold.
    pub fn memory_in_use(&self) -> usize {
        self.0.ledger.bytes_in_use.load(Ordering::Relaxed)
    }

    /// Makes any allocation that would take [`memory_in_use`](Self::memory_in_use) past `bytes`
    /// fail with [`Error::OutOfMemory`], to leave room for other users of the hardware. The limit is
    /// never more than the GPU's memory, or on the CPU the machine's memory and swap.
    pub fn limit_memory(&self, bytes: usize) {
        self.0.ledger.byte_limit.store(bytes.min(self.backend().capacity()), Ordering::Relaxed);
    }

    /// The allocations and copies so far. The CPU uses contiguous host arrays with no copy.
    pub fn traffic(&self) -> Traffic {
        let ledger = &self.0.ledger;
        Traffic {
            allocations: ledger.allocations.load(Ordering::Relaxed),
            peak_memory: ledger.peak_memory.load(Ordering::Relaxed),
            bytes_uploaded: ledger.bytes_uploaded.load(Ordering::Relaxed),
            bytes_downloaded: ledger.bytes_downloaded.load(Ordering::Relaxed),
        }
    }

    /// Waits until all work given to the device is done.
    pub fn synchronize(&self) -> Result<()> {
        self.backend().synchronize()
    }

    pub(crate) fn backend(&self) -> &Backend {
        &self.0.backend
    }

    /// The same hardware and memory limit, with a stream of its own. The two share no arrays.
    pub(crate) fn sibling(&self) -> Result<Self> {
        let (backend, ledger) = (self.backend().sibling()?, self.0.ledger.clone());
        Ok(Self(Arc::new(State { backend, ledger })))
    }

    /// The bytes left below the limit.
    pub(crate) fn spare_memory(&self) -> usize {
        self.0.ledger.byte_limit.load(Ordering::Relaxed).saturating_sub(self.memory_in_use())
    }

    /// Refuses a job up front if the `bytes` that it will need are not there.
    pub(crate) fn expect_room(&self, bytes: u128) -> Result<()> {
        let fits = bytes <= self.spare_memory() as u128;
        fits.then_some(()).ok_or_else(|| self.out_of_memory(bytes, self.memory_in_use()))
    }

    fn out_of_memory(&self, requested: u128, in_use: usize) -> Error {
        Error::OutOfMemory { device: self.description(), requested, in_use }
    }

    /// Whether kernels run best as long loops over rows, not as many short threads.
    pub(crate) fn favours_rows(&self) -> bool {
        self.shares_host_memory()
    }

    /// How many of the largest blocks run at once. The checked executor poses as a small GPU.
    pub(crate) fn multiprocessors(&self) -> usize {
        match self.backend() {
            Backend::Cpu => rayon::current_num_threads(),
            Backend::Checked(_) => 4,
            Backend::Cuda(gpu) => gpu.multiprocessors(),
        }
    }

    /// Whether kernels can work on host arrays in place.
    pub(crate) fn shares_host_memory(&self) -> bool {
        self.kind() == DeviceKind::Cpu
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Allocates `bytes`, to be accessed in units of `alignment`, and returns their address.
    pub(crate) fn allocate(&self, bytes: u128, alignment: usize) -> Result<u64> {
        let out_of_memory = |in_use| self.out_of_memory(bytes, in_use);
        self.0.ledger.allocations.fetch_add(1, Ordering::Relaxed);
        let limit = self.0.ledger.byte_limit.load(Ordering::Relaxed) as u128;
        let reserve = |used| (used as u128 + bytes <= limit).then(|| used + bytes as usize);
        let counter = &self.0.ledger.bytes_in_use;
        let before = counter
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, reserve)
            .map_err(out_of_memory)?;
        self.0.ledger.peak_memory.fetch_max(before + bytes as usize, Ordering::Relaxed);
        let address = self.backend().allocate(bytes as usize, alignment);
        address.and_then(|address| address.ok_or_else(|| out_of_memory(before))).inspect_err(|_| {
            counter.fetch_sub(bytes as usize, Ordering::Relaxed);
        })
    }

    /// # Safety
    /// `address` and `bytes` are those of an allocation that nothing uses afterwards.
    pub(crate) unsafe fn free(&self, address: u64, bytes: usize) {
        // SAFETY: passed on from the caller.
        unsafe { self.backend().free(address, bytes) };
        self.0.ledger.bytes_in_use.fetch_sub(bytes, Ordering::Relaxed);
    }

    /// # Safety
    /// `address` lies, with the length of `from`, in a live allocation that is borrowed exclusively.
    pub(crate) unsafe fn upload(&self, address: u64, from: &[u8]) -> Result<()> {
        self.0.ledger.bytes_uploaded.fetch_add(from.len() as u64, Ordering::Relaxed);
        // SAFETY: passed on from the caller.
        unsafe { self.backend().upload(address, from) }
    }

    /// # Safety
    /// `address` lies, with the length of `to`, in a live allocation.
    pub(crate) unsafe fn download(&self, address: u64, to: &mut [u8]) -> Result<()> {
        self.0.ledger.bytes_downloaded.fetch_add(to.len() as u64, Ordering::Relaxed);
        // SAFETY: passed on from the caller.
        unsafe { self.backend().download(address, to) }
    }

    /// Runs a kernel after all earlier work on this device.
    ///
    /// # Safety
    /// With these arguments the kernel stays inside live buffers of this device, reads only what
    /// was written, and has no races, among its own threads or with other host threads.
    pub(crate) unsafe fn run<K: Entry>(&self, kernel: K) -> Result<()> {
        // SAFETY: passed on from the caller.
        unsafe { self.backend().run(&kernel) }
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Device").field(&self.description()).finish()
    }
}
