//! A lane's totals from the sums that blocks left, in an order fixed by the lane's shape.

use crate::block::reduce_bytes;
use crate::simt::{Block, Launch, Mut, Thread, WARP, array};

/// Sums that the blocks of an earlier launch left: `per_lane` for each lane.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Partials<const N: usize> {
    /// The sums.
    pub sums: Mut<[f64; N]>,
    /// How many each lane has.
    pub per_lane: u32,
}

impl<const N: usize> Partials<N> {
    /// One thread's share of a lane's total.
    #[inline(always)]
    pub(super) fn share(self, block: impl Block, thread: impl Thread) -> [f64; N] {
        let sums = self.sums.skip(block.index() as usize * self.per_lane as usize);
        share_of(block, thread, sums, self.per_lane)
    }
}

/// One thread's share of the total of `count` sums.
#[inline(always)]
pub fn share_of<const N: usize>(
    block: impl Block,
    thread: impl Thread,
    sums: Mut<[f64; N]>,
    count: u32,
) -> [f64; N] {
    let (mut total, mut index) = ([0.0; N], thread.index());
    // Four loads at a time, so that their latencies overlap.
    while index < count {
        for _ in 0..4 {
            let part = if index < count { sums.get(thread, index) } else { [0.0; N] };
            total = array(|k| total[k] + part[k]);
            index += block.threads();
        }
    }
    total
}

/// One block for each lane, which adds up about `sums` partial sums.
pub fn lane_launch(lanes: u32, sums: u32) -> Launch {
    let threads = sums.div_ceil(4).next_multiple_of(WARP).clamp(WARP, 1024);
    Launch { blocks: lanes as usize, threads, shared_bytes: reduce_bytes::<[f64; 4]>() }
}
