//! The cycle's coefficients, two to a word.
//!
//! Each value keeps its exponent and 8 significant bits. Couplings and sinks that are all within
//! 0.4% make an operator that is so too, at any contrast, and the cycle needs no better.

/// The word that holds both values, rounded.
#[inline(always)]
pub(super) fn pack(values: [f32; 2]) -> u32 {
    let half = |value: f32| (value.to_bits() + 0x8000) >> 16;
    half(values[0]) << 16 | half(values[1])
}

/// The first or second value of a word.
#[inline(always)]
pub(super) fn unpack(word: u32, which: usize) -> f32 {
    f32::from_bits(if which == 0 { word & 0xffff_0000 } else { word << 16 })
}
