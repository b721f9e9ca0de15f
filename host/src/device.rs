//! Where kernels run.

use crate::backend::{self, Backend};
use crate::{Error, Result};
use lanegrid_kernels::entry::Entry;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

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
    bytes_in_use: AtomicUsize,
    byte_limit: AtomicUsize,
}

impl Device {
    fn new(backend: Backend) -> Self {
        let byte_limit = AtomicUsize::new(backend.capacity());
        Self(Arc::new(State { backend, bytes_in_use: AtomicUsize::new(0), byte_limit }))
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
        self.0.bytes_in_use.load(Ordering::Relaxed)
    }

    /// Makes any allocation that would take [`memory_in_use`](Self::memory_in_use) past `bytes`
    /// fail with [`Error::OutOfMemory`], to leave room for other users of the hardware. On the CPU
    /// the limit is never more than the machine's memory and swap.
    pub fn limit_memory(&self, bytes: usize) {
        self.0.byte_limit.store(bytes.min(self.backend().capacity()), Ordering::Relaxed);
    }

    /// Waits until all work given to the device is done.
    pub fn synchronize(&self) -> Result<()> {
        self.backend().synchronize()
    }

    pub(crate) fn backend(&self) -> &Backend {
        &self.0.backend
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
        let out_of_memory =
            |in_use| Error::OutOfMemory { device: self.description(), requested: bytes, in_use };
        let limit = self.0.byte_limit.load(Ordering::Relaxed) as u128;
        let reserve = |used| (used as u128 + bytes <= limit).then(|| used + bytes as usize);
        let counter = &self.0.bytes_in_use;
        let before = counter
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, reserve)
            .map_err(out_of_memory)?;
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
        self.0.bytes_in_use.fetch_sub(bytes, Ordering::Relaxed);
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
