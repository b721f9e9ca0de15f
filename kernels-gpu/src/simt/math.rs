//! Floating point that gives the same bits on both targets.

use super::{Plain, Thread};
use core::ops::{Add, Div, Mul, Sub};

mod sealed {
    pub trait Sealed {}
    impl Sealed for f32 {}
    impl Sealed for f64 {}
}

/// `f32` or `f64`.
pub trait Real:
    sealed::Sealed
    + Plain
    + Default
    + PartialOrd
    + From<f32>
    + Into<f64>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
{
    /// The gap between 1 and the next value.
    const EPSILON: f64;

    /// The least positive normal value.
    const SMALLEST_NORMAL: f64;

    /// Zero.
    const ZERO: Self;

    /// As many values as fill 32 bytes.
    type Sector: Plain + AsRef<[Self]>;

    /// The [`Sector`](Self::Sector) of `element(0)`, `element(1)` and so on.
    fn sector(element: impl FnMut(usize) -> Self) -> Self::Sector;

    /// The value nearest to `value`.
    fn nearest(value: f64) -> Self;

    /// The reciprocals of positive, normal values, to within a rounding or two.
    fn inverses<const N: usize>(thread: impl Thread, values: [Self; N]) -> [Self; N];

    /// See [`fma`].
    fn fused(self, factor: Self, addend: Self) -> Self;
}

/// `a b + c`, rounded once. The compiler never fuses by itself.
#[inline(always)]
pub fn fma<T: Real>(a: T, b: T, c: T) -> T {
    a.fused(b, c)
}

macro_rules! real {
    ($type:ty, $intrinsic:ident, $inverses:ident) => {
        impl Real for $type {
            const EPSILON: f64 = <$type>::EPSILON as f64;
            const SMALLEST_NORMAL: f64 = <$type>::MIN_POSITIVE as f64;
            const ZERO: Self = 0.0;
            type Sector = [Self; 32 / size_of::<Self>()];

            #[inline(always)]
            fn sector(element: impl FnMut(usize) -> Self) -> Self::Sector {
                super::array(element)
            }

            #[inline(always)]
            fn nearest(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn inverses<const N: usize>(thread: impl Thread, values: [Self; N]) -> [Self; N] {
                $inverses(thread, values)
            }

            #[inline(always)]
            fn fused(self, factor: Self, addend: Self) -> Self {
                #[cfg(target_arch = "nvptx64")]
                return core::intrinsics::$intrinsic(self, factor, addend);
                #[cfg(not(target_arch = "nvptx64"))]
                return self.mul_add(factor, addend);
            }
        }
    };
}

real!(f32, fmaf32, newton_inverses);
real!(f64, fmaf64, exact_inverses);

/// A GPU's exact division branches, which costs more than a half sweep does. Negating the
/// exponent is within 12%, and each of Newton's steps squares the error.
#[inline(always)]
fn newton_inverses<const N: usize>(thread: impl Thread, values: [f32; N]) -> [f32; N] {
    let guess = |value: f32| f32::from_bits(0x7ef3_11c7_u32.wrapping_sub(value.to_bits()));
    let mut inverses: [f32; N] = thread.vector(|k| guess(values[k]));
    let negated: [f32; N] = thread.vector(|k| -values[k]);
    for _ in 0..3 {
        inverses = thread.vector(
            #[inline(always)]
            |k| fma(inverses[k], fma(negated[k], inverses[k], 1.0), inverses[k]),
        );
    }
    inverses
}

#[inline(always)]
fn exact_inverses<const N: usize>(thread: impl Thread, values: [f64; N]) -> [f64; N] {
    thread.vector(|k| values[k].recip())
}
