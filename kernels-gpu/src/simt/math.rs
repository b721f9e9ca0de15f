//! Floating point that gives the same bits on both targets.

use super::Plain;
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
    + Into<f64>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
{
    /// The gap between 1 and the next value.
    const EPSILON: f64;

    /// The value nearest to `value`.
    fn nearest(value: f64) -> Self;

    /// See [`fma`].
    fn fused(self, factor: Self, addend: Self) -> Self;
}

/// `a b + c`, rounded once. The compiler never fuses by itself.
#[inline(always)]
pub fn fma<T: Real>(a: T, b: T, c: T) -> T {
    a.fused(b, c)
}

macro_rules! real {
    ($type:ty, $intrinsic:ident) => {
        impl Real for $type {
            const EPSILON: f64 = <$type>::EPSILON as f64;

            #[inline(always)]
            fn nearest(value: f64) -> Self {
                value as Self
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

real!(f32, fmaf32);
real!(f64, fmaf64);
