//! A lane's shape and mask, and what follows from them alone: neighbours, colours and parents.

use crate::buffer::host_vec;
use crate::{Error, Result};
use lanegrid_kernels::levels::Colour;
use ndarray::ArrayView2;

/// The steps `[y, x]` across a cell's east, west, north and south face.
pub(super) const FACE_STEPS: [[isize; 2]; 4] = [[0, 1], [0, -1], [1, 0], [-1, 0]];

/// A mask of at least one and at most `i32::MAX` cells. A cell is its index in C order.
pub(super) struct Grid {
    shape: [usize; 2],
    mask: Vec<bool>,
}

impl Grid {
    pub fn new(mask: ArrayView2<'_, bool>) -> Result<Self> {
        if mask.is_empty() {
            let expected = "at least one row and one column".to_owned();
            return Err(Error::Shape { array: "mask", expected, found: mask.shape().into() });
        }
        check_count("cells in a lane", mask.len())?;
        let mut cells = host_vec(mask.len())?;
        cells.extend(mask.iter());
        Ok(Self { shape: mask.dim().into(), mask: cells })
    }

    /// The grid of 2×2 blocks. A block holds an unknown if any of its cells does.
    pub fn coarsen(&self) -> Result<Self> {
        let mut mask = host_vec(self.block_count())?;
        mask.extend((0..self.block_count()).map(|block| self.children(block).next().is_some()));
        Ok(Self { shape: self.coarse_shape(), mask })
    }

    pub fn shape(&self) -> [usize; 2] {
        self.shape
    }

    /// Checks that one of this lane's arrays has the mask's shape.
    pub fn check_shape(&self, array: &'static str, lane: usize, found: &[usize]) -> Result<()> {
        if found == self.shape {
            return Ok(());
        }
        let expected = format!("{:?}, the shape of lane {lane}'s mask", self.shape);
        Err(Error::Shape { array, expected, found: found.into() })
    }

    pub fn cell_count(&self) -> usize {
        self.mask.len()
    }

    pub fn is_unknown(&self, cell: usize) -> bool {
        self.mask[cell]
    }

    pub fn unknowns(&self) -> impl Iterator<Item = usize> {
        (0..self.cell_count()).filter(|&cell| self.is_unknown(cell))
    }

    pub fn coloured(&self, colour: Colour) -> impl Iterator<Item = usize> {
        self.unknowns().filter(move |&cell| {
            let [y, x] = self.position(cell);
            (y + x).is_multiple_of(2) == (colour == Colour::Red)
        })
    }

    /// A cell's row and column.
    pub fn position(&self, cell: usize) -> [usize; 2] {
        [cell / self.shape[1], cell % self.shape[1]]
    }

    /// The cell one `step` away, unless that is outside the grid.
    pub fn neighbour(&self, cell: usize, step: [isize; 2]) -> Option<usize> {
        let [y, x] = self.position(cell);
        self.cell_at([y.checked_add_signed(step[0])?, x.checked_add_signed(step[1])?])
    }

    /// The number of 2×2 blocks, those cut by the north or east edge included.
    pub fn block_count(&self) -> usize {
        self.coarse_shape().iter().product()
    }

    /// The block that holds `cell`, which is a cell of the coarser grid.
    pub fn parent(&self, cell: usize) -> usize {
        let [y, x] = self.position(cell);
        y / 2 * self.coarse_shape()[1] + x / 2
    }

    /// The unknowns in a block, in ascending order.
    pub fn children(&self, block: usize) -> impl Iterator<Item = usize> {
        let width = self.coarse_shape()[1];
        let [y, x] = [block / width * 2, block % width * 2];
        [[y, x], [y, x + 1], [y + 1, x], [y + 1, x + 1]]
            .into_iter()
            .filter_map(|position| self.cell_at(position))
            .filter(|&cell| self.is_unknown(cell))
    }

    fn coarse_shape(&self) -> [usize; 2] {
        self.shape.map(|length| length.div_ceil(2))
    }

    fn cell_at(&self, [y, x]: [usize; 2]) -> Option<usize> {
        (y < self.shape[0] && x < self.shape[1]).then(|| y * self.shape[1] + x)
    }
}

/// Checks that `count` fits the `int` in which kernels hold it.
pub(super) fn check_count(what: &'static str, count: usize) -> Result<()> {
    match i32::try_from(count) {
        Ok(_) => Ok(()),
        Err(_) => Err(Error::TooLarge { what, found: count as u128, limit: i32::MAX as u64 }),
    }
}
