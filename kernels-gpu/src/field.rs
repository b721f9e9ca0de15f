//! A batch's values in whichever type the user has them, read and written as `f64`.
//!
//! The type is a run-time argument. All threads take the same branch, and a kernel with a dozen
//! inputs needs one entry point and not thousands.

use crate::simt::{Block, Const, Kernel, Launch, Mut, Plain, Reader, Real, Thread};

/// A constant, or an array of `bool`, `f32` or `f64` in C order.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Values {
    first: Const<u8>,
    /// Elements from one lane to the next: 0 if all share one.
    stride: usize,
    /// The size of an element: 0 for a constant.
    bytes: usize,
    constant: f64,
}

impl Values {
    /// The same value everywhere.
    pub const fn constant(constant: f64) -> Self {
        Self { first: Const::NULL, stride: 0, bytes: 0, constant }
    }

    /// An array of `u8`, `f32` or `f64`, whose lanes are `stride` elements apart.
    pub fn array<T: Plain + Into<f64>>(first: Const<T>, stride: usize) -> Self {
        Self { first: first.cast(), stride, bytes: size_of::<T>(), constant: 0.0 }
    }

    /// One value of one lane.
    #[inline(always)]
    pub fn get(self, reader: impl Reader, lane: u32, place: u32) -> f64 {
        let index = lane as usize * self.stride + place as usize;
        if self.bytes == 0 {
            self.constant
        } else if self.bytes == 8 {
            self.first.cast::<f64>().get(reader, index)
        } else if self.bytes == 4 {
            self.first.cast::<f32>().get(reader, index).into()
        } else {
            self.first.get(reader, index).into()
        }
    }
}

/// An array of `f32` or `f64` that a launch writes, in C order.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Results {
    first: Mut<u8>,
    stride: usize,
    bytes: usize,
}

impl Results {
    /// Stands for an array that is absent.
    pub const NULL: Self = Self { first: Mut::NULL, stride: 0, bytes: 0 };

    /// An array whose lanes are `stride` elements apart.
    pub fn new<T: Real>(first: Mut<T>, stride: usize) -> Self {
        Self { first: first.cast(), stride, bytes: size_of::<T>() }
    }

    /// The same memory, for a launch that only reads it.
    pub fn read_only(self) -> Values {
        let Self { first, stride, bytes } = self;
        Values { first: first.read_only(), stride, bytes, constant: 0.0 }
    }

    /// One value of one lane.
    #[inline(always)]
    pub fn get(self, reader: impl Reader, lane: u32, place: u32) -> f64 {
        let index = lane as usize * self.stride + place as usize;
        if self.bytes == 8 {
            self.first.cast::<f64>().get(reader, index)
        } else {
            self.first.cast::<f32>().get(reader, index).into()
        }
    }

    /// Writes one value of one lane.
    #[inline(always)]
    pub fn set(self, thread: impl Thread, lane: u32, place: u32, value: f64) {
        let index = lane as usize * self.stride + place as usize;
        if self.bytes == 8 {
            self.first.cast().set(thread, index, value);
        } else {
            self.first.cast().set(thread, index, value as f32);
        }
    }
}

/// Copies values, converting and repeating them as needed.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Convert {
    /// The lanes, and the values in each.
    pub strips: crate::block::CellStrips,
    /// The source.
    pub from: Values,
    /// The copy.
    pub to: Results,
}

impl Kernel for Convert {
    fn launch(&self) -> Launch {
        self.strips.launch(0)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        self.strips.each(block, |thread, lane, place| {
            self.to.set(thread, lane, place, self.from.get(thread, lane, place));
        });
    }
}

crate::entry::entries! {
    field_convert: Convert, barriers = 0;
}
