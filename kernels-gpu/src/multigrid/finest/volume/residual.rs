//! The true residual, in `f64`.

use super::star::Star;
use crate::block::{reduce_bytes, sum};
use crate::grid::Grid;
use crate::multigrid::finest::ResidualTerms;
use crate::simt::{Block, Kernel, Launch, Real, Shared, array, fma};
use crate::tuning::SUM_RUN;

/// `r = b − A x`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Residual<T, V>(pub Grid, pub ResidualTerms<T, V>);

impl<T: Real, V: Real> Kernel for Residual<T, V> {
    fn launch(&self) -> Launch {
        self.1.cells.quads::<SUM_RUN>().launch(reduce_bytes::<[f64; 2]>())
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let Self(grid, ResidualTerms { cells, stencil, openings, candidate, b, r, norms }) = *self;
        let strips = cells.quads::<SUM_RUN>();
        let lane = strips.lane(block);
        let Some(x) = candidate.of(block, lane) else { return };
        let (start, stencil) =
            (cells.start(lane), stencil.read_from(cells.start(cells.operator(lane))));
        let openings = openings.of(cells, lane);
        let shares = strips.fold(
            block,
            [0.0; 2],
            #[inline(always)]
            |thread, shares, index| {
                if !openings.has(thread, 4 * index) {
                    return;
                }
                let star = Star::nth(grid, cells, index);
                let (rows, x) = (star.rows(thread, stencil), star.gather(thread, x.skip(start)));
                let residual = rows.defect(thread, star.load(thread, b.skip(start)), &x);
                star.store(thread, r.skip(start), array(|k| V::nearest(residual[k])));
                let diagonal = rows.diagonal(thread);
                for k in 0..4 {
                    let size = diagonal[k] * x.centre[k];
                    *shares =
                        [fma(residual[k], residual[k], shares[0]), fma(size, size, shares[1])];
                }
            },
        );
        sum(block, Shared::START, shares, |thread, total| norms.set(thread, block.index(), total));
    }
}
