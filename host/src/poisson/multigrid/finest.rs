//! The finest level's operators.

use super::gaps::Gaps;
use super::sweeps::Sweeps;
use crate::buffer::Buffer;
use crate::poisson::grid::Shape;
use crate::poisson::operator::FACE_NAMES;
use crate::{Defect, Device, Error, Result};
use lanegrid_kernels::entry::Entry;
use lanegrid_kernels::field::{Convert, Results, Values};
use lanegrid_kernels::grid::AXES;
use lanegrid_kernels::multigrid::finest::{
    Assemble, Census, Equations, Flaw, Inspect, Stencil, anchor_bits,
};
use lanegrid_kernels::multigrid::{Cells, Magnitude};
use lanegrid_kernels::simt::{Mut, Plain};
use std::ops::Range;

/// The arrays of a [`Stencil`].
pub(super) struct StencilBuffers<T>([Option<Buffer<T>>; 4]);

impl<T: Plain> StencilBuffers<T> {
    fn new(device: &Device, shape: Shape, len: usize) -> Result<Self> {
        let new = || Buffer::unwritten(device, len).map(Some);
        Ok(Self([new()?, new()?, if shape.grid.axes() == AXES { new()? } else { None }, new()?]))
    }

    /// The stencil from the cell `start` on.
    pub fn view(&self, start: usize) -> Stencil<T> {
        let skipped = |array: &Buffer<T>| array.output().skip(start);
        Stencil(self.0.each_ref().map(|array| array.as_ref().map_or(Mut::NULL, skipped)))
    }
}

/// The operators of a batch, scaled and padded.
pub(super) struct Finest {
    pub shape: Shape,
    /// The layout, with one lane for each operator.
    pub cells: Cells,
    /// Each operator's largest magnitude.
    pub peaks: Buffer<u64>,
    /// Each cell's node on level 1, or why it has none.
    pub parents: Buffer<u32>,
    /// For each operator, whether a cell without any coefficient is a component. Where there is
    /// no mask, such a cell is how the user marks a solid one.
    pub lone_cells_count: Vec<bool>,
    pub sweeps: Sweeps,
    /// Found with the coarse levels.
    pub gaps: Gaps,
    pub rounded: StencilBuffers<f32>,
    /// Absent where `rounded` has lost nothing, which saves the residual a third of its traffic.
    pub exact: Option<StencilBuffers<f64>>,
    censuses: Vec<Census>,
}

/// Equations without a flaw, and their scales.
pub(super) struct Inspected<E> {
    operators: Range<usize>,
    kernel: Inspect<E>,
    peaks: Vec<u64>,
}

impl Finest {
    /// Room for operators, which must all be assembled before anything else.
    pub fn unassigned(device: &Device, shape: Shape, operators: usize) -> Result<Self> {
        let cells = shape.layout(operators)?;
        let len = cells.start(cells.lanes);
        Ok(Self {
            shape,
            cells,
            peaks: Buffer::unwritten(device, operators)?,
            parents: Buffer::unwritten(device, len)?,
            rounded: StencilBuffers::new(device, shape, len)?,
            exact: None,
            lone_cells_count: vec![false; operators],
            sweeps: Sweeps::for_grid(device, shape.grid, cells)?,
            gaps: Gaps::default(),
            censuses: vec![Census::default(); operators],
        })
    }

    /// Checks the equations that are to become `operators`.
    ///
    /// # Safety
    /// They can be read in every cell of as many lanes.
    pub unsafe fn inspect<E: Equations>(
        &self,
        operators: Range<usize>,
        equations: E,
    ) -> Result<Inspected<E>>
    where
        Inspect<E>: Entry,
    {
        let (device, count) = (self.device(), operators.len());
        let (peaks, flaws) =
            (Buffer::filled(device, count, 0)?, Buffer::filled(device, count, 0xff)?);
        let (grid, cells) = (self.shape.grid, self.shape.layout(count)?);
        let kernel =
            Inspect { grid, cells, equations, peaks: peaks.output(), flaws: flaws.output() };
        // SAFETY: passed on from the caller; the outputs have an element for each operator.
        unsafe { device.run(kernel) }?;
        let peaks = peaks.to_vec()?;
        refuse_flaws(self.shape, &peaks, &flaws.to_vec()?)
            .map_err(|error| error.in_batch(operators.start))?;
        Ok(Inspected { operators, kernel, peaks })
    }

    /// Writes the inspected operators. If memory runs out, it leaves the old ones.
    ///
    /// # Safety
    /// The equations can still be read, and no plan points into `self`.
    pub unsafe fn assemble<E: Equations>(
        &mut self,
        Inspected { operators, kernel, peaks }: Inspected<E>,
        lone_cells_count: bool,
    ) -> Result<()>
    where
        Assemble<E>: Entry,
    {
        let (device, start) = (self.device().clone(), self.cells.start(operators.start as u32));
        let censuses = Buffer::filled(&device, operators.len(), 0)?;
        let keeps_others = operators.len() < self.censuses.len();
        let exact = self.exact.take().map_or_else(|| self.widened(keeps_others), Ok)?;
        let exact = self.exact.insert(exact);
        self.peaks.write(operators.start, &peaks)?;
        let assemble = Assemble {
            inspected: Inspect { peaks: self.peaks.output().skip(operators.start), ..kernel },
            rounded: self.rounded.view(start),
            exact: exact.view(start),
            parents: self.parents.output().skip(start),
            censuses: censuses.output(),
        };
        // SAFETY: passed on from the caller; the outputs reach to the end of `operators`.
        unsafe { device.run(assemble) }?;
        censuses.read(0, &mut self.censuses[operators.clone()])?;
        self.lone_cells_count[operators].fill(lone_cells_count);
        self.exact.take_if(|_| self.censuses.iter().all(|census| census.inexact == 0));
        Ok(())
    }

    /// Room for the exact stencil, which on request starts as a copy of the rounded one.
    fn widened(&self, copy: bool) -> Result<StencilBuffers<f64>> {
        let exact = StencilBuffers::new(self.device(), self.shape, self.parents.len())?;
        let (strips, stride) = (self.cells.strips(), self.cells.per_lane() as usize);
        for (from, to) in
            self.rounded.0.iter().flatten().zip(exact.0.iter().flatten()).filter(|_| copy)
        {
            let (from, to) =
                (Values::array(from.input(), stride), Results::new(to.output(), stride));
            // SAFETY: both arrays have every padded cell, and all operators have been assembled.
            unsafe { self.device().run(Convert { strips, from, to }) }?;
        }
        Ok(exact)
    }

    pub fn device(&self) -> &Device {
        self.parents.device()
    }

    /// For each operator, the unknowns with neither sink nor neighbour.
    pub fn lone_cells(&self) -> impl Iterator<Item = u64> + Clone {
        self.censuses.iter().map(|census| census.lone_cells)
    }

    /// The bits of each coordinate in a node's anchor, `x` first.
    pub fn axis_bits(&self) -> Vec<u32> {
        self.shape.grid.extents.map(anchor_bits)[..self.shape.grid.axes()].into()
    }
}

/// The first flaw of a finite operator. One that is not finite gets a status instead.
fn refuse_flaws(shape: Shape, peaks: &[u64], flaws: &[u64]) -> Result<()> {
    let finite = (0..flaws.len()).filter(|&lane| Magnitude(peaks[lane]).is_finite());
    let mut found = finite.filter_map(|lane| Some((lane, Flaw::from_key(flaws[lane])?)));
    let Some((lane, (flaw, place))) = found.next() else { return Ok(()) };
    let defect = match flaw {
        Flaw::Negative(face) => Defect::Negative(FACE_NAMES[face]),
        Flaw::Outward(face) => Defect::Outward(FACE_NAMES[face]),
        Flaw::Asymmetric(face) => Defect::Asymmetric(FACE_NAMES[face], FACE_NAMES[face ^ 1]),
        Flaw::IntoMask(face) => Defect::IntoMask(FACE_NAMES[face]),
        Flaw::NegativeSink => Defect::NegativeSink,
    };
    Err(Error::Coefficient { lane, cell: shape.index(place), defect })
}
