//! One thread's share of a tile.
//!
//! A brick has 32 bytes of cells in each of two planes. Its thread loads each value once, and all
//! before it computes: reaching the copy bandwidth takes that many bytes in flight. A deeper brick
//! would load less, but it keeps more planes open than the L2 cache holds.

use super::{Star, cell};
use crate::simt::{Const, Pair, Real, Thread, array};

pub(super) const PLANES: usize = 2;
pub(super) const MOST_ROWS: usize = 8;

/// The largest plane of the input for which offsets within a brick fit 32 bits.
pub const MOST_PLANE_CELLS: usize = u32::MAX as usize / (PLANES + 2);

/// A brick's input, as `[plane][row][column]`. The compiler drops the loads that no cell uses.
type Values<T> = [[[T; 4]; MOST_ROWS + 2]; PLANES + 2];

/// The planes, rows and columns of a whole brick of this width.
#[inline(always)]
pub(super) const fn shape<T>(width: usize) -> [u32; 3] {
    [PLANES as u32, (32 / size_of::<T>() / width) as u32, width as u32]
}

/// A brick of 1 or 2 columns. Two move in one access, so their rows must be aligned for a [`Pair`].
#[derive(Clone, Copy)]
pub(super) struct Brick<const WIDTH: usize> {
    /// The first cell.
    pub place: [u32; 3],
    /// How many of its planes are in the tile.
    pub planes: u32,
    /// How many of its rows are.
    pub rows: u32,
}

impl<const WIDTH: usize> Brick<WIDTH> {
    /// Computes and stores its cells.
    #[inline(always)]
    pub fn write<T: Real>(self, thread: impl Thread, star: &Star<T>) {
        let (b, _) = star.locate(array(|axis| self.place[axis] as usize));
        let [plane_stride, row_stride] = star.strides().map(|stride| stride as u32);
        // Planes and rows are clamped, so that no load needs a branch.
        let values = array(
            #[inline(always)]
            |plane| {
                let plane = (plane as u32).min(self.planes + 1) * plane_stride;
                array(|row| {
                    let row = (row as u32).min(self.rows + 1) * row_stride;
                    Self::load_row(thread, b.skip(plane + row))
                })
            },
        );
        // Both arms need the values, which keeps the compiler from spreading their loads out.
        if star.reversed == 0 {
            self.store::<T, false>(thread, star, &values);
        } else {
            self.store::<T, true>(thread, star, &values);
        }
    }

    /// The `WIDTH + 2` values from `start` on.
    #[inline(always)]
    fn load_row<T: Real>(thread: impl Thread, start: Const<T>) -> [T; 4] {
        if WIDTH == 2 {
            let pairs: [Pair<T>; 2] = start.cast().get(thread, 0_usize);
            array(|column| pairs[column / 2].0[column % 2])
        } else {
            array(|column| if column < 3 { start.get(thread, column) } else { T::ZERO })
        }
    }

    #[inline(always)]
    fn store<T: Real, const REVERSED: bool>(
        self,
        thread: impl Thread,
        star: &Star<T>,
        values: &Values<T>,
    ) {
        let (_, a) = star.locate(array(|axis| self.place[axis] as usize));
        let [_, rows, columns] = star.extents;
        for s in 0..PLANES {
            for m in 0..shape::<T>(WIDTH)[1] as usize {
                let result = |f: usize| {
                    let slow = [values[s + 2][m][f], values[s + 1][m][f]];
                    let middle = [values[s][m + 2][f], values[s][m + 1][f]];
                    let fast = [values[s][m][f + 2], values[s][m][f + 1]];
                    cell::<T, REVERSED>([slow, middle, fast], values[s][m][f])
                };
                if (s as u32) < self.planes && (m as u32) < self.rows {
                    let start = a.skip((s as u32 * rows + m as u32) * columns);
                    if WIDTH == 2 {
                        start.cast().set(thread, 0_usize, Pair(array(result)));
                    } else {
                        start.set(thread, 0_usize, result(0));
                    }
                }
            }
        }
    }
}
