//! Large arrays on the host: making them, and copying them from one memory order to another.

use super::element_count;
use crate::Result;
use crate::backend::ask_for_huge_pages;
use crate::buffer::host_is_full;
use bytemuck::Zeroable;
use ndarray::{ArrayViewD, ArrayViewMutD, Axis};

/// The elements of a block that is copied as a whole. Both its sides stay in cache meanwhile.
const BLOCK_ELEMENTS: usize = 1 << 12;

/// Zeros for an array of `shape`, or an error where `Vec` would abort. No page of a large array is
/// touched yet, so the threads that fill it share that cost.
pub fn host_zeros<T: Zeroable>(shape: &[usize]) -> Result<Vec<T>> {
    let len = element_count(shape)?;
    let values: Vec<T> = bytemuck::try_zeroed_vec(len).map_err(|()| host_is_full::<T>(len))?;
    ask_for_huge_pages(values.as_ptr().cast(), size_of_val(&values[..]));
    Ok(values)
}

/// Copies between views of one shape and any strides, on all threads.
///
/// Halving the longest axis leads to nearly cubic blocks, which use whole cache lines of both
/// views, whichever axis runs fastest in each.
pub(super) fn copy<T: Copy + Send + Sync>(from: ArrayViewD<'_, T>, mut to: ArrayViewMutD<'_, T>) {
    let longest = (0..from.ndim()).map(Axis).max_by_key(|&axis| from.len_of(axis));
    let Some(axis) = longest.filter(|_| from.len() > BLOCK_ELEMENTS) else {
        return to.assign(&from);
    };
    let middle = from.len_of(axis) / 2;
    let (from, to) = (from.split_at(axis, middle), to.split_at(axis, middle));
    rayon::join(|| copy(from.0, to.0), || copy(from.1, to.1));
}
