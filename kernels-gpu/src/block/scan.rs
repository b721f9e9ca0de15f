//! Exclusive prefix sums: across a block, and across an array in two kernels.

use super::{reduce, reduce_bytes};
use crate::simt::{Block, Const, Kernel, Launch, Mut, Plain, Shared, Thread, WARP};
use crate::tuning::{MAP_THREADS, SCAN_RUN};

/// Values that one block scans.
pub const SCAN_CHUNK: usize = MAP_THREADS as usize * SCAN_RUN;

/// Gives each thread the values of all earlier threads, combined. One barrier.
///
/// `combine` is associative and commutative, and the default value is neutral for it.
/// `scratch` holds one value for each warp.
#[inline(always)]
pub fn exclusive_scan<B: Block, T: Plain + Default>(
    block: B,
    scratch: Shared<T>,
    values: &B::Local<T>,
    combine: impl Fn(T, T) -> T,
) -> B::Local<T> {
    // Each thread holds the sum in its warp without and with its own value.
    let mut sums = block.map(values, |_, &value| [T::default(), value]);
    for round in 0..WARP.ilog2() {
        let distance = 1 << round;
        block.shuffle(
            &mut sums,
            |place| place.wrapping_sub(distance),
            |place, own, other| {
                if place < distance { own } else { own.map(|sum| combine(sum, other[1])) }
            },
        );
    }
    block.update(&mut sums, |thread, sum| {
        if thread.index() % WARP == WARP - 1 {
            scratch.set(thread, thread.index() / WARP, sum[1]);
        }
    });
    block.sync();
    block.map(&sums, |thread, sum| {
        (0..thread.index() / WARP)
            .fold(sum[0], |total, warp| combine(total, scratch.get(thread, warp)))
    })
}

/// The indices of one thread's run of values.
#[inline(always)]
fn run_of(block: impl Block, thread: impl Thread, count: usize) -> core::ops::Range<usize> {
    let first = block.index() as usize * SCAN_CHUNK + thread.index() as usize * SCAN_RUN;
    first..count.min(first + SCAN_RUN)
}

fn chunks(count: usize) -> Launch {
    let blocks = count.div_ceil(SCAN_CHUNK);
    Launch { blocks, threads: MAP_THREADS, shared_bytes: reduce_bytes::<u64>() }
}

/// Sums each chunk of [`SCAN_CHUNK`] values.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ScanTotals {
    /// The values.
    pub values: Const<u64>,
    /// How many there are.
    pub count: usize,
    /// One sum for each chunk.
    pub totals: Mut<u64>,
}

impl Kernel for ScanTotals {
    fn launch(&self) -> Launch {
        chunks(self.count)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let sums = block.local(|thread| {
            run_of(block, thread, self.count).map(|index| self.values.get(thread, index)).sum()
        });
        let store = |thread, total| self.totals.set(thread, block.index(), total);
        reduce(block, Shared::START, sums, |a: u64, b| a + b, store);
    }
}

/// Replaces each value by the sum of all before it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ScanChunks {
    /// The values.
    pub values: Mut<u64>,
    /// How many there are.
    pub count: usize,
    /// The sum before each chunk; null if there is only one.
    pub offsets: Const<u64>,
}

impl Kernel for ScanChunks {
    fn launch(&self) -> Launch {
        chunks(self.count)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let offset =
            if self.offsets.is_null() { 0 } else { self.offsets.get(block, block.index()) };
        let sums = block.local(|thread| {
            run_of(block, thread, self.count).map(|index| self.values.get(thread, index)).sum()
        });
        let mut before = exclusive_scan(block, Shared::START, &sums, |a: u64, b| a + b);
        block.update(&mut before, |thread, before| {
            for index in run_of(block, thread, self.count) {
                let value = self.values.get(thread, index);
                self.values.set(thread, index, offset + *before);
                *before += value;
            }
        });
    }
}
