//! The star by tiles.
//!
//! A thread takes a brick of one column, a few rows and [`PLANES`] planes. It loads each value
//! along those two axes once, and all before it computes: reaching the copy bandwidth takes that
//! many bytes in flight. The neighbours along the fast axis then come from the nearest cache.

use super::{Star, cell};
use crate::simt::{Block, Const, Kernel, Launch, Real, Thread, WARP, array};

const PLANES: usize = 8;
const MOST_ROWS: usize = 4;
/// The most threads in a block, at 128 registers each.
const MOST_THREADS: u32 = 512;
/// Tiles along the slow axis that run together, so that the planes they share are read once.
const STACK: u32 = 8;

/// The largest plane of the input for which offsets within a brick fit 32 bits.
pub const MOST_PLANE_CELLS: usize = u32::MAX as usize / (PLANES + 2);

/// Rows in a brick: as many registers in either type.
#[inline(always)]
const fn rows<T>() -> usize {
    MOST_ROWS * size_of::<f32>() / size_of::<T>()
}

/// Where a thread's brick starts, and how many of its planes and rows are in the tile.
#[derive(Clone, Copy)]
struct Brick {
    place: [usize; 3],
    planes: u32,
    rows: u32,
}

/// A brick's input, as `[plane][row]`. What no cell uses is never loaded.
type Values<T> = [[T; MOST_ROWS + 2]; PLANES + 2];

/// A block for each tile.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PerTile<T> {
    star: Star<T>,
    tile: [u32; 3],
    counts: [u32; 3],
}

impl<T: Real> PerTile<T> {
    /// Tiles of a shape without zeros, slowest axis first, over a range without zeros; unless a
    /// plane has more than [`MOST_PLANE_CELLS`]. A tile that one block cannot hold is cut up.
    pub fn new(star: Star<T>, [planes, rows, columns]: [u32; 3]) -> Option<Self> {
        let columns = columns.min(star.extents[2]).min(MOST_THREADS);
        let rows = rows.min(star.extents[1]).min(MOST_THREADS / columns * self::rows::<T>() as u32);
        let tile = [planes.min(PLANES as u32), rows, columns];
        let counts = array(|axis| star.extents[axis].div_ceil(tile[axis]));
        (star.strides()[0] <= MOST_PLANE_CELLS).then_some(Self { star, tile, counts })
    }

    /// The fastest tile for rows of `columns` cells: 128 threads, or whole rows where those are
    /// unaligned, since a cut then splits a cache line between two blocks.
    pub fn usual_tile(columns: u32) -> [u32; 3] {
        let columns = columns.min(if columns.is_multiple_of(WARP) { 64 } else { MOST_THREADS });
        [PLANES as u32, (128 / columns).max(1) * rows::<T>() as u32, columns]
    }

    /// The tile of a block: the fast axis first, then up a stack, then the middle axis.
    #[inline(always)]
    fn tile_of(&self, block: u32) -> [u32; 3] {
        let [planes, rows, columns] = self.counts;
        let per_stack = STACK.min(planes) * rows;
        let (base, within) = (block / columns / per_stack * STACK, block / columns % per_stack);
        let height = STACK.min(planes - base);
        [base + within % height, within / height, block % columns]
    }

    /// A thread's brick. One outside the tile is empty, and lies at the tile's start.
    #[inline(always)]
    fn brick(&self, first: [u32; 3], thread: u32) -> Brick {
        let size: [u32; 3] =
            array(|axis| self.tile[axis].min(self.star.extents[axis] - first[axis]));
        let (row, column) = (thread / size[2] * rows::<T>() as u32, thread % size[2]);
        let rows = size[1].saturating_sub(row).min(rows::<T>() as u32);
        let offset = [0, if rows > 0 { row } else { 0 }, column];
        Brick { place: array(|axis| (first[axis] + offset[axis]) as usize), planes: size[0], rows }
    }

    /// The input at a plane and row of a brick. Both are clamped, so that no load needs a branch.
    #[inline(always)]
    fn input(&self, b: Const<T>, brick: Brick, plane: usize, row: usize) -> Const<T> {
        let strides = self.star.strides();
        let plane = (plane as u32).min(brick.planes + 1) * strides[0] as u32;
        b.skip(plane + (row as u32).min(brick.rows + 1) * strides[1] as u32)
    }

    #[inline(always)]
    fn write<const REVERSED: bool>(&self, thread: impl Thread, brick: Brick, values: &Values<T>) {
        let ((b, a), [_, a_rows, a_columns]) = (self.star.locate(brick.place), self.star.extents);
        let [plane, row] = self.star.strides().map(|stride| stride as u32);
        for s in 0..PLANES {
            for m in 0..rows::<T>() {
                if (s as u32) < brick.planes && (m as u32) < brick.rows {
                    let own = b.skip(s as u32 * plane + m as u32 * row);
                    let slow = [values[s + 2][m], values[s + 1][m]];
                    let middle = [values[s][m + 2], values[s][m + 1]];
                    let fast = [own.get(thread, 2_usize), own.get(thread, 1_usize)];
                    let value = cell::<T, REVERSED>([slow, middle, fast], values[s][m]);
                    a.set(thread, (s as u32 * a_rows + m as u32) * a_columns, value);
                }
            }
        }
    }
}

impl<T: Real> Kernel for PerTile<T> {
    fn launch(&self) -> Launch {
        let threads = self.tile[1].div_ceil(rows::<T>() as u32) * self.tile[2];
        let blocks = self.counts.iter().map(|&count| count as usize).product();
        Launch { blocks, threads: threads.next_multiple_of(WARP), shared_bytes: 0 }
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let tile = self.tile_of(block.index());
        let first = array(|axis| tile[axis] * self.tile[axis]);
        block.each(|thread| {
            let brick = self.brick(first, thread.index());
            let (b, _) = self.star.locate(brick.place);
            let value = |s: usize, m: usize| {
                let used = m < rows::<T>() + if s < PLANES { 2 } else { 0 };
                if used { self.input(b, brick, s, m).get(thread, 0_usize) } else { T::ZERO }
            };
            let values = array(|s| array(|m| value(s, m)));
            // Both arms need the values, which keeps the compiler from spreading their loads out.
            if self.star.reversed == 0 {
                self.write::<false>(thread, brick, &values);
            } else {
                self.write::<true>(thread, brick, &values);
            }
        });
    }
}
