//! The true residual, in `f64`.

use super::{Stencil, apply, diagonal, four, one};
use crate::block::{reduce_bytes, sum};
use crate::multigrid::krylov::Candidate;
use crate::multigrid::{Cells, Strips};
use crate::simt::{Block, Const, Kernel, Launch, Mut, Quad, Real, Shared, array, fma};

/// Rows of four cells that a thread takes. It reads two rows more of `x`.
const ROWS: u32 = 2;

#[inline(always)]
fn strips(cells: Cells) -> Strips<1> {
    Strips { lanes: cells.lanes, items: cells.pitch() / 4 * cells.rows.div_ceil(ROWS) }
}

/// The partial sums that [`Residual`] leaves for each lane.
pub fn residual_blocks(cells: Cells) -> u32 {
    strips(cells).blocks()
}

/// `r = b − A x`, with a stencil of type `T` that holds the operator exactly.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Residual<T, V> {
    /// The batch.
    pub cells: Cells,
    /// The operators.
    pub stencil: Stencil<T>,
    /// The lanes to take, and their `x`.
    pub candidate: Candidate,
    /// `b`.
    pub b: Const<f64>,
    /// `r`, rounded for the cycle.
    pub r: Mut<V>,
    /// Each block's share of `[‖r‖², ‖diag(A) x‖²]`.
    pub norms: Mut<[f64; 2]>,
}

impl<T: Real, V: Real> Kernel for Residual<T, V> {
    fn launch(&self) -> Launch {
        strips(self.cells).launch(reduce_bytes::<[f64; 2]>())
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let (cells, strips, pitch) = (self.cells, strips(self.cells), self.cells.pitch());
        let lane = strips.lane(block);
        let Some(x) = self.candidate.of(block, lane) else { return };
        let start = cells.start(lane);
        let (x, b, r) = (x.skip(start), self.b.skip(start), self.r.skip(start));
        let [east, north, sink] = self.stencil.read_from(cells.start(cells.operator(lane)));
        let norms = block.local(|thread| {
            let mut norms = [0.0; 2];
            let wide = |values, cell, present| -> [f64; 4] {
                let values = four(thread, values, cell, present, T::ZERO);
                array(|k| values[k].into())
            };
            strips.walk(block, thread, |item| {
                let (column, first_row) = (item % (pitch / 4) * 4, item / (pitch / 4) * ROWS);
                let (has_west, has_east) = (column > 0, column + 4 < pitch);
                let below = (first_row * pitch + column).wrapping_sub(pitch);
                let mut south_faces = wide(north, below, first_row > 0);
                let mut south = four::<f64>(thread, x, below, first_row > 0, 0.0);
                let mut centre = four::<f64>(thread, x, below.wrapping_add(pitch), true, 0.0);
                for step in 0..ROWS {
                    let row = first_row + step;
                    let (cell, present) = (row * pitch + column, row < cells.rows);
                    let above = four::<f64>(thread, x, cell + pitch, row + 1 < cells.rows, 0.0);
                    let left = one(thread, x, cell.wrapping_sub(1), present && has_west);
                    let right = one(thread, x, cell + 4, present && has_east);
                    let west_face = one(thread, east, cell.wrapping_sub(1), present && has_west);
                    let (east_faces, north_faces) =
                        (wide(east, cell, present), wide(north, cell, present));
                    let sinks = wide(sink, cell, present);
                    let mut residual = four::<f64>(thread, b, cell, present, 0.0);
                    for k in 0..4 {
                        let west_face = if k > 0 { east_faces[k - 1] } else { west_face.into() };
                        let faces = [east_faces[k], west_face, north_faces[k], south_faces[k]];
                        let next = if k < 3 { centre[k + 1] } else { right };
                        let previous = if k > 0 { centre[k - 1] } else { left };
                        let around = [next, previous, above[k], south[k]];
                        residual[k] -= apply(sinks[k], faces, centre[k], around);
                        let size = diagonal(sinks[k], faces) * centre[k];
                        norms =
                            [fma(residual[k], residual[k], norms[0]), fma(size, size, norms[1])];
                    }
                    if present {
                        r.skip(cell).cast().set(
                            thread,
                            0_usize,
                            Quad(array(|k| V::nearest(residual[k]))),
                        );
                    }
                    (south, centre, south_faces) = (centre, above, north_faces);
                }
            });
            norms
        });
        let store = |thread, norms| self.norms.set(thread, block.index(), norms);
        sum(block, Shared::START, norms, store);
    }
}
