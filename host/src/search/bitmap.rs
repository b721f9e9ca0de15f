//! Clusters by [`Algorithm::Bitmap`](super::Algorithm::Bitmap), one sheet at a time.

use super::clusters::Scoring;
use crate::buffer::Buffer;
use crate::{Device, Result};
use lanegrid_kernels::search::Region;
use lanegrid_kernels::search::cell::PERIOD;
use lanegrid_kernels::search::clusters::{Mend, Paint, SHEET_COLUMNS, SHEET_PERIODS, Score, Sheet};

/// The words of a sheet: 8 MiB for each CPU thread, which a cache holds, and up to 256 MiB on a
/// GPU, for launches of some hundred microseconds.
fn sheet_words(device: &Device) -> u64 {
    (device.multiprocessors() as u64).min(32) << 21
}

/// The most rows of a sheet in each period. With its margin it fills 16 words.
const SHEET_ROWS: usize = 496;

/// The memory for sheets, in pairs of words, which is how rejected chunks are added.
pub(super) struct Painter(Buffer<u64>);

impl Painter {
    pub fn new(device: &Device) -> Result<Self> {
        Buffer::unwritten(device, 0).map(Self)
    }

    /// Scores the masks with these lowest corners.
    pub fn score(&mut self, corners: Region, scoring: Scoring) -> Result<()> {
        let Scoring { stamp, threshold, rejections, hits } = scoring;
        let device = &self.0.device().clone();
        for (offset, region, columns) in sheets(corners, sheet_words(device)) {
            let pairs = Sheet { region, columns, bits: self.0.output().cast() }.size() / 2;
            if pairs > self.0.len() {
                self.0 = Buffer::unwritten(device, pairs)?;
            }
            let sheet = Sheet { region, columns, bits: self.0.output().cast() };
            // SAFETY: the buffer holds the sheet, whose periods and columns `sheets` keeps within
            // their limits, and `Paint` writes all of it before the others read it.
            unsafe {
                device.run(Paint(sheet))?;
                device.run(Mend { sheet, rejections })?;
                device.run(Score { sheet, stamp, threshold, offset, hits })?;
            }
        }
        Ok(())
    }
}

/// Cuts a region into sheets of about `words`: each one's offset, region and columns.
fn sheets(whole: Region, words: u64) -> impl Iterator<Item = ([u32; 2], Region, u32)> {
    let (period, span) = (u64::from(PERIOD), u64::from(SHEET_PERIODS * PERIOD));
    let periods = |length: u64| length.min(span).div_ceil(period);
    let column_words = u64::from(whole.rows.min(SHEET_ROWS as u32) + 16).div_ceil(32);
    let room = words / (column_words * periods(whole.width) * periods(whole.height));
    // With its margin, a sheet then fills the blocks that paint it.
    let most_columns = (room.clamp(1024, SHEET_COLUMNS.into()) / 1024 * 1024 - 16) as usize;
    // Where each piece starts and how long it is, given what lies within one period.
    let pieces = move |length: u64, within: u64, most: usize| {
        let starts = (0..length).step_by(span as usize).flat_map(move |far| {
            (0..within.min(length - far)).step_by(most).map(move |near| (far, near))
        });
        starts.map(move |(far, near)| {
            let extent = (length - far).min(span) - near;
            ((far + near) as u32, extent, (within - near).min(most as u64).min(extent) as u32)
        })
    };
    pieces(whole.height, whole.rows.into(), SHEET_ROWS).flat_map(move |(top, height, rows)| {
        pieces(whole.width, period, most_columns).map(move |(left, width, columns)| {
            let (x0, z0) = (whole.x(left), whole.z(top));
            ([left, top], Region { x0, z0, width, height, rows, ..whole }, columns)
        })
    })
}
