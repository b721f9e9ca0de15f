//! A level in device memory, and the `LaneLevel`s through which kernels see it.

use super::Vector;
use super::grid::Grid;
use super::operator::Operator;
use crate::buffer::{Buffer, host_vec};
use crate::{Device, Result};
use lanegrid_kernels::abi::LaneLevel;
use lanegrid_kernels::levels::{Colour, LaneTable, SharedMask, Spread};
use lanegrid_kernels::simt::Const;

/// Owns all memory that its `LaneLevel`s point to, every byte of it written.
pub(super) struct Storage {
    /// `b`, `x` and `r`, each with the cells of all lanes end to end.
    vectors: [Buffer<f32>; 3],
    _coefficients: [Buffer<f32>; 5],
    _lists: Buffer<u32>,
    /// An entry for each grid of the operator, on the host and on the device.
    levels: Vec<LaneLevel>,
    table: Buffer<LaneLevel>,
    pub spreads: Spreads,
}

/// The launch for each list of cells.
#[derive(Clone, Copy)]
pub(super) struct Spreads {
    pub unknowns: Spread,
    pub red: Spread,
    pub black: Spread,
}

impl Storage {
    pub fn new(device: &Device, operator: &Operator) -> Result<Self> {
        let zeros = || Buffer::filled(device, operator.rows.len(), 0);
        let vectors = [zeros()?, zeros()?, zeros()?];
        let column = |index: usize| {
            let mut values = host_vec(operator.rows.len())?;
            values.extend(operator.rows.iter().map(|row| row.coefficients[index]));
            Buffer::from_slice(device, &values)
        };
        let coefficients = [column(0)?, column(1)?, column(2)?, column(3)?, column(4)?];

        let length = operator.grids.iter().map(Lists::length_for).sum();
        let mut list_buffer = Buffer::unwritten(device, length)?;
        let mut lists = Lists { entries: host_vec(length)?, start: list_buffer.input() };
        let mut levels = host_vec(operator.grids.len())?;
        for (grid, cells) in operator.lanes().take(operator.grids.len()) {
            levels
                .push(describe(grid, &coefficients, &vectors, &mut lists).skip_cells(cells.start));
        }
        list_buffer.write(0, &lists.entries)?;

        let spread = |length: fn(&LaneLevel) -> i32| {
            let longest = levels.iter().map(length).fold(0, i32::max);
            Spread::new(operator.lane_count as u32, longest as u32)
        };
        let spreads = Spreads {
            unknowns: spread(|level| level.n_cells),
            red: spread(|level| level.n_red),
            black: spread(|level| level.n_black),
        };
        let table = Buffer::from_slice(device, &levels)?;
        Ok(Self {
            vectors,
            _coefficients: coefficients,
            _lists: list_buffer,
            levels,
            table,
            spreads,
        })
    }

    pub fn device(&self) -> &Device {
        self.table.device()
    }

    pub fn vector(&self, vector: Vector) -> &Buffer<f32> {
        &self.vectors[vector as usize]
    }

    pub fn vector_mut(&mut self, vector: Vector) -> &mut Buffer<f32> {
        &mut self.vectors[vector as usize]
    }

    pub fn most_unknowns(&self) -> usize {
        self.levels.iter().map(|level| level.n_cells as usize).fold(0, usize::max)
    }
}

impl From<&Storage> for SharedMask {
    fn from(storage: &Storage) -> Self {
        Self(storage.levels[0])
    }
}

impl From<&Storage> for LaneTable {
    fn from(storage: &Storage) -> Self {
        Self(storage.table.input())
    }
}

/// The index lists of all grids end to end, and where on the device they will lie.
struct Lists {
    entries: Vec<u32>,
    start: Const<u32>,
}

impl Lists {
    /// The entries that [`describe`] adds for `grid`.
    fn length_for(grid: &Grid) -> usize {
        3 * grid.unknowns().count() + grid.cell_count() + family_sizes(grid).count() + 1
    }

    /// Appends a list of a grid, whose entries and length fit an `i32`, and returns where it lies.
    fn push(&mut self, list: impl Iterator<Item = usize>) -> (Const<u32>, i32) {
        let offset = self.entries.len();
        self.entries.extend(list.map(|entry| entry as u32));
        (self.start.skip(offset), (self.entries.len() - offset) as i32)
    }
}

/// The number of children of each unknown of the coarser grid.
fn family_sizes(grid: &Grid) -> impl Iterator<Item = usize> {
    (0..grid.block_count()).map(|block| grid.children(block).count()).filter(|&size| size > 0)
}

/// Adds the index lists of `grid`, and gives the level of a lane at the start of the buffers.
fn describe(
    grid: &Grid,
    coefficients: &[Buffer<f32>; 5],
    vectors: &[Buffer<f32>; 3],
    lists: &mut Lists,
) -> LaneLevel {
    let [ae, aw, an, as_, ap] = coefficients.each_ref().map(Buffer::input);
    let [b, x, r] = vectors.each_ref().map(Buffer::output);
    let (cells, n_cells) = lists.push(grid.unknowns());
    let (red, n_red) = lists.push(grid.coloured(Colour::Red));
    let (black, n_black) = lists.push(grid.coloured(Colour::Black));
    let (coarse_of, n) = lists.push((0..grid.cell_count()).map(|cell| grid.parent(cell)));
    let family_ends = family_sizes(grid).scan(0, |end, size| {
        *end += size;
        Some(*end)
    });
    let (children_ptr, _) = lists.push(std::iter::once(0).chain(family_ends));
    let (children_idx, _) =
        lists.push((0..grid.block_count()).flat_map(|block| grid.children(block)));
    LaneLevel {
        ae,
        aw,
        an,
        as_,
        ap,
        b,
        x,
        r,
        cells,
        red,
        black,
        coarse_of,
        children_ptr,
        children_idx,
        n,
        nx: grid.shape()[1] as i32,
        n_cells,
        n_red,
        n_black,
        pad: 0,
    }
}
