//! The exact scores of the centres that no bound rules out.

use super::stamp::BOX_SIDE;
use super::{MASK_SIDE, Stamp};
use crate::search::cell::{self, FirstDraw, PERIOD};
use crate::search::{Queue, Record, Region};
use crate::simt::{Block, Const, Kernel, Launch, array};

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
    /// Each stands for its corner and the three in the following rows.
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
        let sum = region.seed.wrapping_add(cell::z_term(region.z(top + dz)));
        for k in 0..MASK_SIDE {
            slime[k] |= u32::from(is_slime(sum.wrapping_add(terms[k]))) << dz;
        }
    }
    slime
}

impl Kernel for Recount {
    fn launch(&self) -> Launch {
        Launch::items(self.count)
    }

    #[inline(always)]
    fn run(&self, block: impl Block) {
        let region = &self.region;
        block.items(self.count, |thread, item| {
            let Record { column, row: top, .. } = self.suspects.get(thread, item);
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
        });
    }
}
