//! Arrays as calls take them: on the host as `ndarray` views, or already on the device.

use super::{DeviceArray, Element, Float, Order, host, host_zeros};
use crate::buffer::Buffer;
use crate::{Device, Result};
use lanegrid_kernels::simt::{Const, Mut, Plain};
use ndarray::{
    ArrayBase, ArrayView, ArrayViewD, ArrayViewMut, ArrayViewMutD, Axis, Data, DataMut, Dimension,
};
use std::marker::PhantomData;
use std::ops::Range;

#[derive(Clone, Debug)]
enum Place<View, Array> {
    Host(View),
    Device(Array),
}

/// An array that a call reads. Pass `&array`, `array.view()` or `&device_array`.
///
/// A host array may have any memory order, and is copied unless the device can read it as it lies.
#[derive(Clone, Debug)]
pub struct Input<'a, T: Element>(Place<ArrayViewD<'a, T>, &'a DeviceArray<T>>);

impl<T: Element> Input<'_, T> {
    pub(crate) fn shape(&self) -> &[usize] {
        match &self.0 {
            Place::Host(view) => view.shape(),
            Place::Device(array) => array.shape(),
        }
    }

    /// The order in which it can be read without moving its elements, or else C order.
    pub(crate) fn order(&self) -> Order {
        match &self.0 {
            Place::Host(view) if !view.is_standard_layout() && view.t().is_standard_layout() => {
                Order::Fortran
            }
            Place::Host(_) => Order::C,
            Place::Device(array) => array.order,
        }
    }

    /// Some lanes of a host array whose lanes have `rank` axes; all of it if the lanes share it.
    pub(crate) fn lanes(&self, rank: usize, lanes: Range<usize>) -> Self {
        match &self.0 {
            Place::Host(view) if view.ndim() > rank && view.shape()[0] > 1 => {
                view.clone().slice_axis_move(Axis(0), lanes.into()).into()
            }
            _ => self.clone(),
        }
    }

    pub(crate) fn is_on_host(&self) -> bool {
        matches!(self.0, Place::Host(_))
    }

    /// The elements on `device`, in `order`. `name` is the array's role, for errors.
    pub(crate) fn stage(
        &self,
        device: &Device,
        name: &'static str,
        order: Order,
    ) -> Result<Staged<'_, T::Bits>> {
        let len = self.shape().iter().product();
        let staged = |values, _copy| Ok(Staged { values, len, _copy, _borrow: PhantomData });
        let view = match &self.0 {
            Place::Device(array) => {
                return staged(array.buffer_on(device, name, order)?.input(), None);
            }
            Place::Host(view) if order == Order::C => view.view(),
            Place::Host(view) => view.t(),
        };
        if let Some(values) = view.as_slice().filter(|_| device.shares_host_memory()) {
            return staged(Const::at(values.as_ptr().expose_provenance() as u64), None);
        }
        let copy = DeviceArray::upload(device, view)?.buffer;
        staged(copy.input(), Some(copy))
    }
}

/// An [`Input`] where kernels can read it. On the CPU it may be aligned for single elements only.
pub(crate) struct Staged<'a, T> {
    values: Const<T>,
    len: usize,
    _copy: Option<Buffer<T>>,
    _borrow: PhantomData<&'a T>,
}

impl<T: Plain> Staged<'_, T> {
    pub fn input(&self) -> Const<T> {
        self.values
    }

    /// Elements from one lane of `per_lane` to the next: 0 if all lanes share one.
    pub fn stride(&self, per_lane: usize) -> usize {
        if self.len == per_lane { 0 } else { per_lane }
    }
}

/// An array that a call writes. Pass `&mut array`, `array.view_mut()` or `&mut device_array`.
///
/// A host array may have any memory order, and gets a copy unless the device can write it as it lies.
#[derive(Debug)]
pub struct Output<'a, T: Float>(Place<ArrayViewMutD<'a, T>, &'a mut DeviceArray<T>>);

impl<'a, T: Float> Output<'a, T> {
    pub(crate) fn shape(&self) -> &[usize] {
        match &self.0 {
            Place::Host(view) => view.shape(),
            Place::Device(array) => array.shape(),
        }
    }

    /// The view of a host array; a device array comes back.
    pub(crate) fn into_view(self) -> Result<ArrayViewMutD<'a, T>, Self> {
        if let Place::Host(view) = self.0 { Ok(view) } else { Err(self) }
    }

    /// Has `write` fill the elements on `device`, in `order`, and delivers them.
    pub(crate) fn fill_with<R>(
        self,
        device: &Device,
        name: &'static str,
        order: Order,
        write: impl FnOnce(Mut<T>) -> Result<R>,
    ) -> Result<R> {
        let staged = self.stage(device, name, order, false)?;
        let result = write(staged.output())?;
        staged.deliver().map(|()| result)
    }

    /// Room for the elements on `device`, in `order`. It holds their old values if `keep` is set.
    pub(crate) fn stage(
        self,
        device: &Device,
        name: &'static str,
        order: Order,
        keep: bool,
    ) -> Result<StagedOutput<'a, T>> {
        let in_place = |values| Ok(StagedOutput { values, copy: None });
        let mut view = match self.0 {
            Place::Device(array) => {
                return in_place(array.buffer_on(device, name, order)?.output());
            }
            Place::Host(view) if order == Order::C => view,
            Place::Host(view) => view.reversed_axes(),
        };
        if let Some(values) = view.as_slice_mut().filter(|_| device.shares_host_memory()) {
            return in_place(Mut::at(values.as_mut_ptr().expose_provenance() as u64));
        }
        let buffer = match keep {
            true => DeviceArray::upload(device, &view)?.buffer,
            false => Buffer::unwritten(device, view.len())?,
        };
        Ok(StagedOutput { values: buffer.output(), copy: Some((buffer, view)) })
    }
}

/// An [`Output`] where kernels can write it. On the CPU it may be aligned for single elements only.
pub(crate) struct StagedOutput<'a, T> {
    values: Mut<T>,
    copy: Option<(Buffer<T>, ArrayViewMutD<'a, T>)>,
}

impl<T: Float> StagedOutput<'_, T> {
    pub fn output(&self) -> Mut<T> {
        self.values
    }

    /// Brings what was written to the user's array.
    pub fn deliver(self) -> Result<()> {
        let Some((buffer, mut view)) = self.copy else { return Ok(()) };
        if let Some(values) = view.as_slice_mut() {
            return buffer.read(0, values);
        }
        let mut values = host_zeros(view.shape())?;
        buffer.read(0, &mut values)?;
        let in_c_order = ArrayViewD::from_shape(view.shape(), &values);
        host::copy(in_c_order.expect("it has that many values"), view);
        Ok(())
    }
}

impl<'a, T: Element, D: Dimension> From<ArrayView<'a, T, D>> for Input<'a, T> {
    fn from(view: ArrayView<'a, T, D>) -> Self {
        Self(Place::Host(view.into_dyn()))
    }
}

impl<'a, T: Element, S: Data<Elem = T>, D: Dimension> From<&'a ArrayBase<S, D>> for Input<'a, T> {
    fn from(array: &'a ArrayBase<S, D>) -> Self {
        array.view().into()
    }
}

impl<'a, T: Element> From<&'a DeviceArray<T>> for Input<'a, T> {
    fn from(array: &'a DeviceArray<T>) -> Self {
        Self(Place::Device(array))
    }
}

impl<'a, T: Float, D: Dimension> From<ArrayViewMut<'a, T, D>> for Output<'a, T> {
    fn from(view: ArrayViewMut<'a, T, D>) -> Self {
        Self(Place::Host(view.into_dyn()))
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
        Self(Place::Device(array))
    }
}
