//! The true residual, in `f64`.

use crate::block::{Strips, reduce_bytes, sum};
use crate::multigrid::Cells;
use crate::multigrid::finest::{ResidualTerms, apply, diagonal, four, one};
use crate::simt::{
    Block, Const, Kernel, Launch, Quad, Real, Shared, Space, Thread, Via, array, fma,
};

/// Rows of four cells that a thread takes. It reads two rows more of `x`.
const ROWS: usize = 2;

#[inline(always)]
fn strips(cells: Cells) -> Strips<1> {
    Strips { lanes: cells.lanes, items: cells.pitch() / 4 * cells.rows.div_ceil(ROWS as u32) }
}

/// The partial sums that [`Residual`] leaves for each lane.
pub fn residual_blocks(cells: Cells) -> u32 {
    strips(cells).blocks()
}

/// [`four`] values in `f64`, or zeros.
#[inline(always)]
fn widened<T: Real>(
    thread: impl Thread,
    space: Space,
    values: Const<T>,
    cell: u32,
    present: bool,
) -> [f64; 4] {
    let values = thread.pinned(four(Via(space, thread), values, cell, present, T::ZERO));
    thread.vector(|k| values[k].into())
}

/// One lane's `A x = b`.
#[derive(Clone, Copy)]
pub(super) struct Rows<T> {
    pub cells: Cells,
    pub stencil: [Const<T>; 4],
    pub x: Const<f64>,
    pub b: Const<f64>,
}

impl<T: Real> Rows<T> {
    /// `r` in `N` rows of four cells, and their share of `[‖r‖², ‖diag(A) x‖²]`. Rows past the grid are zeros.
    #[inline(always)]
    pub fn residuals<V: Real, const N: usize>(
        self,
        thread: impl Thread,
        [stencil_space, x_space, b_space]: [Space; 3],
        column: u32,
        first_row: u32,
    ) -> ([[V; 4]; N], [f64; 2]) {
        let (Self { cells, stencil: [east, north, _, sink], x, b }, pitch) =
            (self, self.cells.pitch());
        let (stencil_reader, x_reader) = (Via(stencil_space, thread), Via(x_space, thread));
        let wide =
            |values, cell, present| widened::<T>(thread, stencil_space, values, cell, present);
        let row_of_x = |cell, present| widened(thread, x_space, x, cell, present);
        let (has_west, has_east, is_inside) =
            (column > 0, column + 4 < pitch, first_row < cells.rows);
        let below = (first_row * pitch + column).wrapping_sub(pitch);
        let mut south_faces = wide(north, below, is_inside && first_row > 0);
        let mut south = row_of_x(below, is_inside && first_row > 0);
        let mut centre = row_of_x(below.wrapping_add(pitch), is_inside);
        let mut norms = [0.0; 2];
        let residuals = array(
            #[inline(always)]
            |step| {
                let row = first_row + step as u32;
                let (cell, present) =
                    (row.wrapping_mul(pitch).wrapping_add(column), row < cells.rows);
                let above = row_of_x(cell.wrapping_add(pitch), row + 1 < cells.rows);
                let left = one(x_reader, x, cell.wrapping_sub(1), present && has_west);
                let right = one(x_reader, x, cell.wrapping_add(4), present && has_east);
                let west_face =
                    one(stencil_reader, east, cell.wrapping_sub(1), present && has_west);
                let (east_faces, north_faces) =
                    (wide(east, cell, present), wide(north, cell, present));
                let (sinks, b) =
                    (wide(sink, cell, present), widened(thread, b_space, b, cell, present));
                let west_faces =
                    thread.pinned([west_face.into(), east_faces[0], east_faces[1], east_faces[2]]);
                let (nexts, previous) = (
                    thread.pinned([centre[1], centre[2], centre[3], right]),
                    thread.pinned([left, centre[0], centre[1], centre[2]]),
                );
                let faces =
                    |k: usize| [east_faces[k], west_faces[k], north_faces[k], south_faces[k]];
                let around = |k: usize| [nexts[k], previous[k], above[k], south[k]];
                let residual: [f64; 4] = thread.vector(
                    #[inline(always)]
                    |k| b[k] - apply(sinks[k], faces(k), centre[k], around(k)),
                );
                let size: [f64; 4] = thread.vector(
                    #[inline(always)]
                    |k| diagonal(sinks[k], faces(k)) * centre[k],
                );
                for k in 0..4 {
                    norms =
                        [fma(residual[k], residual[k], norms[0]), fma(size[k], size[k], norms[1])];
                }
                (south, centre, south_faces) = (centre, above, north_faces);
                thread.vector(|k| V::nearest(residual[k]))
            },
        );
        (residuals, norms)
    }
}

/// `r = b − A x`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Residual<T, V>(pub ResidualTerms<T, V>);

impl<T: Real, V: Real> Kernel for Residual<T, V> {
    fn launch(&self) -> Launch {
        strips(self.0.cells).launch(reduce_bytes::<[f64; 2]>())
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let ResidualTerms { cells, stencil, openings, candidate, b, r, norms: partials } = self.0;
        let (strips, pitch) = (strips(cells), cells.pitch());
        let lane = strips.lane(block);
        let Some(x) = candidate.of(block, lane) else { return };
        let start = cells.start(lane);
        let stencil = stencil.read_from(cells.start(cells.operator(lane)));
        let rows = Rows { cells, stencil, x: x.skip(start), b: b.skip(start) };
        let openings = openings.of(cells, lane);
        let norms = strips.fold(
            block,
            [0.0; 2],
            #[inline(always)]
            |thread, norms, item| {
                let (column, first_row) =
                    (item % (pitch / 4) * 4, item / (pitch / 4) * ROWS as u32);
                let is_open = |step: u32| {
                    openings.has(thread, (first_row + step).min(cells.rows - 1) * pitch + column)
                };
                if !(is_open(0) | is_open(ROWS as u32 - 1)) {
                    return;
                }
                let residuals: [[V; 4]; ROWS];
                (residuals, *norms) =
                    rows.residuals(thread, [Space::ReadOnly; 3], column, first_row);
                for step in 0..ROWS {
                    let row = first_row + step as u32;
                    if row < cells.rows {
                        r.skip(start).skip(row * pitch + column).cast().set(
                            thread,
                            0_usize,
                            Quad(residuals[step]),
                        );
                    }
                }
            },
        );
        let store = |thread, norms| partials.set(thread, block.index(), norms);
        sum(block, Shared::START, norms, store);
    }
}
