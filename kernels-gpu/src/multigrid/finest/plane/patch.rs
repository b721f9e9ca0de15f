//! One thread's 4 × 4 cells of the finest level, held in registers.
//!
//! A patch is kept as two halves, one for each colour. A half sweep is then the same arithmetic on
//! eight neighbouring values, which a CPU does as one vector. To the GPU the order is only names.

use super::FACES;
use super::access::{Field, SIDE};
use super::packed::Coefficients;
use crate::multigrid::finest::{apply, diagonal};
use crate::multigrid::reciprocals;
use crate::simt::{Pair, Plain, Real, Thread, array, fma};

/// The colour of the cells where `x + y` is even.
pub(super) const RED: usize = 0;
pub(super) const BLACK: usize = 1;

pub(super) const HALF: usize = SIDE * SIDE / 2;

/// A value for each cell of one colour, row by row.
pub(super) type Half<T> = [T; HALF];

/// The cells of one colour along each side, two to a side: east, west, north, south.
pub(super) type Rim<V> = [Pair<V>; FACES];

/// The `(x, y)` of a half's cell.
#[inline(always)]
fn cell(colour: usize, index: usize) -> (usize, usize) {
    (index % 2 * 2 + (index / 2 + colour) % 2, index / 2)
}

/// The index of `(x, y)` in the half of its colour.
#[inline(always)]
pub(super) fn index(x: usize, y: usize) -> usize {
    2 * y + x / 2
}

#[inline(always)]
fn at<T: Copy>(half: &Half<T>, x: usize, y: usize) -> T {
    half[index(x, y)]
}

#[inline(always)]
fn half_of<T: Plain>(
    thread: impl Thread,
    colour: usize,
    value: impl Fn(usize, usize) -> T,
) -> Half<T> {
    thread.vector(
        #[inline(always)]
        |index| value(cell(colour, index).0, cell(colour, index).1),
    )
}

/// A field as its red and black halves.
#[inline(always)]
pub(super) fn split<T: Plain>(thread: impl Thread, field: &Field<T>) -> [Half<T>; 2] {
    [half_of(thread, RED, |x, y| field[y][x]), half_of(thread, BLACK, |x, y| field[y][x])]
}

/// The field with these halves.
#[inline(always)]
pub(super) fn join<T: Plain>(thread: impl Thread, halves: &[Half<T>; 2]) -> Field<T> {
    array(
        #[inline(always)]
        |y| thread.vector(|x| at(&halves[(x + y) % 2], x, y)),
    )
}

/// A half's own outermost cells.
#[inline(always)]
pub(super) fn rim<V: Real>(thread: impl Thread, half: &Half<V>, colour: usize) -> Rim<V> {
    let (even, odd, last) = (colour, 1 - colour, SIDE - 1);
    pinned(
        thread,
        [
            Pair([at(half, last, odd), at(half, last, odd + 2)]),
            Pair([at(half, 0, even), at(half, 0, even + 2)]),
            Pair([at(half, odd, last), at(half, odd + 2, last)]),
            Pair([at(half, even, 0), at(half, even + 2, 0)]),
        ],
    )
}

/// A rim as one [vector](Thread::vector).
#[inline(always)]
pub(super) fn pinned<V: Real>(thread: impl Thread, rim: Rim<V>) -> Rim<V> {
    let values: [V; 2 * FACES] = thread.vector(|k| rim[k / 2].0[k % 2]);
    array(|side| Pair([values[2 * side], values[2 * side + 1]]))
}

/// The neighbours of one colour's cells, face by face, from the other colour and its halo.
#[inline(always)]
fn neighbours<V: Real>(
    thread: impl Thread,
    colour: usize,
    other: &Half<V>,
    halo: &Rim<V>,
) -> [Half<V>; FACES] {
    [
        half_of(
            thread,
            colour,
            |x, y| if x + 1 < SIDE { at(other, x + 1, y) } else { halo[0].0[y / 2] },
        ),
        half_of(thread, colour, |x, y| if x > 0 { at(other, x - 1, y) } else { halo[1].0[y / 2] }),
        half_of(
            thread,
            colour,
            |x, y| if y + 1 < SIDE { at(other, x, y + 1) } else { halo[2].0[x / 2] },
        ),
        half_of(thread, colour, |x, y| if y > 0 { at(other, x, y - 1) } else { halo[3].0[x / 2] }),
    ]
}

/// One cell's values out of a half for each face.
#[inline(always)]
fn around<T: Copy, V: Copy + From<T>>(halves: &[Half<T>; FACES], index: usize) -> [V; FACES] {
    array(|face| V::from(halves[face][index]))
}

/// The equations `A u = r` of one colour.
#[derive(Clone, Copy)]
struct Equations<V> {
    r: Half<V>,
    inverse: Half<V>,
    sink: Half<f32>,
    faces: [Half<f32>; FACES],
}

impl<V: Real> Equations<V> {
    #[inline(always)]
    fn new(thread: impl Thread, colour: usize, coefficients: &Coefficients, r: Half<V>) -> Self {
        let Coefficients { east, north, sink, west_side, south_side } = coefficients;
        // The cell across a west or south face holds its coupling.
        let west = neighbours(thread, colour, &east[1 - colour], &[west_side[colour]; FACES])[1];
        let south = neighbours(thread, colour, &north[1 - colour], &[south_side[colour]; FACES])[3];
        let (faces, sink) = ([east[colour], west, north[colour], south], sink[colour]);
        let diagonals = thread.vector(
            #[inline(always)]
            |k| diagonal::<V, FACES>(sink[k].into(), around(&faces, k)),
        );
        Self { r, inverse: reciprocals(thread, diagonals), sink, faces }
    }
}

/// The equations of a patch, and their unknowns.
#[derive(Clone, Copy)]
#[repr(align(32))]
pub(super) struct Patch<V> {
    pub u: [Half<V>; 2],
    equations: [Equations<V>; 2],
}

impl<V: Real> Patch<V> {
    /// The equations with the right-hand side `r`, and `u = 0`.
    #[inline(always)]
    pub fn new(thread: impl Thread, coefficients: &Coefficients, r: &Field<V>) -> Self {
        let [red, black] = split(thread, r);
        let equations = [
            Equations::new(thread, RED, coefficients, red),
            Equations::new(thread, BLACK, coefficients, black),
        ];
        Self { u: [[V::ZERO; HALF]; 2], equations }
    }

    /// `r − A u` of one colour, given the other's halo.
    #[inline(always)]
    pub fn defect(&self, thread: impl Thread, colour: usize, halo: &Rim<V>) -> Half<V> {
        let (Equations { r, sink, faces, .. }, u) = (&self.equations[colour], &self.u[colour]);
        let others = neighbours(thread, colour, &self.u[1 - colour], halo);
        thread.vector(
            #[inline(always)]
            |k| r[k] - apply(sink[k].into(), around(faces, k), u[k], around::<V, V>(&others, k)),
        )
    }

    /// The red half sweep from `u = 0`, which needs no neighbours.
    #[inline(always)]
    pub fn relax_from_zero(&mut self, thread: impl Thread) {
        let Equations { r, inverse, .. } = &self.equations[RED];
        self.u[RED] = thread.vector(|k| r[k] * inverse[k]);
    }

    /// A Gauss-Seidel half sweep, each of whose moves is `stretch` times as long.
    #[inline(always)]
    pub fn relax(&mut self, thread: impl Thread, colour: usize, halo: &Rim<V>, stretch: f32) {
        let (defect, inverse) =
            (self.defect(thread, colour, halo), &self.equations[colour].inverse);
        self.u[colour] = thread.vector(
            #[inline(always)]
            |k| fma(defect[k] * stretch.into(), inverse[k], self.u[colour][k]),
        );
    }

    /// The patch's share of `[u·r, u·Au, u·Av, v·r]`, given both black halos.
    ///
    /// `u·Av = Σ s u v + Σ w Δu Δv`, where each face counts at its red cell. Unlike `u·(Av)`, this
    /// form does not cancel where `w` is large.
    #[inline(always)]
    pub fn products(
        &self,
        thread: impl Thread,
        halo: &Rim<V>,
        v: &[Half<V>; 2],
        v_halo: &Rim<V>,
    ) -> [V; 4] {
        let (us, vs) = (
            neighbours(thread, RED, &self.u[BLACK], halo),
            neighbours(thread, RED, &v[BLACK], v_halo),
        );
        let mut sums = [[V::ZERO; HALF]; 4];
        for k in 0..HALF {
            let [mut u_r, mut u_au, mut u_av, mut v_r] = [V::ZERO; 4];
            for colour in 0..2 {
                let (Equations { r, sink, .. }, u) = (&self.equations[colour], self.u[colour][k]);
                let flux = u * sink[k].into();
                (u_r, u_au, u_av) =
                    (fma(u, r[k], u_r), fma(flux, u, u_au), fma(flux, v[colour][k], u_av));
                v_r = fma(v[colour][k], r[k], v_r);
            }
            for face in 0..FACES {
                let (drop_u, drop_v) = (self.u[RED][k] - us[face][k], v[RED][k] - vs[face][k]);
                let flux = drop_u * self.equations[RED].faces[face][k].into();
                (u_au, u_av) = (fma(flux, drop_u, u_au), fma(flux, drop_v, u_av));
            }
            (sums[0][k], sums[1][k], sums[2][k], sums[3][k]) = (u_r, u_au, u_av, v_r);
        }
        // A tree across the four sums, which a CPU takes by vectors.
        let sums: [_; 4] = array(
            #[inline(always)]
            |sum| thread.pinned(sums[sum]),
        );
        let folded: [[V; 4]; 4] = array(
            #[inline(always)]
            |sum| thread.vector(|k| sums[sum][k] + sums[sum][k + 4]),
        );
        thread.vector(|sum| (folded[sum][0] + folded[sum][1]) + (folded[sum][2] + folded[sum][3]))
    }
}
