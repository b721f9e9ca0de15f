//! The CUDA executor: one stream of a GPU.

mod card;
mod driver;
mod early;
mod graph;

pub(crate) use card::list;
pub(crate) use graph::{Graph, GraphBuilder};

use crate::{Error, Result};
use card::Card;
use cust::sys;
use driver::call;
use lanegrid_kernels::entry::Entry;
use lanegrid_kernels::simt::Launch;
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub(crate) struct Gpu {
    context: Arc<Context>,
    stream: sys::CUstream,
    owns_stream: bool,
}

// SAFETY: a stream works from any thread that has entered its context.
unsafe impl Send for Gpu {}
// SAFETY: as above.
unsafe impl Sync for Gpu {}

/// A card, and the right to use one of its streams.
struct Context {
    card: Arc<Card>,
    /// Threads take turns. Their work shares a stream anyway, and CUDA's debugging tools lose
    /// track of launches that race for one.
    turn: Mutex<()>,
}

impl Context {
    fn new(card: Arc<Card>) -> Arc<Self> {
        Arc::new(Self { card, turn: Mutex::new(()) })
    }

    /// Makes it current, and keeps other threads out while the guard lives.
    fn enter(&self) -> Result<MutexGuard<'_, ()>> {
        let turn = self.turn.lock().unwrap_or_else(PoisonError::into_inner);
        self.card.make_current().map(|()| turn)
    }
}

impl Gpu {
    pub fn open(ordinal: u32) -> Result<Self> {
        Card::start(ordinal)
            .and_then(|card| Self::on_new_stream(Arc::new(card)))
            .map_err(driver::advise)
    }

    pub fn sibling(&self) -> Result<Self> {
        Self::on_new_stream(self.context.card.clone())
    }

    /// # Safety
    /// `stream` belongs to this GPU's context, and outlives the result.
    pub unsafe fn open_on_stream(ordinal: u32, stream: *mut c_void) -> Result<Self> {
        let context = Context::new(Arc::new(Card::start(ordinal).map_err(driver::advise)?));
        Ok(Self { context, stream: stream.cast(), owns_stream: false })
    }

    fn on_new_stream(card: Arc<Card>) -> Result<Self> {
        card.make_current()?;
        let (mut stream, non_blocking) = (null_mut(), sys::CUstream_flags::CU_STREAM_NON_BLOCKING);
        // SAFETY: `stream` outlives the call.
        unsafe { call!(cuStreamCreate(&mut stream, non_blocking as u32)) }?;
        Ok(Self { context: Context::new(card), stream, owns_stream: true })
    }

    /// The context must have been entered.
    fn function<K: Entry>(&self) -> Result<sys::CUfunction> {
        self.context.card.function(K::POINT.name)
    }

    pub fn description(&self) -> String {
        self.context.card.description.clone()
    }

    pub fn multiprocessors(&self) -> usize {
        self.context.card.multiprocessors as usize
    }

    pub fn memory(&self) -> usize {
        self.context.card.memory
    }

    pub fn allocate(&self, bytes: usize) -> Result<Option<u64>> {
        let _turn = self.context.enter()?;
        let (mut address, pool) = (0, self.context.card.pool);
        // SAFETY: `address` outlives the call.
        match unsafe {
            call!(cuMemAllocFromPoolAsync(&mut address, bytes.max(1), pool, self.stream))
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
        let (function, Launch { blocks, threads, shared_bytes }) = (self.function::<K>()?, launch);
        // SAFETY: the entry point takes one `K`, which the driver copies before it returns. The
        // caller vouches for what the kernel does.
        unsafe {
            call!(cuLaunchKernel(
                function,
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
        // SAFETY: the stream outlives `self`.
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
        if self.owns_stream {
            // SAFETY: all buffers and graphs on the stream have been dropped.
            _ = unsafe { call!(cuStreamDestroy_v2(self.stream)) };
        }
    }
}
