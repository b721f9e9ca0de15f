//! The star by tiles: one after another, each cut into a [`Brick`] for every thread.
//!
//! Tiles, and the bricks of a tile, are numbered in memory order. A tile takes as many blocks as
//! its bricks fill.

use super::Star;
use super::brick::{self, Brick, MOST_PLANE_CELLS, MOST_ROWS};
use super::divisor::Divisor;
use crate::simt::{Block, Kernel, Launch, Pair, Real, Thread, WARP, array};
use crate::tuning::{STAR_BAND_BYTES, STAR_BAND_COLUMNS, STAR_THREADS};

/// Numbers the places of a box in memory order.
#[derive(Clone, Copy)]
#[repr(C)]
struct Numbering {
    rows: Divisor,
    columns: Divisor,
    planes: u32,
}

impl Numbering {
    /// The box of the `parts` that cover `whole`.
    fn of(parts: [u32; 3], whole: [u32; 3]) -> Self {
        let [planes, rows, columns] = array(|axis| whole[axis].div_ceil(parts[axis]));
        Self { rows: Divisor::new(rows), columns: Divisor::new(columns), planes }
    }

    fn count(self) -> usize {
        self.planes as usize * self.rows.get() as usize * self.columns.get() as usize
    }

    #[inline(always)]
    fn place(self, number: u32) -> [u32; 3] {
        let (line, column) = self.columns.divide(number);
        let (plane, row) = self.rows.divide(line);
        [plane, row, column]
    }
}

/// Consecutive blocks for each tile.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PerTile<T> {
    star: Star<T>,
    tiles: Numbering,
    bricks: Numbering,
    blocks_per_tile: Divisor,
    tile: [u32; 3],
    brick_width: u32,
}

impl<T: Real> PerTile<T> {
    /// Whether two columns make one access.
    const PAIRS: bool = size_of::<Pair<T>>() == align_of::<Pair<T>>();

    /// Tiles of a shape without zeros, slowest axis first, over a range without zeros; unless a
    /// plane has more than [`MOST_PLANE_CELLS`].
    pub fn new(star: Star<T>, tile: [u32; 3]) -> Option<Self> {
        if star.strides()[0] > MOST_PLANE_CELLS {
            return None;
        }
        let [planes, rows, columns] = array(|axis| tile[axis].min(star.extents[axis]));
        // A larger tile is cut, so that its bricks can be numbered in 32 bits.
        let tile = [planes.min(u32::MAX / 2 / (rows * columns)), rows, columns];
        let paired = Self::PAIRS
            && columns.is_multiple_of(2)
            && star.extents[2].is_multiple_of(2)
            && star.b.cast::<Pair<T>>().is_aligned()
            && star.a.cast::<Pair<T>>().is_aligned();
        let width = if paired { 2 } else { 1 };
        let bricks = Numbering::of(brick::shape::<T>(width), tile);
        Some(Self {
            star,
            tiles: Numbering::of(tile, star.extents),
            bricks,
            blocks_per_tile: Divisor::new((bricks.count() as u32).div_ceil(STAR_THREADS)),
            tile,
            brick_width: width as u32,
        })
    }

    /// The fastest tile for a range: all its planes, and as much of each as the cache can keep
    /// until the next planes need it. Most ranges are one tile, which is walked like a copy.
    pub fn usual_tile([planes, rows, columns]: [u32; 3]) -> [u32; 3] {
        let equal_part = |extent: u32, most: u32| {
            extent.div_ceil(extent.div_ceil(most)).next_multiple_of(MOST_ROWS as u32)
        };
        let columns = equal_part(columns, STAR_BAND_COLUMNS);
        [planes, equal_part(rows, STAR_BAND_BYTES / size_of::<T>() as u32 / columns), columns]
    }

    #[inline(always)]
    fn run_with<const WIDTH: usize>(&self, block: impl Block) {
        let (tile, part) = self.blocks_per_tile.divide(block.index());
        let (tile, shape) = (self.tiles.place(tile), brick::shape::<T>(WIDTH));
        let first: [u32; 3] = array(|axis| tile[axis] * self.tile[axis]);
        let end: [u32; 3] =
            array(|axis| (first[axis] + self.tile[axis]).min(self.star.extents[axis]));
        block.each(
            #[inline(always)]
            |thread| {
                let brick = self.bricks.place(part * STAR_THREADS + thread.index());
                let place: [u32; 3] = array(|axis| first[axis] + brick[axis] * shape[axis]);
                if (0..3).all(|axis| place[axis] < end[axis]) {
                    let [planes, rows] = array(|axis| shape[axis].min(end[axis] - place[axis]));
                    Brick::<WIDTH> { place, planes, rows }.write(thread, &self.star);
                }
            },
        );
    }
}

impl<T: Real> Kernel for PerTile<T> {
    fn launch(&self) -> Launch {
        let threads = STAR_THREADS.min(self.bricks.count() as u32).next_multiple_of(WARP);
        let blocks = self.tiles.count() * self.blocks_per_tile.get() as usize;
        Launch { blocks, threads, shared_bytes: 0 }
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        if Self::PAIRS && self.brick_width == 2 {
            self.run_with::<2>(block);
        } else {
            self.run_with::<1>(block);
        }
    }
}
