//! The exact scores of the centres that no bound rules out.

use super::beside::slime_beside;
use super::stamp::BOX_SIDE;
use super::{MASK_SIDE, Stamp};
use crate::search::cell::{self, FirstDraw, PERIOD};
use crate::search::survivors::Survivors;
use crate::search::{Queue, Record, Region};
use crate::simt::{Block, Const, Kernel, Launch, Thread, WARP, array};
use crate::tuning::RECOUNT_RUN;

/// Reports the suspects whose mask covers at least `threshold` slime chunks, by the game's own test.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Recount {
    /// The lowest corners of the masks.
    pub region: Region,
    /// The mask.
    pub stamp: Stamp,
    /// The least score to report.
    pub threshold: u32,
    /// What [`Screen`](super::Screen) listed.
    pub suspects: Const<Record>,
    /// How many there are.
    pub count: usize,
    /// What to add to the column and the row of each record.
    pub offset: [u32; 2],
    /// The corners, with their scores as values.
    pub hits: Queue,
}

/// For the columns with these terms, which of the `rows` from `top` on have slime.
#[inline(always)]
fn paint(
    region: &Region,
    terms: &[u64; MASK_SIDE],
    top: u32,
    rows: u32,
    mut is_slime: impl FnMut(u64) -> bool,
) -> [u32; MASK_SIDE] {
    let mut slime = [0; MASK_SIDE];
    for dz in 0..rows {
        let sum = region.row_sum(top + dz);
        for k in 0..MASK_SIDE {
            slime[k] |= u32::from(is_slime(sum.wrapping_add(terms[k]))) << dz;
        }
    }
    slime
}

impl Recount {
    /// The third bound: whether some mask has no more slime in the rows beside it than is spare.
    #[inline(always)]
    fn may_reach(&self, Record { value: spare, column, row: top }: Record) -> bool {
        let region = &self.region;
        let beside = slime_beside(
            |dz| region.row_sum(top + dz),
            |dx| cell::x_term(region.x(column / 4 * 4 + dx)),
        );
        u64::from((0..4).fold(u32::MAX, |least, dz| least.min(beside[dz]))) <= spare
    }

    /// Scores a suspect's corner and the three in the following rows.
    #[inline(always)]
    fn score(&self, thread: impl Thread, Record { column, row: top, .. }: Record) {
        let region = &self.region;
        let terms: [u64; MASK_SIDE] = array(|k| cell::x_term(region.x(column + k as u32)));
        let corners = 4.min(region.rows - top % PERIOD);
        let rows = BOX_SIDE as u32 - 4 + corners;
        let mut has_rejected = false;
        let mut slime = paint(region, &terms, top, rows, |sum| {
            has_rejected |= FirstDraw::new(sum).is_rejected();
            FirstDraw::new(sum).gives_slime()
        });
        if has_rejected {
            slime = paint(region, &terms, top, rows, cell::is_slime);
        }
        for dz in 0..corners {
            let (score, row) = (self.stamp.score(|k| slime[k] >> dz), top + dz);
            if score >= self.threshold && u64::from(row) < region.height {
                let (column, row) = (self.offset[0] + column, self.offset[1] + row);
                self.hits.push(thread, Record { value: score.into(), column, row });
            }
        }
    }
}

impl Kernel for Recount {
    fn launch(&self) -> Launch {
        let blocks = self.count.div_ceil(RECOUNT_RUN as usize);
        Launch { blocks, threads: WARP, shared_bytes: Survivors::bytes(RECOUNT_RUN) }
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let first = block.index() as usize * RECOUNT_RUN as usize;
        let (suspects, count) = (self.suspects.skip(first), (self.count - first) as u32);
        let mut survivors = Survivors::new(block, 0);
        block.sync();
        block.spread(0..count.min(RECOUNT_RUN), |thread, item| {
            survivors.push(thread, item as u32, self.may_reach(suspects.get(thread, item)).into());
        });
        survivors
            .drain(block, 1, |thread, item, _, _| self.score(thread, suspects.get(thread, item)));
    }
}
