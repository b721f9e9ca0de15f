//! The search for Minecraft's slime chunks.
//!
//! [`cell`] has the game's test and the algebra that the fast kernels rest on. [`Direct`] tries
//! every candidate; [`Tiles`], [`Sieve`] and [`Classes`] rule most out by parity, which overlooks
//! chunks whose first draw is rejected, and [`Rejected`] finds those. Each candidate that is left
//! goes through the game's own test, so a kernel may report a hit twice but never a false one.

pub mod cell;
mod classes;
pub mod clusters;
mod direct;
mod rejected;
mod sieve;
mod survivors;
mod target;
mod tiles;

pub use classes::Classes;
pub use direct::Direct;
pub use rejected::{Rejected, Rejections};
pub use sieve::{Sieve, TABLE_WORDS};
pub use target::{CORE_SIDE, Core, PatternCell, Queue, Record, Region, Target};
pub use tiles::Tiles;

crate::entry::entries! {
    search_direct: Direct, barriers = 0;
    search_tiles: Tiles, barriers = 2, registers = 64;
    search_sieve: Sieve, barriers = 3, registers = 72;
    search_classes: Classes, barriers = 1, registers = 64;
    search_rejected: Rejected, barriers = 0;
    clusters_paint: clusters::Paint, barriers = 1, registers = 128;
    clusters_mend: clusters::Mend, barriers = 0;
    clusters_score: clusters::Score, barriers = 2, registers = 80;
    clusters_enrol: clusters::Enrol, barriers = 0;
    clusters_census: clusters::Census, barriers = 3, registers = 96;
    clusters_amend: clusters::Amend, barriers = 0;
    clusters_screen: clusters::Screen, barriers = 2, registers = 128;
    clusters_recount: clusters::Recount, barriers = 2;
}

/// The places of a word's set bits, lowest first.
#[inline(always)]
fn ones(mut word: u32) -> impl Iterator<Item = u32> {
    core::iter::from_fn(move || {
        let place = (word != 0).then_some(word.trailing_zeros());
        word &= word.wrapping_sub(1);
        place
    })
}

/// The word whose bit `k` is `bit(k)`.
#[inline(always)]
fn pack(bit: impl Fn(usize) -> bool) -> u32 {
    let mut word = 0;
    for k in 0..32 {
        word |= u32::from(bit(k)) << k;
    }
    word
}

/// The 32 bits from bit `shift % 32` of `low` on, continued in `high`.
#[inline(always)]
fn funnel(low: u32, high: u32, shift: u32) -> u32 {
    let shift = shift % 32;
    low >> shift | (high << 1) << (shift ^ 31)
}

/// A word with the lowest `count` bits set, or all.
#[inline(always)]
fn lowest(count: u32) -> u32 {
    if count < 32 { (1 << count) - 1 } else { u32::MAX }
}
