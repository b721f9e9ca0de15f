//! Ranges as callers write them.

use std::ops::{Bound, Range, RangeBounds};

/// The half-open form of `bounds`, where `..` is `0..len`. It saturates, and is not yet checked.
pub(crate) fn resolve<T: Copy>(
    bounds: impl RangeBounds<T>,
    len: u64,
    widen: impl Fn(T) -> u64,
) -> Range<u64> {
    let start = match bounds.start_bound() {
        Bound::Included(&first) => widen(first),
        Bound::Excluded(&before) => widen(before).saturating_add(1),
        Bound::Unbounded => 0,
    };
    let end = match bounds.end_bound() {
        Bound::Included(&last) => widen(last).saturating_add(1),
        Bound::Excluded(&end) => widen(end),
        Bound::Unbounded => len,
    };
    start..end
}
