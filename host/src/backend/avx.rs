//! Holding an array in vector registers, by an `asm!` without instructions.

use lanegrid_kernels::simt::Plain;
use std::any::TypeId;
use std::arch::asm;
use std::arch::x86_64::{__m128, __m128d, __m128i, __m256, __m256d, __m256i};

/// A vector register's worth of values.
trait Register: Copy {
    unsafe fn held(self) -> Self;
}

macro_rules! registers {
    ($($class:ident: $($type:ty),+;)+) => {$($(
        impl Register for $type {
            #[target_feature(enable = "avx")]
            #[inline]
            unsafe fn held(mut self) -> Self {
                // SAFETY: does nothing.
                unsafe { asm!("/* {} */", inout($class) self, options(pure, nomem, nostack, preserves_flags)) };
                self
            }
        }
    )+)+};
}

registers! {
    xmm_reg: __m128, __m128d, __m128i;
    ymm_reg: __m256, __m256d, __m256i;
}

/// The same values, which have passed through as many registers as they fill.
///
/// # Safety
/// The CPU has AVX.
#[inline(always)]
pub(super) unsafe fn in_registers<T: Plain, const N: usize>(values: [T; N]) -> [T; N] {
    let (is_single, is_double) =
        (TypeId::of::<T>() == TypeId::of::<f32>(), TypeId::of::<T>() == TypeId::of::<f64>());
    // SAFETY: passed on from the caller.
    unsafe {
        match size_of::<[T; N]>() {
            32.. if is_single => through::<__m256, _>(values),
            32.. if is_double => through::<__m256d, _>(values),
            32.. => through::<__m256i, _>(values),
            _ if is_single => through::<__m128, _>(values),
            _ if is_double => through::<__m128d, _>(values),
            _ => through::<__m128i, _>(values),
        }
    }
}

#[inline(always)]
unsafe fn through<R: Register, A: Plain>(mut values: A) -> A {
    let pieces = (&raw mut values).cast::<R>();
    for piece in 0..size_of::<A>() / size_of::<R>() {
        // SAFETY: the piece lies inside `values`, which has no padding. The caller vouches for AVX.
        unsafe { pieces.add(piece).write_unaligned(pieces.add(piece).read_unaligned().held()) };
    }
    values
}
