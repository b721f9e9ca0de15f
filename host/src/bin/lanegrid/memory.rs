//! Refusing arrays that the host cannot hold, before they are read.
//!
//! The system grants each allocation that would fit alone, and kills the process once too many are
//! filled. So their sum has to be checked.

use anyhow::{Result, ensure};
use lanegrid::host_capacity;
use lanegrid::ranks::Ranks;

const MIB: u128 = 1 << 20;

/// What an array of `T` takes.
pub fn bytes<T>(shape: &[usize]) -> u128 {
    shape.iter().fold(size_of::<T>() as u128, |bytes, &axis| bytes.saturating_mul(axis as u128))
}

/// What this rank's lanes of it take. An array with only a lane's `axes` is held whole.
pub fn share_bytes<T>(ranks: &Ranks, shape: &[usize], axes: usize) -> u128 {
    let (batch, lane) = shape.split_at(shape.len() - axes);
    bytes::<T>(lane) * batch.first().map_or(1, |&lanes| ranks.share(lanes).len()) as u128
}

/// Fails if arrays of these sizes cannot be held together.
pub fn expect_room(arrays: impl IntoIterator<Item = u128>) -> Result<()> {
    let needed = arrays.into_iter().sum::<u128>();
    let available = address_space_bytes().unwrap_or(u128::MAX).min(host_capacity() as u128);
    ensure!(
        needed <= available,
        "the arrays need {} MiB of host memory, but {} MiB are available",
        needed.div_ceil(MIB),
        available / MIB
    );
    Ok(())
}

/// The limit of `ulimit -v` on Linux, if one is set.
fn address_space_bytes() -> Option<u128> {
    let limits = std::fs::read_to_string("/proc/self/limits").ok()?;
    limits.split_once("Max address space")?.1.split_whitespace().next()?.parse().ok()
}
