//! Arrays as calls take them: on the host as `ndarray` views, or already on the device.

use crate::buffer::{Buffer, host_vec};
use crate::{Device, Error, Result};
use ndarray::{
    ArrayBase, ArrayD, ArrayView, ArrayViewD, ArrayViewMut, ArrayViewMutD, AsArray, Data, DataMut,
    Dimension,
};
use std::fmt;

mod sealed {
    use lanegrid_kernels::simt::Plain;

    pub trait Stored: Copy + Send + Sync + 'static {
        /// The type on the device, where any bits must be valid.
        type Bits: Plain;
        fn to_bits(self) -> Self::Bits;
        fn from_bits(bits: Self::Bits) -> Self;
        fn slice_bits(values: &[Self]) -> Option<&[Self::Bits]>;
    }
}

/// A type that device arrays hold: `f32`, `f64` or `bool`.
pub trait Element: sealed::Stored {}

/// `f32` or `f64`.
pub trait Float:
    Element + sealed::Stored<Bits = Self> + lanegrid_kernels::simt::Real + fmt::Debug
{
}

macro_rules! float {
    ($($type:ty),+) => {$(
        impl Element for $type {}
        impl Float for $type {}
        impl sealed::Stored for $type {
            type Bits = Self;
            fn to_bits(self) -> Self {
                self
            }
            fn from_bits(bits: Self) -> Self {
                bits
            }
            fn slice_bits(values: &[Self]) -> Option<&[Self]> {
                Some(values)
            }
        }
    )+};
}
float!(f32, f64);

impl Element for bool {}
impl sealed::Stored for bool {
    type Bits = u8;
    fn to_bits(self) -> u8 {
        self.into()
    }
    fn from_bits(bits: u8) -> Self {
        bits != 0
    }
    fn slice_bits(_: &[Self]) -> Option<&[u8]> {
        None
    }
}

/// An array in a device's memory, in C order.
pub struct DeviceArray<T: Element> {
    buffer: Buffer<T::Bits>,
    shape: Vec<usize>,
}

impl<T: Element> DeviceArray<T> {
    /// An array of zeros.
    pub fn zeros(device: &Device, shape: &[usize]) -> Result<Self> {
        Ok(Self { buffer: Buffer::filled(device, element_count(shape)?, 0)?, shape: shape.into() })
    }

    /// A copy of a host array of any memory order.
    pub fn upload<'a, D: Dimension>(
        device: &Device,
        array: impl AsArray<'a, T, D>,
    ) -> Result<Self> {
        let array = array.into();
        let mut buffer = Buffer::unwritten(device, array.len())?;
        if let Some(bits) = array.as_slice().and_then(T::slice_bits) {
            buffer.write(0, bits)?;
        } else {
            let mut bits = host_vec(array.len())?;
            array.iter().for_each(|value| bits.push(value.to_bits()));
            buffer.write(0, &bits)?;
        }
        Ok(Self { buffer, shape: array.shape().into() })
    }

    /// A copy on the host.
    pub fn download(&self) -> Result<ArrayD<T>> {
        let values = self.buffer.to_vec()?.into_iter().map(T::from_bits).collect();
        Ok(ArrayD::from_shape_vec(&*self.shape, values).expect("the shape was checked"))
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The device that holds it.
    pub fn device(&self) -> &Device {
        self.buffer.device()
    }

    fn buffer_on(&self, device: &Device, array: &'static str) -> Result<&Buffer<T::Bits>> {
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

/// An array that a call reads. Pass `&array`, `array.view()` or `&device_array`.
#[derive(Clone, Debug)]
pub enum Input<'a, T: Element> {
    /// On the host, in any memory order. The call copies it to the device.
    Host(ArrayViewD<'a, T>),
    /// On the call's device, used in place.
    Device(&'a DeviceArray<T>),
}

impl<T: Element> Input<'_, T> {
    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        match self {
            Self::Host(view) => view.shape(),
            Self::Device(array) => array.shape(),
        }
    }

    /// The elements on `device`, in C order. `name` is the array's role, for errors.
    pub(crate) fn stage(&self, device: &Device, name: &'static str) -> Result<Staged<'_, T::Bits>> {
        Ok(match self {
            Self::Host(view) => Staged::Copy(DeviceArray::upload(device, view)?.buffer),
            Self::Device(array) => Staged::InPlace(array.buffer_on(device, name)?),
        })
    }
}

/// An [`Input`] on the device.
pub(crate) enum Staged<'a, T> {
    Copy(Buffer<T>),
    InPlace(&'a Buffer<T>),
}

impl<T> std::ops::Deref for Staged<'_, T> {
    type Target = Buffer<T>;

    fn deref(&self) -> &Buffer<T> {
        match self {
            Self::Copy(buffer) => buffer,
            Self::InPlace(buffer) => buffer,
        }
    }
}

/// An array that a call writes. Pass `&mut array`, `array.view_mut()` or `&mut device_array`.
#[derive(Debug)]
pub enum Output<'a, T: Float> {
    /// On the host, in any memory order. The call copies its result there.
    Host(ArrayViewMutD<'a, T>),
    /// On the call's device, written in place.
    Device(&'a mut DeviceArray<T>),
}

impl<T: Float> Output<'_, T> {
    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        match self {
            Self::Host(view) => view.shape(),
            Self::Device(array) => array.shape(),
        }
    }

    /// Has `write` fill a buffer on `device`, in C order, and delivers it.
    pub(crate) fn fill_with<R>(
        self,
        device: &Device,
        name: &'static str,
        write: impl FnOnce(&Buffer<T>) -> Result<R>,
    ) -> Result<R> {
        let mut view = match self {
            Self::Device(array) => return write(array.buffer_on(device, name)?),
            Self::Host(view) => view,
        };
        let buffer = Buffer::unwritten(device, view.len())?;
        let result = write(&buffer)?;
        match view.as_slice_mut() {
            Some(values) => buffer.read(0, values)?,
            None => view.iter_mut().zip(buffer.to_vec()?).for_each(|(to, value)| *to = value),
        }
        Ok(result)
    }
}

impl<'a, T: Element, D: Dimension> From<ArrayView<'a, T, D>> for Input<'a, T> {
    fn from(view: ArrayView<'a, T, D>) -> Self {
        Self::Host(view.into_dyn())
    }
}

impl<'a, T: Element, S: Data<Elem = T>, D: Dimension> From<&'a ArrayBase<S, D>> for Input<'a, T> {
    fn from(array: &'a ArrayBase<S, D>) -> Self {
        array.view().into()
    }
}

impl<'a, T: Element> From<&'a DeviceArray<T>> for Input<'a, T> {
    fn from(array: &'a DeviceArray<T>) -> Self {
        Self::Device(array)
    }
}

impl<'a, T: Float, D: Dimension> From<ArrayViewMut<'a, T, D>> for Output<'a, T> {
    fn from(view: ArrayViewMut<'a, T, D>) -> Self {
        Self::Host(view.into_dyn())
    }
}

impl<'a, T: Float, S: DataMut<Elem = T>, D: Dimension> From<&'a mut ArrayBase<S, D>>
    for Output<'a, T>
{
    fn from(array: &'a mut ArrayBase<S, D>) -> Self {
        array.view_mut().into()
    }
}

impl<'a, T: Float> From<&'a mut DeviceArray<T>> for Output<'a, T> {
    fn from(array: &'a mut DeviceArray<T>) -> Self {
        Self::Device(array)
    }
}
