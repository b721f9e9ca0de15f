//! The operators of all lanes of a level, on the host.

use super::grid::{Grid, check_count};
use super::row::{NAMES, Row};
use crate::buffer::host_vec;
use crate::{Defect, Error, Result};
use ndarray::ArrayView2;
use std::ops::Range;

/// One lane's five-point operator, as arrays `[ny][nx]` of any memory order:
///
/// `(A x)_P = ap x_P − ae x_E − aw x_W − an x_N − as x_S`
///
/// East is the next column and north the next row. What masked cells hold is ignored.
#[derive(Clone, Copy, Debug)]
pub struct Coefficients<'a> {
    /// The coupling to `[y, x + 1]`.
    pub ae: ArrayView2<'a, f32>,
    /// The coupling to `[y, x − 1]`.
    pub aw: ArrayView2<'a, f32>,
    /// The coupling to `[y + 1, x]`.
    pub an: ArrayView2<'a, f32>,
    /// The coupling to `[y − 1, x]`.
    pub as_: ArrayView2<'a, f32>,
    /// The diagonal: the sum of the four faces, plus any sink or Dirichlet term.
    pub ap: ArrayView2<'a, f32>,
}

/// Which family of kernels serves a level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    SharedMask,
    OwnMasks,
}

/// Between 1 and `i32::MAX` lanes, each a [`Grid`] with a valid [`Row`] for every cell.
pub(super) struct Operator {
    pub form: Form,
    /// One for all lanes, or one for each.
    pub grids: Vec<Grid>,
    pub lane_count: usize,
    /// The cells of all lanes, end to end.
    pub rows: Vec<Row>,
}

impl Operator {
    pub fn new<'a>(
        form: Form,
        masks: impl Iterator<Item = ArrayView2<'a, bool>>,
        lanes: impl ExactSizeIterator<Item = [ArrayView2<'a, f32>; 5]>,
    ) -> Result<Self> {
        let lane_count = lanes.len();
        if lane_count == 0 {
            return Err(Error::argument("lanes", "empty", "at least one lane"));
        }
        check_count("lanes", lane_count)?;
        let mut operator = Self::without_rows(form, masks.map(Grid::new), lane_count)?;
        for (lane, (arrays, grid)) in lanes.zip(operator.grids.iter().cycle()).enumerate() {
            for (array, name) in arrays.iter().zip(NAMES) {
                grid.check_shape(name, lane, array.shape())?;
            }
            push_lane(&mut operator.rows, lane, grid, |cell| {
                let position = grid.position(cell);
                Row::checked(grid, cell, arrays.each_ref().map(|array| array[position]))
            })?;
        }
        Ok(operator)
    }

    pub fn coarsen(&self) -> Result<Self> {
        let grids = self.grids.iter().map(Grid::coarsen);
        let mut coarse = Self::without_rows(self.form, grids, self.lane_count)?;
        let pairs = self.lanes().zip(coarse.grids.iter().cycle());
        for (lane, ((fine, cells), blocks)) in pairs.enumerate() {
            let rows = &self.rows[cells];
            push_lane(&mut coarse.rows, lane, blocks, |block| Row::aggregated(fine, rows, block))?;
        }
        Ok(coarse)
    }

    /// Each lane's grid, and where its cells lie among those of all lanes.
    pub fn lanes(&self) -> impl Iterator<Item = (&Grid, Range<usize>)> {
        self.grids.iter().cycle().take(self.lane_count).scan(0, |end, grid| {
            let start = *end;
            *end += grid.cell_count();
            Some((grid, start..*end))
        })
    }

    fn without_rows(
        form: Form,
        grids: impl Iterator<Item = Result<Grid>>,
        lane_count: usize,
    ) -> Result<Self> {
        let grids = grids.collect::<Result<_>>()?;
        let mut operator = Self { form, grids, lane_count, rows: Vec::new() };
        operator.rows = host_vec(operator.lanes().map(|(_, cells)| cells.len()).sum())?;
        Ok(operator)
    }
}

impl<'a> Coefficients<'a> {
    /// The arrays in the order of [`NAMES`].
    pub(super) fn arrays(&self) -> [ArrayView2<'a, f32>; 5] {
        [self.ae, self.aw, self.an, self.as_, self.ap]
    }
}

/// Appends `row_of(cell)` for each unknown of a lane, and zeros for its masked cells.
fn push_lane(
    rows: &mut Vec<Row>,
    lane: usize,
    grid: &Grid,
    row_of: impl Fn(usize) -> Result<Row, Defect>,
) -> Result<()> {
    for cell in 0..grid.cell_count() {
        let row = if grid.is_unknown(cell) { row_of(cell) } else { Ok(Row::default()) };
        let locate = |defect| Error::Coefficient { lane, cell: grid.position(cell).into(), defect };
        rows.push(row.map_err(locate)?);
    }
    Ok(())
}
