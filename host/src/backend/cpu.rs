//! The CPU executor: blocks spread over rayon's threads, compiled for the vector unit at hand.

use super::phases::{LoopBlock, Memory};
use lanegrid_kernels::simt::{Atomic, Kernel, Launch, Plain, Quad, Space};
use rayon::prelude::*;
use std::alloc::Layout;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use sysinfo::{MemoryRefreshKind, RefreshKind, System};

/// Kernel threads in one task: about 5 µs of work at the least, against 1 µs to hand it over.
const TASK_THREADS: usize = 1024;

/// The widest access is 16 bytes. At this alignment the allocator gets zeroed pages for free.
fn layout(bytes: usize) -> Option<Layout> {
    Layout::from_size_align(bytes.max(1), align_of::<Quad<f32>>()).ok()
}

/// The machine's memory and swap, or no limit where the system does not tell.
pub fn capacity() -> usize {
    let memory = RefreshKind::nothing().with_memory(MemoryRefreshKind::everything());
    let system = System::new_with_specifics(memory).ok();
    let known = system.map(|system| system.total_memory() + system.total_swap());
    known.filter(|&bytes| bytes > 0).unwrap_or(u64::MAX).min(isize::MAX as u64) as usize
}

pub(super) fn allocate(bytes: usize) -> Option<u64> {
    // SAFETY: the layout is not empty.
    let start = unsafe { std::alloc::alloc_zeroed(layout(bytes)?) };
    ask_for_huge_pages(start, bytes);
    (!start.is_null()).then(|| start.expose_provenance() as u64)
}

/// Faulting in small pages takes a fifth of a set-up. If the system declines, nothing is lost.
pub(crate) fn ask_for_huge_pages(start: *const u8, bytes: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    let skipped = start.align_offset(HUGE_PAGE);
    let length = bytes.saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if length > 0 && !start.is_null() {
        // SAFETY: the advice changes no contents, wherever it points.
        #[cfg(target_os = "linux")]
        unsafe {
            libc::madvise(
                start.wrapping_add(skipped).cast_mut().cast(),
                length,
                libc::MADV_HUGEPAGE,
            )
        };
    }
}

/// # Safety
/// `address` came from `allocate(bytes)` and is not used again.
pub(super) unsafe fn free(address: u64, bytes: usize) {
    // SAFETY: passed on from the caller.
    unsafe { std::alloc::dealloc(pointer(address), layout(bytes).expect("it was allocated")) };
}

#[inline(always)]
pub(super) fn pointer(address: u64) -> *mut u8 {
    std::ptr::with_exposed_provenance_mut(address as usize)
}

/// Runs a series of launches of up to so many kernel `threads`. From one of rayon's own threads,
/// they save waking two others for each.
pub(super) fn within_pool<T: Send>(threads: usize, launches: impl FnOnce() -> T + Send) -> T {
    if threads > 4 * TASK_THREADS { rayon::scope(|_| launches()) } else { launches() }
}

/// # Safety
/// As for [`crate::Device::run`].
pub(super) unsafe fn run<K: Kernel>(kernel: &K, launch: Launch) {
    let per_task = TASK_THREADS.div_ceil(launch.threads as usize);
    let task = |task: usize| {
        let blocks = task * per_task..launch.blocks.min((task + 1) * per_task);
        #[cfg(target_arch = "x86_64")]
        if has_avx2() {
            // SAFETY: the features were just detected; the rest is passed on from the caller.
            return unsafe { run_blocks_avx2(kernel, launch, blocks) };
        }
        // SAFETY: passed on from the caller.
        unsafe { run_blocks::<K, false>(kernel, launch, blocks) }
    };
    match launch.blocks.div_ceil(per_task) {
        1 => task(0),
        tasks => (0..tasks).into_par_iter().for_each(task),
    }
}

#[cfg(target_arch = "x86_64")]
fn has_avx2() -> bool {
    use std::is_x86_feature_detected as has;
    has!("avx2") && has!("fma") && has!("bmi1") && has!("bmi2") && has!("lzcnt") && has!("popcnt")
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt")]
unsafe fn run_blocks_avx2<K: Kernel>(kernel: &K, launch: Launch, blocks: Range<usize>) {
    // SAFETY: passed on from the caller.
    unsafe { run_blocks::<K, true>(kernel, launch, blocks) }
}

#[inline(always)]
unsafe fn run_blocks<K: Kernel, const AVX2: bool>(
    kernel: &K,
    launch: Launch,
    blocks: Range<usize>,
) {
    // A private copy, which no store of the kernel can alias.
    let kernel = *kernel;
    let mut shared = vec![Quad([0_u32; 4]); launch.shared_bytes.div_ceil(16) as usize];
    let memory = Direct::<AVX2> { shared: shared.as_mut_ptr().cast() };
    for index in blocks {
        kernel.run(LoopBlock { memory, index: index as u32, threads: launch.threads });
    }
}

/// Unchecked access. It exists only inside [`run`], whose caller vouches for every address.
///
/// The parameter gives each instruction set its own copy of a kernel's closures. With one caller
/// they are inlined, and only then are they compiled for that set.
#[derive(Clone, Copy)]
struct Direct<const AVX2: bool> {
    shared: *mut u8,
}

impl<const AVX2: bool> Direct<AVX2> {
    #[inline(always)]
    fn locate<T>(self, space: Space, address: u64) -> *mut T {
        match space {
            Space::Shared => self.shared.wrapping_add(address as usize).cast(),
            _ => pointer(address).cast(),
        }
    }
}

// The index is added to a pointer: the vectoriser cannot follow the same sum in integers.
impl<const AVX2: bool> Memory for Direct<AVX2> {
    const IS_SERIAL: bool = true;

    #[inline(always)]
    fn load<T: Plain>(self, _: u32, space: Space, start: u64, index: usize) -> T {
        // SAFETY: see `Direct`.
        unsafe { self.locate::<T>(space, start).add(index).read() }
    }

    #[inline(always)]
    fn store<T: Plain>(self, _: u32, space: Space, start: u64, index: usize, value: T) {
        // SAFETY: see `Direct`.
        unsafe { self.locate::<T>(space, start).add(index).write(value) }
    }

    #[inline(always)]
    fn atomic(self, _: u32, operation: Atomic, address: u64, value: u64) {
        // SAFETY: see `Direct`. A plain access during the same launch would be a race.
        let word = unsafe { AtomicU64::from_ptr(self.locate(Space::Global, address)) };
        match operation {
            Atomic::Add => word.fetch_add(value, Ordering::Relaxed),
            Atomic::Min => word.fetch_min(value, Ordering::Relaxed),
            Atomic::Max => word.fetch_max(value, Ordering::Relaxed),
        };
    }

    #[inline(always)]
    fn claim_global(self, _: u32, address: u64) -> u64 {
        // SAFETY: as for `atomic`.
        let word = unsafe { AtomicU64::from_ptr(self.locate(Space::Global, address)) };
        word.fetch_add(1, Ordering::Relaxed)
    }

    /// One CPU thread runs the whole block.
    #[inline(always)]
    fn claim_shared(self, thread: u32, address: u64) -> u32 {
        let old: u32 = self.load(thread, Space::Shared, address, 0);
        self.store(thread, Space::Shared, address, 0, old.wrapping_add(1));
        old
    }

    #[inline(always)]
    fn barrier(self) {}

    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn prefetch(self, address: u64) {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        // SAFETY: a hint, which reads nothing and cannot fault.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(pointer(address).cast()) };
    }

    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn in_registers<T: Plain, const N: usize>(self, values: [T; N]) -> [T; N] {
        // SAFETY: the parameter is set only where the CPU has AVX2.
        if AVX2 { unsafe { super::avx::in_registers(values) } } else { values }
    }
}
