//! A field that a model keeps its own copy of.

use crate::array::StagedField;
use crate::buffer::Buffer;
use crate::{Device, Result};
use lanegrid_kernels::block::Strips;
use lanegrid_kernels::field::{Convert, Results, Values};
use std::ops::Range;

/// A constant for as long as that will do, and then an array of all lanes.
pub(super) struct Stored {
    lanes: usize,
    per_lane: usize,
    constant: f64,
    array: Option<Buffer<f64>>,
}

impl Stored {
    /// Zeros.
    pub fn new(lanes: usize, per_lane: usize) -> Self {
        Self { lanes, per_lane, constant: 0.0, array: None }
    }

    pub fn values(&self) -> Values {
        // One lane serves any number.
        let stride = if self.lanes == 1 { 0 } else { self.per_lane };
        let array = |array: &Buffer<f64>| Values::array(array.input(), stride);
        self.array.as_ref().map_or(Values::constant(self.constant), array)
    }

    /// Makes the room that [`assign`](Self::assign) will need, and changes no value.
    pub fn reserve(
        &mut self,
        device: &Device,
        lanes: &Range<usize>,
        field: &StagedField<'_>,
    ) -> Result<()> {
        let is_whole = lanes.len() == self.lanes;
        let stays_constant = field.constant.is_some_and(|value| is_whole || value == self.constant);
        if self.array.is_none() && !stays_constant {
            let array = Buffer::unwritten(device, self.lanes.saturating_mul(self.per_lane))?;
            // SAFETY: a constant reads nothing.
            unsafe { self.write(&array, 0..self.lanes, self.values()) }?;
            self.array = Some(array);
        }
        Ok(())
    }

    /// # Safety
    /// `lanes` exist, and `field` can be read in as many, on `device`.
    pub unsafe fn assign(
        &mut self,
        device: &Device,
        lanes: Range<usize>,
        field: &StagedField<'_>,
    ) -> Result<()> {
        self.reserve(device, &lanes, field)?;
        self.constant = field.constant.unwrap_or(self.constant);
        // SAFETY: passed on from the caller.
        self.array
            .as_ref()
            .map_or(Ok(()), |array| unsafe { self.write(array, lanes, field.values) })
    }

    /// The one lane's values in each of `lanes`.
    pub fn repeated(&self, lanes: usize) -> Result<Self> {
        let array = self.array.as_ref().map(|array| array.repeated(lanes)).transpose()?;
        Ok(Self { lanes, array, ..*self })
    }

    /// # Safety
    /// `array` holds `lanes`, and `from` can be read in as many.
    unsafe fn write(&self, array: &Buffer<f64>, lanes: Range<usize>, from: Values) -> Result<()> {
        let strips = Strips { lanes: lanes.len() as u32, items: self.per_lane as u32 };
        let to = Results::new(array.output().skip(lanes.start * self.per_lane), self.per_lane);
        // SAFETY: passed on from the caller.
        unsafe { array.device().run(Convert { strips, from, to }) }
    }
}
