//! The checks that keep every kernel in range.

use super::MatrixError;
use crate::{Error, Result};
use rayon::prelude::*;

/// The most rows, columns or entries. A negative index, read as unsigned, lies above it.
pub(super) const MOST_INDEX: u64 = i64::MAX as u64;

mod sealed {
    pub trait Integer: Copy + Send + Sync + std::fmt::Debug + 'static {
        fn exact(self) -> i128;

        #[inline(always)]
        fn unsigned(self) -> u64 {
            self.exact() as u64
        }
    }
}

/// A type of offsets, rows and columns: `u32`, `u64`, `usize`, `i32` or `i64`.
pub trait Index: sealed::Integer {}

macro_rules! index {
    ($($type:ty),+) => {$(
        impl Index for $type {}
        impl sealed::Integer for $type {
            #[inline(always)]
            fn exact(self) -> i128 {
                self as i128
            }
        }
    )+};
}
index!(u32, u64, usize, i32, i64);

pub(super) fn at_most(what: &'static str, found: u64, limit: u64) -> Result<()> {
    if found > limit {
        return Err(Error::TooLarge { what, found: found.into(), limit });
    }
    Ok(())
}

pub(super) fn shape([rows, columns]: [u64; 2]) -> Result<()> {
    at_most("rows", rows, MOST_INDEX).and(at_most("columns", columns, MOST_INDEX))
}

pub(super) fn length<T>(array: &'static str, values: &[T], expected: u64) -> Result<()> {
    if values.len() as u64 != expected {
        return Err(MatrixError::Length { array, expected, found: values.len() }.into());
    }
    Ok(())
}

/// Every index is below `bound`, which is at most 2⁶³.
pub(super) fn below<I: Index>(array: &'static str, indices: &[I], bound: u64) -> Result<()> {
    let expected = |_| format!("at least 0 and below {bound}");
    each(array, indices, |position| indices[position].unsigned() < bound, expected)
}

/// The offsets of `stored` rows start at 0 and never fall. Returns the last: the entries.
pub(super) fn offsets<I: Index>(offsets: &[I], stored: u64) -> Result<u64> {
    length("offsets", offsets, stored + 1)?;
    each("offsets", &offsets[..1], |_| offsets[0].exact() == 0, |_| "0".to_owned())?;
    let before = |position: usize| offsets[position.saturating_sub(1)].exact();
    let expected = |position| format!("at least the {} before it", before(position));
    each("offsets", offsets, |position| offsets[position].exact() >= before(position), expected)?;
    let entries = offsets[stored as usize].unsigned();
    at_most("entries", entries, MOST_INDEX).map(|()| entries)
}

/// The stored rows of a hypersparse matrix rise, and stay below `bound`.
pub(super) fn stored_rows<I: Index>(rows: &[I], bound: u64) -> Result<()> {
    below("rows", rows, bound)?;
    let before = |position: usize| rows[position - 1].exact();
    let expected = |position| format!("more than the {} before it", before(position));
    let rises = |position: usize| position == 0 || rows[position].exact() > before(position);
    each("rows", rows, rises, expected)
}

/// Reports the first position that is not sound.
fn each<I: Index>(
    array: &'static str,
    indices: &[I],
    is_sound: impl Fn(usize) -> bool + Sync,
    expected: impl Fn(usize) -> String,
) -> Result<()> {
    const TASK: usize = 1 << 16;
    let first_fault = |task: usize| {
        (task * TASK..indices.len().min((task + 1) * TASK)).find(|&position| !is_sound(position))
    };
    let tasks = (0..indices.len().div_ceil(TASK)).into_par_iter();
    let Some(position) = tasks.find_map_first(first_fault) else { return Ok(()) };
    let (expected, found) = (expected(position), indices[position].exact());
    Err(MatrixError::Index { array, position, expected, found }.into())
}
