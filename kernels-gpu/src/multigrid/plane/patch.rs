//! One thread's 4 × 4 cells of the finest level, held in registers.

use super::windows::Place;
use super::{FACES, Stencil, apply, diagonal, four, one};
use crate::multigrid::reciprocal;
use crate::simt::{Const, Mut, Pair, Plain, Quad, Reader, Thread, fma};
use core::array::from_fn;

/// Cells along each side of a patch. It is even, so colours fall alike in all patches.
pub(super) const SIDE: usize = 4;

/// The colour of the cells where `x + y` is even.
pub(super) const RED: usize = 0;
pub(super) const BLACK: usize = 1;

/// A value for each cell, as `[y][x]`.
pub(super) type Field<T = f32> = [[T; SIDE]; SIDE];

/// The cells of one colour along each side, two to a side: east, west, north, south.
pub(super) type Rim = [Pair<f32>; FACES];

/// Calls `body(x, y)` for the cells of one colour.
#[inline(always)]
pub(super) fn each_of(colour: usize, mut body: impl FnMut(usize, usize)) {
    for y in 0..SIDE {
        for pair in 0..SIDE / 2 {
            body(2 * pair + (y + colour) % 2, y);
        }
    }
}

/// A field's own outermost cells of one colour.
#[inline(always)]
pub(super) fn rim(field: &Field, colour: usize) -> Rim {
    let (even, odd, last) = (colour, 1 - colour, SIDE - 1);
    [
        Pair([field[odd][last], field[odd + 2][last]]),
        Pair([field[even][0], field[even + 2][0]]),
        Pair([field[last][odd], field[last][odd + 2]]),
        Pair([field[0][even], field[0][even + 2]]),
    ]
}

/// A cell's neighbours. `halo` holds the cells of the other colour just outside the patch.
#[inline(always)]
fn neighbours(field: &Field, halo: &Rim, x: usize, y: usize) -> [f32; FACES] {
    [
        if x + 1 < SIDE { field[y][x + 1] } else { halo[0].0[y / 2] },
        if x > 0 { field[y][x - 1] } else { halo[1].0[y / 2] },
        if y + 1 < SIDE { field[y + 1][x] } else { halo[2].0[x / 2] },
        if y > 0 { field[y - 1][x] } else { halo[3].0[x / 2] },
    ]
}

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

    #[inline(always)]
    fn has_row(self, y: usize) -> bool {
        (y as u32) < self.place.rows
    }

    #[inline(always)]
    pub fn load<T: Plain>(self, reader: impl Reader, array: Const<T>, absent: T) -> Field<T>
    where
        Quad<T>: Plain,
    {
        from_fn(|y| four(reader, array, self.row(y), self.has_row(y), absent))
    }

    #[inline(always)]
    fn west_of(self, reader: impl Reader, array: Const<f32>, y: usize) -> f32 {
        one(reader, array, self.row(y).wrapping_sub(1), self.has_row(y) && self.place.x > 0)
    }

    #[inline(always)]
    fn south_row(self, reader: impl Reader, array: Const<f32>) -> [f32; SIDE] {
        let present = self.has_row(0) && self.place.y > 0;
        four(reader, array, self.row(0).wrapping_sub(self.pitch), present, 0.0)
    }

    /// The black cells just outside the patch.
    #[inline(always)]
    pub fn load_black_halo(self, reader: impl Reader, array: Const<f32>) -> Rim {
        let has_east = self.place.x + (SIDE as u32) < self.pitch;
        let east = |y| one(reader, array, self.row(y) + SIDE as u32, has_east && self.has_row(y));
        let north = four(reader, array, self.row(SIDE), self.has_row(SIDE), 0.0);
        let south = self.south_row(reader, array);
        [
            Pair([1, 3].map(east)),
            Pair([0, 2].map(|y| self.west_of(reader, array, y))),
            Pair([north[1], north[3]]),
            Pair([south[0], south[2]]),
        ]
    }

    #[inline(always)]
    pub fn store(self, thread: impl Thread, array: Mut<f32>, field: &Field) {
        for (y, &row) in field.iter().enumerate() {
            if self.has_row(y) {
                array.skip(self.row(y)).cast().set(thread, 0_u32, Quad(row));
            }
        }
    }
}

/// The equations `A u = r` of a patch, and their unknowns.
#[derive(Clone, Copy)]
pub(super) struct Patch {
    pub r: Field,
    pub u: Field,
    east: Field,
    north: Field,
    sink: Field,
    inverse: Field,
    /// The couplings out of the west column and of the south row.
    west: [f32; SIDE],
    south: [f32; SIDE],
}

impl Patch {
    /// The equations of the operator that starts at `start`, with `u = 0`.
    #[inline(always)]
    pub fn load(
        reader: impl Reader,
        access: Access,
        stencil: Stencil<f32>,
        start: usize,
        r: Const<f32>,
    ) -> Self {
        let [east, north, sink] = stencil.read_from(start);
        let mut patch = Self {
            r: access.load(reader, r, 0.0),
            u: Field::default(),
            east: access.load(reader, east, 0.0),
            north: access.load(reader, north, 0.0),
            sink: access.load(reader, sink, 0.0),
            inverse: Field::default(),
            west: from_fn(|y| access.west_of(reader, east, y)),
            south: access.south_row(reader, north),
        };
        for y in 0..SIDE {
            for x in 0..SIDE {
                patch.inverse[y][x] = reciprocal(diagonal(patch.sink[y][x], patch.faces(x, y)));
            }
        }
        patch
    }

    #[inline(always)]
    fn faces(&self, x: usize, y: usize) -> [f32; FACES] {
        [
            self.east[y][x],
            if x > 0 { self.east[y][x - 1] } else { self.west[y] },
            self.north[y][x],
            if y > 0 { self.north[y - 1][x] } else { self.south[x] },
        ]
    }

    /// `r − A u` at one cell.
    #[inline(always)]
    pub fn defect(&self, halo: &Rim, x: usize, y: usize) -> f32 {
        let around = neighbours(&self.u, halo, x, y);
        self.r[y][x] - apply(self.sink[y][x], self.faces(x, y), self.u[y][x], around)
    }

    /// The red half sweep from `u = 0`, which needs no neighbours.
    #[inline(always)]
    pub fn relax_from_zero(&mut self) {
        each_of(RED, |x, y| self.u[y][x] = self.r[y][x] * self.inverse[y][x]);
    }

    /// A Gauss-Seidel half sweep.
    #[inline(always)]
    pub fn relax(&mut self, colour: usize, halo: &Rim) {
        each_of(
            colour,
            #[inline(always)]
            |x, y| self.u[y][x] = fma(self.defect(halo, x, y), self.inverse[y][x], self.u[y][x]),
        );
    }

    /// The patch's share of `u·r`.
    #[inline(always)]
    pub fn work(&self) -> f32 {
        let mut work = 0.0;
        for (u, r) in self.u.as_flattened().iter().zip(self.r.as_flattened()) {
            work = fma(*u, *r, work);
        }
        work
    }

    /// The patch's share of `u·Av = Σ s u v + Σ w Δu Δv`, given both black halos. Each face
    /// counts at its red cell. Unlike `u·(Av)`, this form does not cancel where `w` is large.
    #[inline(always)]
    pub fn energy(&self, halo: &Rim, v: &Field, v_halo: &Rim) -> f32 {
        let mut energy = 0.0;
        for y in 0..SIDE {
            for x in 0..SIDE {
                energy = fma(self.sink[y][x] * self.u[y][x], v[y][x], energy);
            }
        }
        each_of(
            RED,
            #[inline(always)]
            |x, y| {
                let faces = self.faces(x, y);
                let (us, vs) = (neighbours(&self.u, halo, x, y), neighbours(v, v_halo, x, y));
                for face in 0..FACES {
                    let flux = faces[face] * (self.u[y][x] - us[face]);
                    energy = fma(flux, v[y][x] - vs[face], energy);
                }
            },
        );
        energy
    }
}
