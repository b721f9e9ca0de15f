//! Four cells of a row, with their couplings and neighbours.
//!
//! Every index wraps round the grid, so no load needs a test. Where an axis is not periodic, the
//! coupling across its ends is zero.

use crate::grid::{AXES, FACES, Grid, Point};
use crate::multigrid::Cells;
use crate::multigrid::finest::{apply, diagonal, four};
use crate::simt::{Const, Mut, Quad, Reader, Real, Thread, array, fma};
use crate::tuning::SUM_RUN;
use core::hint::select_unpredictable as select;

/// A value for each of the four cells.
pub(super) type Four<T> = [T; 4];

/// The partial sums that the residual, and likewise the products, leave for each lane.
pub fn sums_per_lane(cells: Cells) -> u32 {
    cells.quads::<SUM_RUN>().blocks()
}

/// Where four cells and their neighbours lie in a lane.
#[derive(Clone, Copy)]
pub(super) struct Star {
    /// The first of the four.
    pub cell: u32,
    /// One cell to the east and to the west, and the first of four across each other face.
    beyond: [u32; FACES],
    /// The cells up to the row's end, which may be more than four.
    remaining: u32,
    deep: bool,
}

impl Star {
    /// The star of the run with this index.
    #[inline(always)]
    pub fn nth(grid: Grid, cells: Cells, index: u32) -> Self {
        let runs = Grid { extents: [cells.pitch() / 4, grid.extents[1], grid.extents[2]], ..grid };
        let [run, y, z] = runs.point(index);
        Self::at(grid, cells, [4 * run, y, z])
    }

    /// The star from `at` on, where `x` is a multiple of 4.
    #[inline(always)]
    pub fn at(grid: Grid, cells: Cells, at: Point) -> Self {
        let remaining = cells.width - at[0];
        let last = [at[0] + remaining.min(4) - 1, at[1], at[2]];
        let beyond = array(
            #[inline(always)]
            |face| cells.padded(grid, grid.wrapped(if face == 0 { last } else { at }, face)),
        );
        Self { cell: cells.padded(grid, at), beyond, remaining, deep: grid.axes() == AXES }
    }

    /// The four cells' own values.
    #[inline(always)]
    pub fn load<T: Real>(self, thread: impl Thread, values: Const<T>) -> Four<T> {
        thread.pinned(four(thread, values, self.cell, true, T::ZERO))
    }

    #[inline(always)]
    pub fn store<T: Real>(self, thread: impl Thread, values: Mut<T>, four: Four<T>) {
        values.skip(self.cell).cast().set(thread, 0_usize, Quad(four));
    }

    /// The four cells' values, and those across each of their faces.
    #[inline(always)]
    pub fn gather<V: Real>(self, thread: impl Thread, values: Const<V>) -> Neighbourhood<V> {
        let centre = self.load(thread, values);
        let (east, west) = (values.get(thread, self.beyond[0]), values.get(thread, self.beyond[1]));
        let is_last = |k: usize| k == 3 || k as u32 + 1 >= self.remaining;
        let across = array(
            #[inline(always)]
            |face| {
                thread.pinned(match face {
                    0 => array(|k| select(is_last(k), east, centre[(k + 1) % 4])),
                    1 => [west, centre[0], centre[1], centre[2]],
                    _ => four(thread, values, self.beyond[face], true, V::ZERO),
                })
            },
        );
        Neighbourhood { centre, across }
    }

    /// The four cells' equations.
    #[inline(always)]
    pub fn rows<C: Couplings, V: Real>(self, thread: impl Thread, stencil: C) -> Rows<V> {
        let east = thread.pinned(stencil.four(thread, 0, self.cell, true));
        let west = [stencil.east(thread, self.beyond[1]), east[0], east[1], east[2]];
        let faces = array(
            #[inline(always)]
            |face| {
                let holder = if face.is_multiple_of(2) { self.cell } else { self.beyond[face] };
                widen(
                    thread,
                    match face {
                        0 => east,
                        // The last cell's coupling onwards leads round the grid, not into the padding.
                        1 => array(|k| select((k as u32) < self.remaining, west[k], Real::ZERO)),
                        _ => stencil.four(thread, face / 2, holder, face < 4 || self.deep),
                    },
                )
            },
        );
        Rows { sink: widen(thread, stencil.four(thread, AXES, self.cell, true)), faces }
    }
}

/// One operator's stencil, in some storage.
pub(super) trait Couplings: Copy {
    type Value: Real;

    /// One of the stencil's arrays from `cell` on. It is zeros unless the grid has its axis.
    fn four(self, reader: impl Reader, part: usize, cell: u32, has_axis: bool)
    -> Four<Self::Value>;

    /// One cell's coupling to the east.
    fn east(self, reader: impl Reader, cell: u32) -> Self::Value;
}

impl<T: Real> Couplings for [Const<T>; 4] {
    type Value = T;

    #[inline(always)]
    fn four(self, reader: impl Reader, part: usize, cell: u32, has_axis: bool) -> Four<T> {
        four(reader, self[part], cell, has_axis, T::ZERO)
    }

    #[inline(always)]
    fn east(self, reader: impl Reader, cell: u32) -> T {
        self[0].get(reader, cell)
    }
}

/// The same values in a type that is at least as wide.
#[inline(always)]
fn widen<T: Real, V: Real>(thread: impl Thread, values: Four<T>) -> Four<V> {
    let values = thread.pinned(values);
    thread.vector(|k| V::nearest(values[k].into()))
}

/// A vector around four cells.
#[derive(Clone, Copy)]
pub(super) struct Neighbourhood<V> {
    pub centre: Four<V>,
    pub across: [Four<V>; FACES],
}

impl<V: Real> Neighbourhood<V> {
    /// Each value times `weight` and its factor.
    #[inline(always)]
    pub fn scaled(&self, thread: impl Thread, weight: f32, factors: &Neighbourhood<f32>) -> Self {
        let times = |values: Four<V>, factors: Four<f32>| {
            thread.vector(|k| values[k] * (weight * factors[k]).into())
        };
        Self {
            centre: times(self.centre, factors.centre),
            across: array(
                #[inline(always)]
                |face| times(self.across[face], factors.across[face]),
            ),
        }
    }
}

/// The equations of four cells.
#[derive(Clone, Copy)]
pub(super) struct Rows<V> {
    pub sink: Four<V>,
    pub faces: [Four<V>; FACES],
}

#[inline(always)]
fn of_cell<V: Copy>(values: &[Four<V>; FACES], k: usize) -> [V; FACES] {
    array(|face| values[face][k])
}

impl<V: Real> Rows<V> {
    #[inline(always)]
    pub fn diagonal(&self, thread: impl Thread) -> Four<V> {
        thread.vector(
            #[inline(always)]
            |k| diagonal(self.sink[k], of_cell(&self.faces, k)),
        )
    }

    /// `b − A u`.
    #[inline(always)]
    pub fn defect(&self, thread: impl Thread, b: Four<V>, u: &Neighbourhood<V>) -> Four<V> {
        thread.vector(
            #[inline(always)]
            |k| {
                let (faces, across) = (of_cell(&self.faces, k), of_cell(&u.across, k));
                b[k] - apply(self.sink[k], faces, u.centre[k], across)
            },
        )
    }

    /// Adds each cell's sink and faces onwards to `u·Av = Σ s u v + Σ w Δu Δv`. Unlike `u·(Av)`,
    /// this form does not cancel where `w` is large.
    #[inline(always)]
    pub fn add_product(
        &self,
        thread: impl Thread,
        sums: Four<V>,
        u: &Neighbourhood<V>,
        v: &Neighbourhood<V>,
    ) -> Four<V> {
        thread.vector(
            #[inline(always)]
            |k| {
                let mut sum = fma(self.sink[k] * u.centre[k], v.centre[k], sums[k]);
                for axis in 0..AXES {
                    let face = 2 * axis;
                    let flux = self.faces[face][k] * (u.centre[k] - u.across[face][k]);
                    sum = fma(flux, v.centre[k] - v.across[face][k], sum);
                }
                sum
            },
        )
    }
}
