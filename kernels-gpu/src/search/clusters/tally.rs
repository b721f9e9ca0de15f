//! Counting in 32 periods at once: bit `p` of every word belongs to period `p`.

use crate::simt::array;
use core::ops::Add;

/// Where at least two of three words have a bit.
#[inline(always)]
fn majority(a: u32, b: u32, c: u32) -> u32 {
    a & b ^ c & (a ^ b)
}

/// Upper bounds on the slime among four chunks: 0, 1, 2 or 4, as two binary digits.
///
/// Three chunks count as four, which happens in one group of 200.
#[derive(Clone, Copy)]
pub(super) struct Quartet(pub [u32; 2]);

impl Quartet {
    /// The bounds for four chunks, given the periods in which each may have slime.
    #[inline(always)]
    pub fn new([a, b, c, d]: [u32; 4]) -> Self {
        let (ones, twos) = (a ^ b ^ c, majority(a, b, c));
        Self([ones ^ d | ones & twos, twos | ones & d])
    }
}

const DIGITS: usize = 7;

/// Counts in binary, lowest digit first. The last digit sticks, and stands for 64 or more.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Tally([u32; DIGITS]);

crate::plain!(Tally = 4 * DIGITS);

impl Tally {
    pub const ZERO: Self = Self([0; DIGITS]);

    /// What sticks: this count or any higher.
    const FULL: u32 = 1 << (DIGITS - 1);

    /// The same counts, if they are known to be below 64. That spares later sums a digit.
    #[inline(always)]
    pub fn small(self) -> Self {
        Self(array(|digit| if digit + 1 < DIGITS { self.0[digit] } else { 0 }))
    }

    /// What [`may_reach`](Self::may_reach) needs of a threshold: the complement of its digits.
    pub fn hurdle(threshold: u32) -> Self {
        Self(array(|digit| (threshold.min(Self::FULL) >> digit & 1).wrapping_sub(1)))
    }

    /// The periods whose count may be at least the threshold of this [`hurdle`](Self::hurdle).
    #[inline(always)]
    pub fn may_reach(self, hurdle: Self) -> u32 {
        (0..DIGITS).fold(u32::MAX, |carry, digit| majority(self.0[digit], hurdle.0[digit], carry))
    }

    /// A bound on `self + other` in all these periods. It is exact for one period, unless a term's
    /// last digit has stuck.
    #[inline(always)]
    pub fn most_with(self, other: Self, periods: u32) -> u16 {
        if (self.0[DIGITS - 1] | other.0[DIGITS - 1]) & periods != 0 {
            return u16::MAX;
        }
        let Self(sum) = self + other;
        (0..DIGITS).fold(0, |most, digit| most | u16::from(sum[digit] & periods != 0) << digit)
    }
}

impl From<Quartet> for Tally {
    #[inline(always)]
    fn from(Quartet([low, high]): Quartet) -> Self {
        Self([low & !high, high & !low, low & high, 0, 0, 0, 0])
    }
}

impl Add for Tally {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        let mut carry = 0;
        Self(array(|digit| {
            let (a, b) = (self.0[digit], other.0[digit]);
            let sum = if digit + 1 < DIGITS { a ^ b ^ carry } else { a | b | carry };
            carry = majority(a, b, carry);
            sum
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::{Quartet, Tally};

    #[test]
    fn a_quartet_counts_three_as_four() {
        let every_case = Tally::from(Quartet::new([0xAAAA, 0xCCCC, 0xF0F0, 0xFF00]));
        for chunks in 0..16_u32 {
            assert_eq!(
                every_case.most_with(Tally::ZERO, 1 << chunks),
                [0, 1, 2, 4, 4][chunks.count_ones() as usize]
            );
        }
    }

    #[test]
    fn a_tally_is_exact_up_to_64_and_never_wraps() {
        // Periods 0 to 3 gain 0, 1, 2 and 4 at each step.
        let (gains, mut tally) = (Tally::from(Quartet([0b1010, 0b1100])), Tally::ZERO);
        for steps in 0..100 {
            for threshold in 0..222 {
                let reaches = |gain: u32| u32::from(2 * gain * steps >= threshold.min(64));
                let expected = reaches(0) | reaches(1) << 1 | reaches(2) << 2 | reaches(4) << 3;
                assert_eq!((tally + tally).may_reach(Tally::hurdle(threshold)) & 0xF, expected);
            }
            let twice = if steps < 64 { 2 * steps as u16 } else { u16::MAX };
            assert_eq!(tally.most_with(tally, 0b11), twice);
            tally = tally + gains;
        }
    }
}
