//! The three executors behind one set of calls. Nothing above [`crate::Device`] names one.

#[cfg(target_arch = "x86_64")]
mod avx;
mod checked;
mod cpu;
#[cfg_attr(not(feature = "cuda"), path = "no_cuda.rs")]
pub(crate) mod cuda;
mod phases;
mod plan;

pub(crate) use cpu::ask_for_huge_pages;
pub use cpu::capacity as host_capacity;
pub(crate) use plan::{Plan, Recorder};

use crate::{Error, Result};
use lanegrid_kernels::entry::Entry;
use lanegrid_kernels::simt::Launch;

/// Copies, fills and launches take effect in the order of their calls. Those that take an
/// address are `unsafe`: it must lie, with its length, in a live allocation of this backend.
pub(crate) enum Backend {
    Cpu,
    Checked(checked::Checked),
    Cuda(cuda::Gpu),
}

impl Backend {
    /// The most bytes worth asking for. A host that overcommits grants any amount, and kills the
    /// process once that is used.
    pub fn capacity(&self) -> usize {
        match self {
            Self::Cpu => cpu::capacity(),
            Self::Checked(_) => cpu::capacity() / checked::OVERHEAD,
            Self::Cuda(gpu) => gpu.memory(),
        }
    }

    /// The same hardware, with an order of work of its own.
    pub fn sibling(&self) -> Result<Self> {
        Ok(match self {
            Self::Cpu => Self::Cpu,
            Self::Checked(_) => Self::Checked(Default::default()),
            Self::Cuda(gpu) => Self::Cuda(gpu.sibling()?),
        })
    }

    /// The address of `bytes` new bytes, or `None` if there is no room.
    pub fn allocate(&self, bytes: usize, alignment: usize) -> Result<Option<u64>> {
        match self {
            Self::Cpu => Ok(cpu::allocate(bytes)),
            Self::Checked(checked) => Ok(checked.allocate(bytes, alignment)),
            Self::Cuda(gpu) => gpu.allocate(bytes),
        }
    }

    pub unsafe fn free(&self, address: u64, bytes: usize) {
        // SAFETY: passed on from the caller.
        unsafe {
            match self {
                Self::Cpu => cpu::free(address, bytes),
                Self::Checked(checked) => checked.free(address),
                Self::Cuda(gpu) => gpu.free(address),
            }
        }
    }

    pub unsafe fn fill(&self, address: u64, bytes: usize, byte: u8) -> Result<()> {
        // SAFETY: passed on from the caller.
        unsafe {
            match self {
                Self::Cpu => cpu::pointer(address).write_bytes(byte, bytes),
                Self::Checked(checked) => checked.write(address, bytes, |to| to.fill(byte))?,
                Self::Cuda(gpu) => gpu.fill(address, bytes, byte)?,
            }
        }
        Ok(())
    }

    pub unsafe fn upload(&self, address: u64, from: &[u8]) -> Result<()> {
        // SAFETY: passed on from the caller.
        unsafe {
            match self {
                Self::Cpu => cpu::pointer(address).copy_from(from.as_ptr(), from.len()),
                Self::Checked(checked) => {
                    checked.write(address, from.len(), |to| to.copy_from_slice(from))?;
                }
                Self::Cuda(gpu) => gpu.upload(address, from)?,
            }
        }
        Ok(())
    }

    pub unsafe fn copy(&self, to: u64, from: u64, bytes: usize) -> Result<()> {
        // SAFETY: passed on from the caller.
        unsafe {
            match self {
                Self::Cpu => cpu::pointer(to).copy_from(cpu::pointer(from), bytes),
                Self::Checked(checked) => {
                    let mut held = vec![0; bytes];
                    checked.read(from, &mut held)?;
                    self.upload(to, &held)?;
                }
                Self::Cuda(gpu) => gpu.copy(to, from, bytes)?,
            }
        }
        Ok(())
    }

    pub unsafe fn download(&self, address: u64, to: &mut [u8]) -> Result<()> {
        // SAFETY: passed on from the caller.
        unsafe {
            match self {
                Self::Cpu => cpu::pointer(address).copy_to(to.as_mut_ptr(), to.len()),
                Self::Checked(checked) => checked.read(address, to)?,
                Self::Cuda(gpu) => gpu.download(address, to)?,
            }
        }
        Ok(())
    }

    /// # Safety
    /// As for [`crate::Device::run`].
    pub unsafe fn run<K: Entry>(&self, kernel: &K) -> Result<()> {
        let Some(launch) = launch_of(kernel)? else { return Ok(()) };
        // SAFETY: passed on from the caller.
        unsafe {
            match self {
                Self::Cpu => cpu::run(kernel, launch),
                Self::Checked(checked) => checked.run(kernel, launch)?,
                Self::Cuda(gpu) => gpu.run(kernel, launch)?,
            }
        }
        Ok(())
    }

    /// Runs a series of launches, of which the largest has about so many `threads`.
    pub fn within_pool<T: Send>(&self, threads: usize, launches: impl FnOnce() -> T + Send) -> T {
        match self {
            Self::Cpu => cpu::within_pool(threads, launches),
            Self::Checked(_) | Self::Cuda(_) => launches(),
        }
    }

    pub fn synchronize(&self) -> Result<()> {
        match self {
            Self::Cpu | Self::Checked(_) => Ok(()),
            Self::Cuda(gpu) => gpu.synchronize(),
        }
    }
}

/// The kernel's launch, unless it is empty. All executors hold to the GPU's limit on blocks.
fn launch_of(kernel: &impl Entry) -> Result<Option<Launch>> {
    let (launch, limit) = (kernel.launch(), i32::MAX as u64);
    if launch.blocks as u64 > limit {
        let found = launch.blocks as u128;
        return Err(Error::TooLarge { what: "blocks in one launch", found, limit });
    }
    Ok((launch.blocks > 0).then_some(launch))
}
