//! Typed pointers into device memory. What an address means is up to the executor.

use super::{Reader, Real, Thread};
use core::marker::PhantomData;

/// Data that may be copied as bytes between host and device.
///
/// # Safety
/// The type has no padding, every bit pattern is a valid value, and its layout is the same on
/// both targets. Its alignment is 1, 4, 8 or 16.
pub unsafe trait Plain: Copy + Send + Sync + 'static {}

/// Implements [`Plain`] for `#[repr(C)]` structs whose fields are all `Plain`, and asserts that
/// each has the given size. State the sum of the fields' sizes: that rules out padding.
#[macro_export]
macro_rules! plain {
    ($($type:ty = $bytes:expr),+ $(,)?) => {$(
        const _: () = assert!(size_of::<$type>() == $bytes);
        // SAFETY: the fields are `Plain` and, by the size above, fill the type.
        unsafe impl $crate::simt::Plain for $type {}
    )+};
}

plain!(u8 = 1, u32 = 4, i32 = 4, f32 = 4, u64 = 8, i64 = 8, f64 = 8);
plain!(Quad<u32> = 16);
// SAFETY: two floats fill a multiple of the alignment.
unsafe impl<T: Real> Plain for Pair<T> {}
// SAFETY: four floats fill a multiple of the alignment.
unsafe impl<T: Real> Plain for Quad<T> {}
// SAFETY: an array adds no padding to its elements.
unsafe impl<T: Plain, const N: usize> Plain for [T; N] {}

/// Two values that move in one access.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C, align(8))]
pub struct Pair<T>(pub [T; 2]);

/// Four values that move in 16-byte accesses.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C, align(16))]
pub struct Quad<T>(pub [T; 4]);

/// Where an address points.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// Device memory.
    Global,
    /// Device memory that nothing writes during the launch.
    ReadOnly,
    /// The same, by a load that the assembler does not put off until its use.
    Prompt,
    /// The same, where it is not needed again soon: the caches drop it first.
    Streamed,
    /// Device memory that the launch may write, and that the caches drop first.
    Fleeting,
    /// The block's shared memory.
    Shared,
}

/// A reader that takes [`Const`] pointers to be of another space. So one function serves an array
/// that is fixed, one that the block also writes, and a copy in shared memory.
#[derive(Clone, Copy)]
pub struct Via<R>(pub Space, pub R);

impl<R: Reader> Reader for Via<R> {
    #[inline(always)]
    fn load<T: Plain>(self, _: Space, start: u64, index: impl Index) -> T {
        self.1.load(self.0, start, index)
    }
}

/// An indivisible update. All are exact and commute, so the order of threads cannot show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Atomic {
    /// Wrapping addition.
    Add,
    /// Unsigned minimum.
    Min,
    /// Unsigned maximum.
    Max,
}

/// An integer that can index device memory.
pub trait Index: Copy {
    /// The index itself.
    fn position(self) -> usize;

    /// The address of this element of an array of `T` that starts at `start`.
    fn locate<T>(self, space: Space, start: u64) -> u64;
}

impl Index for u32 {
    #[inline(always)]
    fn position(self) -> usize {
        self as usize
    }

    #[inline(always)]
    fn locate<T>(self, space: Space, start: u64) -> u64 {
        #[cfg(target_arch = "nvptx64")]
        if space != Space::Shared {
            return super::gpu::element_address::<T>(start, self);
        }
        (self as usize).locate::<T>(space, start)
    }
}

impl Index for usize {
    #[inline(always)]
    fn position(self) -> usize {
        self
    }

    #[inline(always)]
    fn locate<T>(self, _: Space, start: u64) -> u64 {
        start.wrapping_add((self as u64).wrapping_mul(size_of::<T>() as u64))
    }
}

macro_rules! pointer {
    ($(#[$doc:meta])* $name:ident, $space:expr) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        #[repr(transparent)]
        pub struct $name<T>(u64, PhantomData<T>);

        // SAFETY: a `u64`. Holding a pointer gives no right to use it.
        unsafe impl<T: Plain> Plain for $name<T> {}

        impl<T: Plain> $name<T> {
            /// The pointer with this address.
            #[inline(always)]
            pub const fn at(address: u64) -> Self {
                Self(address, PhantomData)
            }

            /// The pointer `count` elements further on.
            #[inline(always)]
            pub fn skip(self, count: impl Index) -> Self {
                Self::at(count.locate::<T>($space, self.0))
            }

            /// The same address as a pointer to `U`, for which it must be aligned when used.
            #[inline(always)]
            pub const fn cast<U: Plain>(self) -> $name<U> {
                $name::at(self.0)
            }

            /// Whether its address suits a `T`, as it may not after a [`cast`](Self::cast).
            pub const fn is_aligned(self) -> bool {
                self.0.is_multiple_of(align_of::<T>() as u64)
            }

            /// Reads one element.
            #[inline(always)]
            pub fn get(self, reader: impl Reader, index: impl Index) -> T {
                reader.load($space, self.0, index)
            }
        }
    };
}

pointer!(
    /// Device memory that nothing writes during the launch, read through the read-only cache.
    Const,
    Space::ReadOnly
);
pointer!(
    /// Device memory that the launch may write.
    Mut,
    Space::Global
);
pointer!(
    /// The block's shared memory. Its addresses start at 0.
    Shared,
    Space::Shared
);

macro_rules! nullable {
    ($($name:ident),+) => {$(
        impl<T: Plain> $name<T> {
            /// Stands for an array that is absent.
            pub const NULL: Self = Self::at(0);

            /// Whether the array is absent.
            #[inline(always)]
            pub fn is_null(self) -> bool {
                self.0 == 0
            }
        }
    )+};
}
nullable!(Const, Mut);

impl<T: Plain> Const<T> {
    /// Starts an element on its way into the cache.
    #[inline(always)]
    pub fn prefetch(self, thread: impl Thread, index: impl Index) {
        thread.prefetch(self.skip(index).0);
    }

    /// Reads an element that is not needed again, and spares the caches for those that are. The
    /// load starts before the next barrier.
    #[inline(always)]
    pub fn stream(self, reader: impl Reader, index: impl Index) -> T {
        reader.load(Space::Streamed, self.0, index)
    }
}

impl<T: Plain> Mut<T> {
    /// Writes one element.
    #[inline(always)]
    pub fn set(self, thread: impl Thread, index: impl Index, value: T) {
        thread.store(Space::Global, self.0, index, value);
    }

    /// Writes an element that is not needed soon, and spares the caches for those that are.
    #[inline(always)]
    pub fn stream_out(self, thread: impl Thread, index: impl Index, value: T) {
        thread.store(Space::Fleeting, self.0, index, value);
    }

    /// The same memory, for a launch that only reads it, or a reader [`Via`] a space that sees writes.
    #[inline(always)]
    pub const fn read_only(self) -> Const<T> {
        Const::at(self.0)
    }
}

impl Mut<u64> {
    /// Updates one element indivisibly.
    #[inline(always)]
    pub fn atomic(self, thread: impl Thread, index: impl Index, operation: Atomic, value: u64) {
        thread.atomic(operation, self.skip(index).0, value);
    }

    /// Takes the next number from this counter. Which thread gets which may vary from run to run.
    #[inline(always)]
    pub fn claim(self, thread: impl Thread) -> u64 {
        thread.claim_global(self.0)
    }
}

impl Shared<u32> {
    /// Takes the next number from this counter. Which thread gets which may vary from run to run.
    #[inline(always)]
    pub fn claim(self, thread: impl Thread) -> u32 {
        thread.claim_shared(self.0)
    }
}

impl<T: Plain> Shared<T> {
    /// The start of the block's shared memory.
    pub const START: Self = Self::at(0);

    /// The same address, for a reader [`Via`] shared memory.
    #[inline(always)]
    pub const fn read_only(self) -> Const<T> {
        Const::at(self.0)
    }

    /// Writes one element.
    #[inline(always)]
    pub fn set(self, thread: impl Thread, index: impl Index, value: T) {
        thread.store(Space::Shared, self.0, index, value);
    }
}
