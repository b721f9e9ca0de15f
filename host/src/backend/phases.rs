//! A [`Block`] on the CPU: each phase is a loop over the threads.

use lanegrid_kernels::simt::{Atomic, Block, Index, Plain, Reader, Space, Thread, WARP};

/// Stands for all threads of a block at once.
pub(super) const ALL_THREADS: u32 = u32::MAX;

/// How a CPU executor reaches memory.
pub(super) trait Memory: Copy {
    /// False for an executor that takes the GPU's way through a kernel.
    const IS_SERIAL: bool = false;

    fn load<T: Plain>(self, thread: u32, space: Space, start: u64, index: usize) -> T;
    fn store<T: Plain>(self, thread: u32, space: Space, start: u64, index: usize, value: T);
    fn atomic(self, thread: u32, operation: Atomic, address: u64, value: u64);
    fn claim_global(self, thread: u32, address: u64) -> u64;
    fn claim_shared(self, thread: u32, address: u64) -> u32;
    fn barrier(self);
    fn await_earlier(self) {}
    fn prefetch(self, _address: u64) {}

    /// The same values, for [`Thread::vector`].
    #[inline(always)]
    fn in_registers<T: Plain, const N: usize>(self, values: [T; N]) -> [T; N] {
        values
    }
}

#[derive(Clone, Copy)]
pub(super) struct LoopBlock<M> {
    pub memory: M,
    pub index: u32,
    pub threads: u32,
}

#[derive(Clone, Copy)]
pub(super) struct LoopThread<M> {
    memory: M,
    index: u32,
}

impl<M: Memory> LoopBlock<M> {
    #[inline(always)]
    fn thread(self, index: usize) -> LoopThread<M> {
        LoopThread { memory: self.memory, index: index as u32 }
    }
}

impl<M: Memory> Reader for LoopBlock<M> {
    #[inline(always)]
    fn load<T: Plain>(self, space: Space, start: u64, index: impl Index) -> T {
        self.memory.load(ALL_THREADS, space, start, index.position())
    }
}

impl<M: Memory> Reader for LoopThread<M> {
    #[inline(always)]
    fn load<T: Plain>(self, space: Space, start: u64, index: impl Index) -> T {
        self.memory.load(self.index, space, start, index.position())
    }
}

impl<M: Memory> Thread for LoopThread<M> {
    #[inline(always)]
    fn index(self) -> u32 {
        self.index
    }

    #[inline(always)]
    fn store<T: Plain>(self, space: Space, start: u64, index: impl Index, value: T) {
        self.memory.store(self.index, space, start, index.position(), value);
    }

    #[inline(always)]
    fn atomic(self, operation: Atomic, address: u64, value: u64) {
        self.memory.atomic(self.index, operation, address, value);
    }

    #[inline(always)]
    fn claim_global(self, address: u64) -> u64 {
        self.memory.claim_global(self.index, address)
    }

    #[inline(always)]
    fn claim_shared(self, address: u64) -> u32 {
        self.memory.claim_shared(self.index, address)
    }

    #[inline(always)]
    fn prefetch(self, address: u64) {
        self.memory.prefetch(address);
    }

    #[inline(always)]
    fn pinned<T: Plain, const N: usize>(self, values: [T; N]) -> [T; N] {
        self.memory.in_registers(values)
    }
}

// Plain `for` loops, not iterator adaptors: a body that is not inlined into the executor would
// lose its vector instructions.
impl<M: Memory> Block for LoopBlock<M> {
    type Thread = LoopThread<M>;
    type Local<T: Copy> = Vec<T>;
    const IS_SERIAL: bool = M::IS_SERIAL;

    #[inline(always)]
    fn index(self) -> u32 {
        self.index
    }

    #[inline(always)]
    fn threads(self) -> u32 {
        self.threads
    }

    #[inline(always)]
    fn local<T: Copy>(self, body: impl Fn(Self::Thread) -> T) -> Vec<T> {
        let count = self.threads as usize;
        let mut values = Vec::with_capacity(count);
        for (index, value) in values.spare_capacity_mut()[..count].iter_mut().enumerate() {
            value.write(body(self.thread(index)));
        }
        // SAFETY: the loop wrote the first `count` values.
        unsafe { values.set_len(count) };
        values
    }

    #[inline(always)]
    fn update<T: Copy>(self, local: &mut Vec<T>, body: impl Fn(Self::Thread, &mut T)) {
        for (index, value) in local.iter_mut().enumerate() {
            body(self.thread(index), value);
        }
    }

    #[inline(always)]
    fn map<T: Copy, U: Copy>(self, local: &Vec<T>, body: impl Fn(Self::Thread, &T) -> U) -> Vec<U> {
        self.local(
            #[inline(always)]
            |thread| body(thread, &local[thread.index as usize]),
        )
    }

    #[inline(always)]
    fn own<T: Copy>(self, local: &Vec<T>, thread: Self::Thread) -> T {
        local[thread.index as usize]
    }

    #[inline(always)]
    fn spread(self, range: std::ops::Range<u32>, body: impl Fn(Self::Thread, usize)) {
        let (start, threads) = (range.start as usize, self.threads.max(1) as usize);
        for index in start..range.end as usize {
            body(self.thread((index - start) % threads), index);
        }
    }

    #[inline(always)]
    fn shuffle<T: Plain>(
        self,
        local: &mut Vec<T>,
        source: impl Fn(u32) -> u32,
        combine: impl Fn(u32, T, T) -> T,
    ) {
        for warp in local.as_chunks_mut::<{ WARP as usize }>().0 {
            let old = *warp;
            for (place, value) in (0..).zip(warp) {
                *value = combine(place, *value, old[(source(place) % WARP) as usize]);
            }
        }
    }

    #[inline(always)]
    fn fold_groups<T: Plain>(self, local: &mut Vec<T>, rounds: u32, combine: impl Fn(T, T) -> T) {
        for round in 0..rounds {
            for group in local.chunks_exact_mut(2 << round) {
                group[0] = combine(group[0], group[1 << round]);
            }
        }
    }

    #[inline(always)]
    fn sync(self) {
        self.memory.barrier();
    }

    #[inline(always)]
    fn narrowed(self, threads: u32) -> Self {
        if M::IS_SERIAL { Self { threads: threads.min(self.threads), ..self } } else { self }
    }

    #[inline(always)]
    fn await_earlier(self) {
        self.memory.await_earlier();
    }
}
