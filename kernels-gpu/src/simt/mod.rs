//! The machine that kernels are written for: blocks of threads, their memory and their barriers.
//!
//! Kernel bodies are safe code with unchecked indices. That is sound because every access needs a
//! [`Block`] or a [`Thread`], which only an executor hands out, inside an `unsafe` launch whose
//! caller vouches for the indices.

#[cfg(target_arch = "nvptx64")]
pub(crate) mod gpu;
mod math;
mod memory;

use core::ops::Range;

pub use math::{Real, fma};
pub use memory::{Atomic, Const, Index, Mut, Pair, Plain, Quad, Shared, Space, Via};

/// Threads that can exchange registers without shared memory.
pub const WARP: u32 = 32;

/// The shared memory that a block can have on every GPU from Ampere on.
pub const MOST_SHARED_BYTES: u32 = 99 << 10;

/// `[element(0), …, element(N − 1)]`.
///
/// Hot kernels use this for `from_fn` and `map`, whose layers the CPU's compiler leaves as calls,
/// outside the code that it builds for the vector unit.
#[inline(always)]
pub fn array<T: Copy, const N: usize>(mut element: impl FnMut(usize) -> T) -> [T; N] {
    let mut array = [core::mem::MaybeUninit::uninit(); N];
    for index in 0..N {
        array[index].write(element(index));
    }
    // SAFETY: the loop wrote every element, and `MaybeUninit<T>` has the layout of `T`.
    unsafe { array.as_ptr().cast::<[T; N]>().read() }
}

/// `value`, anew: the GPU's compiler can neither predict it nor move its uses out of a loop.
#[inline(always)]
pub fn opaque(value: u32) -> u32 {
    #[cfg(target_arch = "nvptx64")]
    let value = gpu::opaque(value);
    value
}

/// An index, by a load of its own. A CPU would take it out of a vector, which is slower.
#[inline(always)]
pub fn singly(index: &u32) -> u32 {
    // SAFETY: it is a reference.
    if cfg!(target_arch = "nvptx64") { *index } else { unsafe { core::ptr::read_volatile(index) } }
}

/// The size of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Launch {
    /// Blocks, along one axis: the other axes of a CUDA grid stop at 65535.
    pub blocks: usize,
    /// Threads in each block: a multiple of [`WARP`], at most 1024.
    pub threads: u32,
    /// Shared memory for each block: at most [`MOST_SHARED_BYTES`].
    pub shared_bytes: u32,
}

impl Launch {
    /// The launch of a kernel whose body is [`Block::items`].
    pub fn items(count: usize) -> Self {
        let threads = crate::tuning::MAP_THREADS;
        Self { blocks: count.div_ceil(threads as usize), threads, shared_bytes: 0 }
    }
}

/// A kernel and its arguments. Implementors are `#[repr(C)]`, so both targets lay them out alike.
pub trait Kernel: Copy + Send + Sync + 'static {
    /// Whether its blocks may start before earlier launches have ended. They then take whatever
    /// those write as [`Mut`], and touch none of that before [`Block::await_earlier`].
    const STARTS_EARLY: bool = false;

    /// The launch that these arguments need.
    fn launch(&self) -> Launch;

    /// The work of one block. Mark it `#[inline(always)]`, so that the CPU executor can compile
    /// it for the vector instructions that it finds.
    fn run(&self, block: impl Block);
}

/// The right to read memory: a [`Thread`] alone, or all threads of a [`Block`] alike.
pub trait Reader: Copy {
    /// Reads an element of the array at `start`. Kernels call a pointer's `get` instead.
    fn load<T: Plain>(self, space: Space, start: u64, index: impl Index) -> T;
}

/// One thread of a block, during one phase.
pub trait Thread: Reader {
    /// The thread's place in its block.
    fn index(self) -> u32;

    /// Writes an element of the array at `start`. Kernels call a pointer's `set` instead.
    fn store<T: Plain>(self, space: Space, start: u64, index: impl Index, value: T);

    /// Updates the global `u64` at `address` indivisibly.
    fn atomic(self, operation: Atomic, address: u64, value: u64);

    /// Adds 1 to the global `u64` at `address` indivisibly, and returns what it held.
    fn claim_global(self, address: u64) -> u64;

    /// Adds 1 to the shared `u32` at `address` indivisibly, and returns what it held.
    fn claim_shared(self, address: u64) -> u32;

    /// [`array()`], in one piece. A CPU gets it in vector registers, and so takes all that leads there
    /// by vectors too. Left to itself, its compiler does that for some elements and not for others.
    #[inline(always)]
    fn vector<T: Plain, const N: usize>(self, element: impl FnMut(usize) -> T) -> [T; N] {
        self.pinned(array(element))
    }

    /// The [`vector`](Self::vector) of these values.
    #[inline(always)]
    fn pinned<T: Plain, const N: usize>(self, values: [T; N]) -> [T; N] {
        values
    }

    /// Hints that some block will soon read the global `address`.
    #[inline(always)]
    fn prefetch(self, _address: u64) {}
}

/// A block of threads, programmed as phases.
///
/// Code outside the closures runs alike in all threads, so a barrier cannot diverge. On the GPU a
/// closure is the thread's own body; on the CPU it is the body of a loop over the threads.
pub trait Block: Reader {
    /// A thread of this block.
    type Thread: Thread;
    /// One `T` for each thread, which outlives a phase: registers on the GPU.
    type Local<T: Copy>;

    /// Whether one core takes the threads in turn, so that only a thread's own arrays fill a vector unit.
    const IS_SERIAL: bool = false;

    /// [`IS_SERIAL`](Self::IS_SERIAL), where the type has no name.
    #[inline(always)]
    fn is_serial(self) -> bool {
        Self::IS_SERIAL
    }

    /// The block's place in the launch.
    fn index(self) -> u32;

    /// The number of threads.
    fn threads(self) -> u32;

    /// Runs `body` in every thread, and keeps what each returns.
    fn local<T: Copy>(self, body: impl Fn(Self::Thread) -> T) -> Self::Local<T>;

    /// Runs `body` in every thread, on that thread's value.
    fn update<T: Copy>(self, local: &mut Self::Local<T>, body: impl Fn(Self::Thread, &mut T));

    /// Runs `body` in every thread, on that thread's value, and keeps what each returns.
    fn map<T: Copy, U: Copy>(
        self,
        local: &Self::Local<T>,
        body: impl Fn(Self::Thread, &T) -> U,
    ) -> Self::Local<U>;

    /// A thread's own value, for a phase that works on more than one.
    fn own<T: Copy>(self, local: &Self::Local<T>, thread: Self::Thread) -> T;

    /// Within each warp, replaces the value of the thread at place `k` by
    /// `combine(k, own, other)`, where `other` is the old value at place `source(k) % WARP`.
    fn shuffle<T: Plain>(
        self,
        local: &mut Self::Local<T>,
        source: impl Fn(u32) -> u32,
        combine: impl Fn(u32, T, T) -> T,
    );

    /// Gives the first of every `2^rounds` threads their combined values, by a tree within their warp.
    #[inline(always)]
    fn fold_groups<T: Plain>(
        self,
        local: &mut Self::Local<T>,
        rounds: u32,
        combine: impl Fn(T, T) -> T,
    ) {
        crate::block::butterfly(self, local, rounds, combine);
    }

    /// Runs `body` for each index of `range`, dealt out to the threads in turn. On the CPU that is
    /// one plain loop, which vectorises.
    fn spread(self, range: Range<u32>, body: impl Fn(Self::Thread, usize));

    /// Waits for all threads. What any of them wrote before is visible to all of them after.
    fn sync(self);

    /// The block for work that needs only the first `threads`: whole warps, if it shuffles. A
    /// [serial](Self::IS_SERIAL) one leaves out the others, and any other keeps them for its barriers.
    #[inline(always)]
    fn narrowed(self, _threads: u32) -> Self {
        self
    }

    /// Waits for all earlier launches, in a kernel that [starts early](Kernel::STARTS_EARLY).
    fn await_earlier(self);

    /// The same block, of whose threads the compiler knows nothing yet. It would otherwise move all
    /// that follows from their indices out of a long loop, and run out of registers.
    #[inline(always)]
    fn afresh(self) -> Self {
        self
    }

    /// Runs `body` in every thread.
    #[inline(always)]
    fn each(self, body: impl Fn(Self::Thread)) {
        self.local(body);
    }

    /// Runs `body` once for each item of `0..count`, one to a thread of [`Launch::items`].
    #[inline(always)]
    fn items(self, count: usize, body: impl Fn(Self::Thread, usize)) {
        let first = self.index() as usize * self.threads() as usize;
        self.each(|thread| {
            let item = first + thread.index() as usize;
            if item < count {
                body(thread, item);
            }
        });
    }
}
