//! Division by a number that the host knows beforehand. A GPU has no instruction for it.

/// A positive `d`, with `m = ⌊(2⁶⁴ − 1) / d⌋`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Divisor {
    multiplier: u64,
    value: u32,
}

impl Divisor {
    pub fn new(value: u32) -> Self {
        Self { multiplier: u64::MAX / u64::from(value), value }
    }

    #[inline(always)]
    pub fn get(self) -> u32 {
        self.value
    }

    /// The quotient and the remainder of `n / d`. The first is `⌊(n + 1) m / 2⁶⁴⌋`, since that
    /// fraction is below `(n + 1) / d` by at most `2⁻³² < 1 / d`.
    #[inline(always)]
    pub fn divide(self, n: u32) -> (u32, u32) {
        let quotient = (((u128::from(n) + 1) * u128::from(self.multiplier)) >> u64::BITS) as u32;
        (quotient, n - quotient * self.value)
    }
}

#[cfg(test)]
mod tests {
    use super::Divisor;

    #[test]
    fn it_is_exact_on_both_sides_of_a_multiple() {
        for d in [1, 2, 3, 7, 641, 65_535, 65_536, 1 << 31, u32::MAX - 1, u32::MAX] {
            let last_multiple = u32::MAX / d * d;
            for n in [0, d - 1, d, last_multiple - 1, last_multiple, u32::MAX] {
                assert_eq!(Divisor::new(d).divide(n), (n / d, n % d), "{n} / {d}");
            }
        }
    }
}
