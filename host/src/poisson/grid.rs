//! A lane's shape, its directions and sides, and the shapes that a batch's arrays may have.

use crate::{Error, Result, bounds};
use lanegrid_kernels::grid::{AXES, FACES, Grid};
use lanegrid_kernels::multigrid::Cells;
use std::fmt;
use std::ops::{Range, RangeBounds};

/// The most cells, padding included, in all distinct operators together, for 2 and 3 axes. Their
/// couplings must be numbered in 32 bits.
const MAX_CELLS: [u64; 2] = [1_000_000_000, 700_000_000];

/// An axis of the grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From west to east, along the last index.
    X,
    /// From south to north, along the index before it.
    Y,
    /// From bottom to top, along the first index of a volume.
    Z,
}

impl Direction {
    /// The sides at its low and its high end.
    pub fn sides(self) -> [Side; 2] {
        [Side::ALL[2 * self as usize + 1], Side::ALL[2 * self as usize]]
    }
}

/// A side of the grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// Beyond the last column.
    East,
    /// Before the first column.
    West,
    /// Beyond the last row.
    North,
    /// Before the first row.
    South,
    /// Beyond the last plane of a volume.
    Top,
    /// Before the first plane of a volume.
    Bottom,
}

impl Side {
    /// In the order of a cell's faces.
    pub(super) const ALL: [Self; FACES] =
        [Self::East, Self::West, Self::North, Self::South, Self::Top, Self::Bottom];
}

/// The shape of one lane, within the size limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Shape {
    /// The axes that the user's arrays have: 2 or 3.
    pub rank: usize,
    pub grid: Grid,
}

impl Shape {
    /// The shape with these axes, `x` last. `array` is what they were taken from, for errors.
    pub fn new(array: &'static str, axes: &[usize], periodic: [bool; AXES]) -> Result<Self> {
        let rank = axes.len();
        if !(2..=AXES).contains(&rank) || axes.contains(&0) {
            let expected = "[ny, nx] or [nz, ny, nx], with no empty axis".to_owned();
            return Err(Error::Shape { array, expected, found: axes.into() });
        }
        let extents = std::array::from_fn(|axis| axes.iter().rev().nth(axis).map_or(1, |&n| n));
        refuse_too_large(extents, 1)?;
        let bits = (0..AXES).map(|axis| u32::from(periodic[axis]) << axis).sum();
        let shape =
            Self { rank, grid: Grid { extents: extents.map(|n| n as u32), periodic: bits } };
        if periodic[2] {
            shape.expect_axis("the periodic direction", Direction::Z as usize)?;
        }
        Ok(shape)
    }

    pub fn cells(self) -> usize {
        self.grid.cells() as usize
    }

    /// Its cells in the solver's arrays.
    pub fn padded_cells(self) -> u128 {
        padded_cells(self.grid.extents.map(|n| n as usize))
    }

    /// The most distinct operators within the size limit.
    pub fn max_operators(self) -> u128 {
        u128::from(MAX_CELLS[self.grid.axes() - 2]) / self.padded_cells()
    }

    /// The solver's layout for so many operators.
    pub fn layout(self, operators: usize) -> Result<Cells> {
        let [nx, ny, nz] = self.grid.extents;
        refuse_too_large([nx, ny, nz].map(|n| n as usize), operators)?;
        let operators = operators as u32;
        Ok(Cells { lanes: operators, operators, rows: ny * nz, width: nx })
    }

    /// The axes of an array with a value for each cell.
    pub fn axes(self) -> Vec<usize> {
        self.in_array_order(self.grid.extents)
    }

    /// The axes of an array with a value for each face across `axis`.
    pub fn face_axes(self, axis: usize) -> Vec<usize> {
        self.in_array_order(self.grid.faces(axis).extents)
    }

    /// The axes of an array with a value for each cell at an end of `axis`.
    pub fn side_axes(self, axis: usize) -> Vec<usize> {
        let mut axes = self.axes();
        axes.remove(self.rank - 1 - axis);
        axes
    }

    /// The array index of the cell at `place`.
    pub fn index(self, place: u32) -> Vec<usize> {
        self.in_array_order(self.grid.point(place))
    }

    fn in_array_order(self, values: [u32; AXES]) -> Vec<usize> {
        values[..self.rank].iter().rev().map(|&value| value as usize).collect()
    }

    /// Refuses `z` in two dimensions.
    pub fn expect_axis(self, name: &'static str, axis: usize) -> Result<()> {
        let error = || Error::argument(name, "along z", "x or y, since the lanes have two axes");
        (axis < self.rank).then_some(()).ok_or_else(error)
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:?}", self.axes())?;
        let mut periodic =
            "xyz".char_indices().filter(|(axis, _)| self.grid.periodic >> axis & 1 != 0);
        periodic.try_for_each(|(_, name)| write!(formatter, ", periodic along {name}"))
    }
}

/// The solver pads each row to a multiple of four cells.
fn padded_cells([nx, ny, nz]: [usize; AXES]) -> u128 {
    (nx as u128).next_multiple_of(4).saturating_mul(ny as u128 * nz as u128)
}

fn refuse_too_large(extents: [usize; AXES], operators: usize) -> Result<()> {
    let found = padded_cells(extents).saturating_mul(operators as u128);
    let limit = MAX_CELLS[usize::from(extents[2] > 1)];
    let error = Error::TooLarge { what: "cells in distinct operators", found, limit };
    (found <= limit.into()).then_some(()).ok_or(error)
}

/// The number of lanes of a batch, as its arrays reveal it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct LaneCount(pub Option<usize>);

impl LaneCount {
    /// Checks that an array of `shape` holds one lane of `axes` or a batch of them, and returns
    /// how many.
    pub fn admit(&mut self, array: &'static str, shape: &[usize], axes: &[usize]) -> Result<usize> {
        match shape.strip_suffix(axes) {
            Some([] | [1]) => Ok(1),
            Some(&[lanes]) if lanes > 0 && self.0.is_none_or(|known| known == lanes) => {
                Ok(*self.0.insert(lanes))
            }
            _ => {
                let lanes = self.0.map_or("lanes".to_owned(), |lanes| lanes.to_string());
                let expected = format!("{axes:?} or [{lanes}, {}", &format!("{axes:?}")[1..]);
                Err(Error::Shape { array, expected, found: shape.into() })
            }
        }
    }

    /// Like [`admit`](Self::admit), for an array that is written, which lanes cannot share.
    pub fn admit_output(
        &mut self,
        array: &'static str,
        shape: &[usize],
        axes: &[usize],
    ) -> Result<usize> {
        let Some(lanes) = self.0.filter(|&lanes| lanes > 1) else {
            let lanes = self.admit(array, shape, axes)?;
            return Ok(*self.0.insert(lanes));
        };
        let expected = [&[lanes], axes].concat();
        let error =
            || Error::Shape { array, expected: format!("{expected:?}"), found: shape.into() };
        (shape == expected).then_some(lanes).ok_or_else(error)
    }

    pub fn get(self) -> usize {
        self.0.unwrap_or(1)
    }
}

/// Some of `count` lanes, and at least one.
pub(super) fn lane_range(lanes: impl RangeBounds<usize>, count: usize) -> Result<Range<usize>> {
    let Range { start, end } = bounds::resolve(lanes, count as u64, |lane| lane as u64);
    let error = || {
        Error::argument("the lane range", format!("{start}..{end}"), format!("part of 0..{count}"))
    };
    (start < end && end <= count as u64).then_some(start as usize..end as usize).ok_or_else(error)
}
