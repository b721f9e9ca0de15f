//! Large arrays on the host: making them, and copying them from one memory order to another.

use super::element_count;
use crate::{Error, Result};
use bytemuck::Zeroable;
use ndarray::{ArrayViewD, ArrayViewMutD, Axis};

/// The elements of a block that is copied as a whole. Both its sides stay in cache meanwhile.
const BLOCK_ELEMENTS: usize = 1 << 12;

/// Zeros for an array of `shape`, or an error where `Vec` would abort. No page of a large array is
/// touched yet, so the threads that fill it share that cost.
pub fn host_zeros<T: Zeroable>(shape: &[usize]) -> Result<Vec<T>> {
    let len = element_count(shape)?;
    let values = bytemuck::try_zeroed_vec(len).map_err(|()| Error::OutOfMemory {
        device: "the host".to_owned(),
        requested: len as u128 * size_of::<T>() as u128,
        in_use: 0,
    });
    #[cfg(target_os = "linux")]
    let values = values.inspect(|values| ask_for_huge_pages(values));
    values
}

/// Faulting in small pages takes longer than reading a file into them. If the system declines,
/// nothing is lost.
#[cfg(target_os = "linux")]
fn ask_for_huge_pages<T>(values: &[T]) {
    const HUGE_PAGE: usize = 2 << 20;
    let start = values.as_ptr().cast::<u8>();
    let skipped = start.align_offset(HUGE_PAGE);
    let length = size_of_val(values).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if length > 0 {
        // SAFETY: the range lies inside `values`, and the advice changes no contents.
        unsafe { libc::madvise(start.add(skipped).cast_mut().cast(), length, libc::MADV_HUGEPAGE) };
    }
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
