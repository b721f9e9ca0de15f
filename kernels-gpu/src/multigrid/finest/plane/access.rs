//! A patch's loads and stores. Whatever lies outside the grid reads as absent.

use super::patch::Rim;
use super::windows::Place;
use crate::multigrid::Cells;
use crate::multigrid::finest::{four, one};
use crate::simt::{Const, Mut, Pair, Plain, Quad, Reader, Real, Shared, Space, Thread, Via, array};

/// Cells along each side of a patch. It is even, so colours fall alike in all patches.
pub(super) const SIDE: usize = 4;

/// A value for each cell of a patch, as `[y][x]`.
pub(super) type Field<T> = [[T; SIDE]; SIDE];

/// Moves patches between registers and one lane of a padded array.
#[derive(Clone, Copy)]
pub(super) struct Access {
    pub place: Place,
    pub pitch: u32,
}

impl Access {
    /// The first cell of a row of the patch.
    #[inline(always)]
    fn row(self, y: usize) -> u32 {
        (self.place.y + y as u32).wrapping_mul(self.pitch).wrapping_add(self.place.x)
    }

    /// The same patch of an array that may be absent as a whole.
    #[inline(always)]
    pub fn if_present(self, is_present: bool) -> Self {
        let rows = if is_present { self.place.rows } else { 0 };
        Self { place: Place { rows, ..self.place }, ..self }
    }

    /// The patch's number in its lane, if it lies in the grid.
    #[inline(always)]
    pub fn patch(self) -> Option<u32> {
        let side = SIDE as u32;
        self.has_row(0).then_some(self.place.y / side * (self.pitch / side) + self.place.x / side)
    }

    /// Its first row, or one past the grid if it lies outside.
    #[inline(always)]
    pub fn first_row(self, cells: Cells) -> u32 {
        cells.rows - self.place.rows
    }

    #[inline(always)]
    fn has_row(self, y: usize) -> bool {
        (y as u32) < self.place.rows
    }

    #[inline(always)]
    pub fn load<T: Plain>(
        self,
        thread: impl Thread,
        space: Space,
        values: Const<T>,
        absent: T,
    ) -> Field<T>
    where
        Quad<T>: Plain,
    {
        array(
            #[inline(always)]
            |y| {
                thread.pinned(four(
                    Via(space, thread),
                    values,
                    self.row(y),
                    self.has_row(y),
                    absent,
                ))
            },
        )
    }

    #[inline(always)]
    pub fn west_of<V: Real>(self, reader: impl Reader, values: Const<V>, y: usize) -> V {
        one(reader, values, self.row(y).wrapping_sub(1), self.has_row(y) && self.place.x > 0)
    }

    #[inline(always)]
    pub fn south_row<V: Real>(self, reader: impl Reader, values: Const<V>) -> [V; SIDE] {
        let present = self.has_row(0) && self.place.y > 0;
        four(reader, values, self.row(0).wrapping_sub(self.pitch), present, V::ZERO)
    }

    /// The black cells just outside the patch.
    #[inline(always)]
    pub fn load_black_halo<V: Real>(self, reader: impl Reader, values: Const<V>) -> Rim<V> {
        let has_east = self.place.x + (SIDE as u32) < self.pitch;
        let east = |y| one(reader, values, self.row(y) + SIDE as u32, has_east && self.has_row(y));
        let north = four(reader, values, self.row(SIDE), self.has_row(SIDE), V::ZERO);
        let south = self.south_row(reader, values);
        [
            Pair([east(1), east(3)]),
            Pair([self.west_of(reader, values, 0), self.west_of(reader, values, 2)]),
            Pair([north[1], north[3]]),
            Pair([south[0], south[2]]),
        ]
    }

    /// Calls `body(y, first cell)` for each of its rows in the grid.
    #[inline(always)]
    fn each_row(self, body: impl Fn(usize, u32)) {
        for y in 0..SIDE {
            if self.has_row(y) {
                body(y, self.row(y));
            }
        }
    }

    #[inline(always)]
    pub fn prefetch<T: Plain>(self, thread: impl Thread, values: Const<T>) {
        self.each_row(|_, cell| values.prefetch(thread, cell));
    }

    #[inline(always)]
    pub fn store<V: Real>(self, thread: impl Thread, values: Mut<V>, field: &Field<V>) {
        self.each_row(|y, cell| values.skip(cell).cast().set(thread, 0_usize, Quad(field[y])));
    }

    /// [`store`](Self::store), into shared memory.
    #[inline(always)]
    pub fn share<V: Real>(self, thread: impl Thread, values: Shared<V>, field: &Field<V>) {
        self.each_row(|y, cell| values.skip(cell).cast().set(thread, 0_usize, Quad(field[y])));
    }
}
