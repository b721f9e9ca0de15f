//! An argument that may be a constant, or an array of any element type.

use super::{DeviceArray, Element, Input, Order, Staged};
use crate::{Device, Result};
use lanegrid_kernels::field::Values;
use lanegrid_kernels::simt::Plain;
use ndarray::{ArrayBase, ArrayView, Data, Dimension};
use std::ops::Range;

/// Values on a grid. Pass an `f64` for the same value everywhere, or anything that makes an
/// [`Input`], of `f32`, `f64` or `bool`.
#[derive(Clone, Debug)]
pub struct Field<'a>(Kind<'a>);

#[derive(Clone, Debug)]
enum Kind<'a> {
    Constant(f64),
    Flags(Input<'a, bool>),
    Single(Input<'a, f32>),
    Double(Input<'a, f64>),
}

/// Evaluates `$body` with the field's array as `$input`, whatever its type, or else `$constant`.
macro_rules! on_array {
    ($field:expr, $input:ident => $body:expr, $value:pat => $constant:expr) => {
        match $field.0 {
            Kind::Flags(ref $input) => $body,
            Kind::Single(ref $input) => $body,
            Kind::Double(ref $input) => $body,
            Kind::Constant($value) => $constant,
        }
    };
}

impl Field<'_> {
    /// The array's shape, unless it is a constant.
    pub(crate) fn shape(&self) -> Option<&[usize]> {
        on_array!(self, input => Some(input.shape()), _ => None)
    }

    pub(crate) fn is_on_host(&self) -> bool {
        on_array!(self, input => input.is_on_host(), _ => true)
    }

    /// See [`Input::lanes`].
    pub(crate) fn lanes(&self, rank: usize, lanes: Range<usize>) -> Self {
        on_array!(self, input => input.lanes(rank, lanes).into(), value => value.into())
    }

    /// The values on `device`. An array holds one lane of `per_lane` values, or one for each lane.
    pub(crate) fn stage(
        &self,
        device: &Device,
        name: &'static str,
        per_lane: usize,
    ) -> Result<StagedField<'_>> {
        Ok(on_array!(
            self,
            input => StagedField::of(input.stage(device, name, Order::C)?, per_lane),
            value => StagedField { values: Values::constant(value), constant: Some(value), _array: None }
        ))
    }
}

/// A [`Field`] where kernels can read it.
pub(crate) struct StagedField<'a> {
    pub values: Values,
    pub constant: Option<f64>,
    _array: Option<Box<dyn Send + 'a>>,
}

impl<'a> StagedField<'a> {
    fn of<T: Plain + Into<f64>>(array: Staged<'a, T>, per_lane: usize) -> Self {
        let values = Values::array(array.input(), array.stride(per_lane));
        Self { values, constant: None, _array: Some(Box::new(array)) }
    }
}

/// Turns an element type into a run-time value.
pub trait Erase: Sized {
    fn erase(input: Input<'_, Self>) -> Field<'_>
    where
        Self: Element;
}

macro_rules! erase {
    ($($type:ty => $kind:ident),+) => {$(
        impl Erase for $type {
            fn erase(input: Input<'_, Self>) -> Field<'_> {
                Field(Kind::$kind(input))
            }
        }
    )+};
}
erase!(bool => Flags, f32 => Single, f64 => Double);

impl From<f64> for Field<'_> {
    fn from(value: f64) -> Self {
        Self(Kind::Constant(value))
    }
}

impl<'a, T: Element> From<Input<'a, T>> for Field<'a> {
    fn from(input: Input<'a, T>) -> Self {
        T::erase(input)
    }
}

impl<'a, T: Element, D: Dimension> From<ArrayView<'a, T, D>> for Field<'a> {
    fn from(view: ArrayView<'a, T, D>) -> Self {
        Input::from(view).into()
    }
}

impl<'a, T: Element, S: Data<Elem = T>, D: Dimension> From<&'a ArrayBase<S, D>> for Field<'a> {
    fn from(array: &'a ArrayBase<S, D>) -> Self {
        Input::from(array).into()
    }
}

impl<'a, T: Element> From<&'a DeviceArray<T>> for Field<'a> {
    fn from(array: &'a DeviceArray<T>) -> Self {
        Input::from(array).into()
    }
}
