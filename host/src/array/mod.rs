//! Arrays in a device's memory.

mod argument;
mod field;
mod host;

pub use argument::{Input, Output};
pub(crate) use argument::{Staged, StagedOutput};
pub use field::Field;
pub(crate) use field::StagedField;
pub use host::host_zeros;

use crate::buffer::Buffer;
use crate::{Device, Error, Result};
use ndarray::{ArrayD, ArrayViewMutD, AsArray, Dimension, ShapeBuilder};
use std::fmt;

mod sealed {
    use bytemuck::{NoUninit, Pod, Zeroable};
    use lanegrid_kernels::simt::{Plain, Real};

    pub trait Stored: super::field::Erase + NoUninit + Zeroable + Send + Sync {
        /// The type on the device, where any bits must be valid.
        type Bits: Plain + Pod;
        fn from_bits(bits: Self::Bits) -> Self;
    }

    pub trait Arithmetic: Stored<Bits = Self> + Real {}
}

/// A type that device arrays hold: `f32`, `f64` or `bool`.
pub trait Element: sealed::Stored {}

/// `f32` or `f64`. What else it inherits serves the kernels, and is no part of the API.
pub trait Float: Element + sealed::Arithmetic + Copy + From<f32> + Into<f64> + fmt::Debug {}

macro_rules! float {
    ($($type:ty),+) => {$(
        impl Element for $type {}
        impl Float for $type {}
        impl sealed::Arithmetic for $type {}
        impl sealed::Stored for $type {
            type Bits = Self;
            fn from_bits(bits: Self) -> Self {
                bits
            }
        }
    )+};
}
float!(f32, f64);

impl Element for bool {}
impl sealed::Stored for bool {
    type Bits = u8;
    fn from_bits(bits: u8) -> Self {
        bits != 0
    }
}

/// Which index runs fastest in memory: the last, or the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Order {
    C,
    Fortran,
}

/// An array in a device's memory. It is in C order, unless its axes have been reversed.
pub struct DeviceArray<T: Element> {
    buffer: Buffer<T::Bits>,
    shape: Vec<usize>,
    order: Order,
}

impl<T: Element> DeviceArray<T> {
    /// An array of zeros.
    pub fn zeros(device: &Device, shape: &[usize]) -> Result<Self> {
        Ok(Self {
            buffer: Buffer::filled(device, element_count(shape)?, 0)?,
            shape: shape.into(),
            order: Order::C,
        })
    }

    /// A copy of a host array of any memory order.
    pub fn upload<'a, D: Dimension>(
        device: &Device,
        array: impl AsArray<'a, T, D>,
    ) -> Result<Self> {
        let array = array.into();
        let mut buffer = Buffer::unwritten(device, array.len())?;
        if let Some(values) = array.as_slice() {
            buffer.write(0, bytemuck::cast_slice(values))?;
        } else {
            let mut values = host_zeros(array.shape())?;
            let in_c_order = ArrayViewMutD::from_shape(array.shape(), &mut values);
            host::copy(array.view().into_dyn(), in_c_order.expect("it has that many values"));
            buffer.write(0, bytemuck::cast_slice(&values))?;
        }
        Ok(Self { buffer, shape: array.shape().into(), order: Order::C })
    }

    /// An array in C order over memory that the caller owns, such as a `cust` or `cudarc` buffer.
    ///
    /// # Safety
    /// `address` is that of initialised memory of `device` with room for `shape`, and it outlives
    /// the array. While a call on `device` uses the array nothing else writes it, nor reads it if
    /// that call writes. Work on the stream of [`Device::gpu_on_stream`] is ordered by itself.
    ///
    /// # Errors
    /// [`Error::Argument`] unless `address` is a multiple of 16, and not 0.
    pub unsafe fn from_raw(device: &Device, address: u64, shape: &[usize]) -> Result<Self> {
        if address == 0 || !address.is_multiple_of(16) {
            return Err(Error::argument(
                "the address",
                format!("{address:#x}"),
                "a multiple of 16",
            ));
        }
        // SAFETY: passed on from the caller.
        let buffer = unsafe { Buffer::borrowed(device, address, element_count(shape)?) };
        Ok(Self { buffer, shape: shape.into(), order: Order::C })
    }

    /// The address of the first element, for the caller's own kernels. Calls may return before
    /// their work is done: [`synchronize`](Device::synchronize) first, or share the stream.
    pub fn as_raw(&self) -> u64 {
        self.buffer.address()
    }

    /// A copy on the host.
    pub fn download(&self) -> Result<ArrayD<T>> {
        let mut bits = host_zeros(&self.shape)?;
        self.buffer.read(0, &mut bits)?;
        let values = bits.into_iter().map(T::from_bits).collect();
        Ok(ArrayD::from_shape_vec(self.shape.clone().set_f(self.order == Order::Fortran), values)
            .expect("the shape was checked"))
    }

    /// The transpose, without moving anything: C order becomes Fortran order, and back.
    ///
    /// `upload(device, array.t())?.reversed_axes()` thus keeps a Fortran array as it lies. Only
    /// [`Star`](crate::stencil::Star) takes device arrays in that order.
    #[must_use]
    pub fn reversed_axes(mut self) -> Self {
        self.shape.reverse();
        Self { order: if self.order == Order::C { Order::Fortran } else { Order::C }, ..self }
    }

    /// Overwrites the array with another of the same shape, memory order and device.
    pub fn assign(&mut self, other: &Self) -> Result<()> {
        if other.shape != self.shape {
            let (expected, found) = (format!("{:?}", self.shape), other.shape.clone());
            return Err(Error::Shape { array: "the source", expected, found });
        }
        let source = other.buffer_on(self.device(), "the source", self.order)?;
        self.buffer.copy_from(source)
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The device that holds it.
    pub fn device(&self) -> &Device {
        self.buffer.device()
    }

    fn buffer_on(
        &self,
        device: &Device,
        array: &'static str,
        order: Order,
    ) -> Result<&Buffer<T::Bits>> {
        if self.order != order {
            let [expected, found] = [order, self.order].map(|order| format!("in {order:?} order"));
            return Err(Error::argument(array, found, expected));
        }
        self.device().is(device).then_some(&self.buffer).ok_or(Error::WrongDevice { array })
    }
}

impl<T: Element> fmt::Debug for DeviceArray<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "DeviceArray({:?} on {:?})", self.shape, self.device())
    }
}

/// The number of elements, within the limit that `ndarray` puts on a shape's non-zero axes.
fn element_count(shape: &[usize]) -> Result<usize> {
    let found = shape.iter().fold(1_u128, |count, &axis| count.saturating_mul(axis.max(1) as u128));
    let limit = isize::MAX as u64;
    if found > limit.into() {
        return Err(Error::TooLarge { what: "elements", found, limit });
    }
    Ok(shape.iter().product())
}
