//! Each lane is scaled by powers of two, which is exact, so that no result depends on its units.

use super::Cells;
use crate::simt::{Const, Reader};

/// An absolute value as bits. Their integer order is that of the values, with infinity and then
/// NaN on top, so one atomic maximum finds both a lane's scale and whether it is finite.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Magnitude(pub u64);

impl Magnitude {
    /// The magnitude of `value`.
    #[inline(always)]
    pub fn of(value: f64) -> Self {
        Self(value.to_bits() & (u64::MAX >> 1))
    }

    /// Whether it is neither infinite nor NaN.
    #[inline(always)]
    pub fn is_finite(self) -> bool {
        self.0 < f64::INFINITY.to_bits()
    }

    /// The binary exponent, within the range where both it and its negative are normal.
    #[inline(always)]
    fn exponent(self) -> i32 {
        ((self.0 >> 52) as i32 - 1023).clamp(-1022, 1022)
    }

    /// The power of two that brings this magnitude near 1.
    #[inline(always)]
    pub fn normaliser(self) -> f64 {
        power_of_two(-self.exponent())
    }
}

/// The largest magnitudes of each operator and of each lane's `b`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Peaks {
    /// One for each operator.
    pub operators: Const<u64>,
    /// One for each lane.
    pub sources: Const<u64>,
}

impl Peaks {
    /// The magnitudes of a lane's operator and `b`, if both are finite.
    #[inline(always)]
    pub(super) fn of(self, reader: impl Reader, cells: Cells, lane: u32) -> Option<[Magnitude; 2]> {
        self.with(reader, cells, lane, Magnitude(self.sources.get(reader, lane)))
    }

    /// The same, where that of `b` is at hand.
    #[inline(always)]
    pub(super) fn with(
        self,
        reader: impl Reader,
        cells: Cells,
        lane: u32,
        source: Magnitude,
    ) -> Option<[Magnitude; 2]> {
        let operator = Magnitude(self.operators.get(reader, cells.operator(lane)));
        (operator.is_finite() && source.is_finite()).then_some([operator, source])
    }

    /// The power of two from a finite lane's scaled `x` to the user's.
    #[inline(always)]
    pub(super) fn exponent_of_x(self, reader: impl Reader, cells: Cells, lane: u32) -> Option<i32> {
        self.of(reader, cells, lane)
            .map(|[operator, source]| source.exponent() - operator.exponent())
    }
}

#[inline(always)]
fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// `value · 2^exponent`, in two factors since the power itself may be out of range.
#[inline(always)]
pub(super) fn shift(value: f64, exponent: i32) -> f64 {
    value * power_of_two(exponent / 2) * power_of_two(exponent - exponent / 2)
}
