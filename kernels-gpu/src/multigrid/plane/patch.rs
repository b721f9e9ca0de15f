//! One thread's 4 × 4 cells of the finest level, held in registers.

use super::windows::Place;
use super::{FACES, Stencil, apply, diagonal, four, one};
use crate::multigrid::reciprocal;
use crate::simt::{Const, Mut, Pair, Plain, Quad, Reader, Real, Thread, fma};
use core::array::from_fn;

/// Cells along each side of a patch. It is even, so colours fall alike in all patches.
pub(super) const SIDE: usize = 4;

/// The colour of the cells where `x + y` is even.
pub(super) const RED: usize = 0;
pub(super) const BLACK: usize = 1;

/// A value for each cell, as `[y][x]`.
pub(super) type Field<T> = [[T; SIDE]; SIDE];

/// The cells of one colour along each side, two to a side: east, west, north, south.
pub(super) type Rim<V> = [Pair<V>; FACES];

/// Calls `body(x, y)` for every cell.
#[inline(always)]
pub(super) fn each_cell(mut body: impl FnMut(usize, usize)) {
    for y in 0..SIDE {
        for x in 0..SIDE {
            body(x, y);
        }
    }
}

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
pub(super) fn rim<V: Real>(field: &Field<V>, colour: usize) -> Rim<V> {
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
fn neighbours<V: Real>(field: &Field<V>, halo: &Rim<V>, x: usize, y: usize) -> [V; FACES] {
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
    fn west_of<V: Real>(self, reader: impl Reader, array: Const<V>, y: usize) -> V {
        one(reader, array, self.row(y).wrapping_sub(1), self.has_row(y) && self.place.x > 0)
    }

    #[inline(always)]
    fn south_row<V: Real>(self, reader: impl Reader, array: Const<V>) -> [V; SIDE] {
        let present = self.has_row(0) && self.place.y > 0;
        four(reader, array, self.row(0).wrapping_sub(self.pitch), present, V::ZERO)
    }

    /// The black cells just outside the patch.
    #[inline(always)]
    pub fn load_black_halo<V: Real>(self, reader: impl Reader, array: Const<V>) -> Rim<V> {
        let has_east = self.place.x + (SIDE as u32) < self.pitch;
        let east = |y| one(reader, array, self.row(y) + SIDE as u32, has_east && self.has_row(y));
        let north = four(reader, array, self.row(SIDE), self.has_row(SIDE), V::ZERO);
        let south = self.south_row(reader, array);
        [
            Pair([1, 3].map(east)),
            Pair([0, 2].map(|y| self.west_of(reader, array, y))),
            Pair([north[1], north[3]]),
            Pair([south[0], south[2]]),
        ]
    }

    #[inline(always)]
    pub fn store<V: Real>(self, thread: impl Thread, array: Mut<V>, field: &Field<V>) {
        for y in 0..SIDE {
            if self.has_row(y) {
                array.skip(self.row(y)).cast().set(thread, 0_usize, Quad(field[y]));
            }
        }
    }
}

/// The equations `A u = r` of a patch, and their unknowns.
#[derive(Clone, Copy)]
pub(super) struct Patch<V> {
    pub u: Field<V>,
    r: Field<V>,
    inverse: Field<V>,
    east: Field<f32>,
    north: Field<f32>,
    sink: Field<f32>,
    /// The couplings out of the west column and of the south row.
    west: [f32; SIDE],
    south: [f32; SIDE],
}

impl<V: Real> Patch<V> {
    /// The equations of the operator that starts at `start`, with `u = 0`.
    #[inline(always)]
    pub fn load(
        reader: impl Reader,
        access: Access,
        stencil: Stencil<f32>,
        start: usize,
        r: Const<V>,
    ) -> Self {
        let [east, north, sink] = stencil.read_from(start);
        let mut patch = Self {
            u: Field::default(),
            r: access.load(reader, r, V::ZERO),
            inverse: Field::default(),
            east: access.load(reader, east, 0.0),
            north: access.load(reader, north, 0.0),
            sink: access.load(reader, sink, 0.0),
            west: from_fn(|y| access.west_of(reader, east, y)),
            south: access.south_row(reader, north),
        };
        each_cell(|x, y| {
            patch.inverse[y][x] = reciprocal(diagonal(patch.sink[y][x].into(), patch.faces(x, y)));
        });
        patch
    }

    #[inline(always)]
    fn faces(&self, x: usize, y: usize) -> [V; FACES] {
        let west = if x > 0 { self.east[y][x - 1] } else { self.west[y] };
        let south = if y > 0 { self.north[y - 1][x] } else { self.south[x] };
        [self.east[y][x].into(), west.into(), self.north[y][x].into(), south.into()]
    }

    /// `r − A u` at one cell.
    #[inline(always)]
    pub fn defect(&self, halo: &Rim<V>, x: usize, y: usize) -> V {
        let around = neighbours(&self.u, halo, x, y);
        self.r[y][x] - apply(self.sink[y][x].into(), self.faces(x, y), self.u[y][x], around)
    }

    /// The red half sweep from `u = 0`, which needs no neighbours.
    #[inline(always)]
    pub fn relax_from_zero(&mut self) {
        each_of(RED, |x, y| self.u[y][x] = self.r[y][x] * self.inverse[y][x]);
    }

    /// A Gauss-Seidel half sweep.
    #[inline(always)]
    pub fn relax(&mut self, colour: usize, halo: &Rim<V>) {
        each_of(colour, |x, y| {
            self.u[y][x] = fma(self.defect(halo, x, y), self.inverse[y][x], self.u[y][x]);
        });
    }

    /// The patch's share of `[u·r, u·Au, u·Av]`, given both black halos.
    ///
    /// `u·Av = Σ s u v + Σ w Δu Δv`, where each face counts at its red cell. Unlike `u·(Av)`, this
    /// form does not cancel where `w` is large.
    #[inline(always)]
    pub fn products(&self, halo: &Rim<V>, v: &Field<V>, v_halo: &Rim<V>) -> [V; 3] {
        let [mut u_r, mut u_au, mut u_av] = [V::ZERO; 3];
        each_cell(|x, y| {
            let (u, flux) = (self.u[y][x], self.u[y][x] * self.sink[y][x].into());
            (u_r, u_au, u_av) =
                (fma(u, self.r[y][x], u_r), fma(flux, u, u_au), fma(flux, v[y][x], u_av));
        });
        each_of(RED, |x, y| {
            let faces = self.faces(x, y);
            let (us, vs) = (neighbours(&self.u, halo, x, y), neighbours(v, v_halo, x, y));
            for face in 0..FACES {
                let (drop_u, drop_v) = (self.u[y][x] - us[face], v[y][x] - vs[face]);
                let flux = faces[face] * drop_u;
                (u_au, u_av) = (fma(flux, drop_u, u_au), fma(flux, drop_v, u_av));
            }
        });
        [u_r, u_au, u_av]
    }
}
