//! Reductions in a fixed order, so that their bits never depend on the run.

use crate::simt::{Block, Plain, Shared, Thread, WARP, array};

/// The shared memory that [`reduce`] needs for values of type `T`.
pub const fn reduce_bytes<T>() -> u32 {
    WARP * size_of::<T>() as u32
}

/// Gives each thread the combined values of its group of `2^rounds` neighbours in a warp.
#[inline(always)]
pub fn butterfly<B: Block, T: Plain>(
    block: B,
    values: &mut B::Local<T>,
    rounds: u32,
    combine: impl Fn(T, T) -> T,
) {
    for round in 0..rounds {
        block.shuffle(values, |place| place ^ 1 << round, |_, own, other| combine(own, other));
    }
}

/// Combines all threads' values and hands the result to `finish`, in thread 0. One barrier.
///
/// The order is a tree within each warp, then warp after warp. Further warps that hold only
/// neutral values therefore leave the result as it is.
#[inline(always)]
pub fn reduce<B: Block, T: Plain>(
    block: B,
    scratch: Shared<T>,
    mut values: B::Local<T>,
    combine: impl Fn(T, T) -> T,
    finish: impl Fn(B::Thread, T),
) {
    block.fold_groups(&mut values, WARP.ilog2(), &combine);
    block.update(&mut values, |thread, value| {
        if thread.index() % WARP == 0 {
            scratch.set(thread, thread.index() / WARP, *value);
        }
    });
    block.sync();
    block.update(&mut values, |thread, value| {
        if thread.index() == 0 {
            let (mut first, warps) = (1, block.threads() / WARP);
            // Seven at a time, so that their loads overlap: all of a usual block's.
            while first < warps {
                for k in 0..7 {
                    if first + k < warps {
                        *value = combine(*value, scratch.get(thread, first + k));
                    }
                }
                first += 7;
            }
            finish(thread, *value);
        }
    });
}

/// [`reduce`] for `N` sums at once.
#[inline(always)]
pub fn sum<B: Block, const N: usize>(
    block: B,
    scratch: Shared<[f64; N]>,
    values: B::Local<[f64; N]>,
    finish: impl Fn(B::Thread, [f64; N]),
) {
    reduce(block, scratch, values, |a, b| array(|k| a[k] + b[k]), finish);
}
