//! The true residual, in `f64`.

use crate::block::{Strips, reduce_bytes, sum};
use crate::multigrid::Cells;
use crate::multigrid::finest::{ResidualTerms, apply, diagonal, four, one};
use crate::simt::{Block, Kernel, Launch, Quad, Real, Shared, array, fma};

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
        let ResidualTerms { cells, stencil, candidate, b, r, norms: partials } = self.0;
        let (strips, pitch) = (strips(cells), cells.pitch());
        let lane = strips.lane(block);
        let Some(x) = candidate.of(block, lane) else { return };
        let start = cells.start(lane);
        let (x, b, r) = (x.skip(start), b.skip(start), r.skip(start));
        let [east, north, _, sink] = stencil.read_from(cells.start(cells.operator(lane)));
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
        let store = |thread, norms| partials.set(thread, block.index(), norms);
        sum(block, Shared::START, norms, store);
    }
}
