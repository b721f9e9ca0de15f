//! The kernels for one region, and the device memory that they need.

use super::pattern::Compiled;
use super::{Algorithm, Mask, plan, tables};
use crate::buffer::{Buffer, zeroed};
use crate::{Device, Result};
use lanegrid_kernels::search::cell::PERIOD;
use lanegrid_kernels::search::clusters::{
    Mend, Paint, SHEET_COLUMNS, SHEET_PERIODS, Score, Sheet, Stamp,
};
use lanegrid_kernels::search::{
    Classes, Direct, PatternCell, Queue, Record, Region, Rejected, Rejections, Sieve, Target, Tiles,
};

/// The most records in a queue: 32 MiB. One corner's classes, or one candidate's hits, always fit.
pub(super) const MOST_RECORDS: u64 = 1 << 21;

/// The words of a sheet: 8 MiB for each CPU thread, which a cache holds, and up to 256 MiB on a
/// GPU, for launches of some hundred microseconds.
fn sheet_words(device: &Device) -> u64 {
    (device.multiprocessors() as u64).min(32) << 21
}

/// The most rows of a sheet in each period. With its margin it fills 16 words.
const SHEET_ROWS: usize = 496;

/// A [`Queue`] that grows up to [`MOST_RECORDS`].
struct Records {
    records: Buffer<Record>,
    count: Buffer<u64>,
}

impl Records {
    fn new(device: &Device) -> Result<Self> {
        Ok(Self { records: Buffer::unwritten(device, 0)?, count: Buffer::unwritten(device, 1)? })
    }

    /// Has `fill` push about `expected` records, again with more room if some were lost, and
    /// returns their count. `None` if there are too many, or `fill` says so by returning false.
    fn collect(
        &mut self,
        expected: f64,
        mut fill: impl FnMut(Queue) -> Result<bool>,
    ) -> Result<Option<usize>> {
        let mut needed = ((2.0 * expected) as u64).clamp(1, MOST_RECORDS);
        while needed <= MOST_RECORDS {
            if needed > self.records.len() as u64 {
                let len = needed.next_power_of_two() as usize;
                self.records = Buffer::unwritten(self.records.device(), len)?;
            }
            self.count.fill(0)?;
            let (records, capacity) = (self.records.output(), self.records.len() as u64);
            if !fill(Queue { records, capacity, count: self.count.output() })? {
                break;
            }
            needed = self.count.get(0)?;
            if needed <= capacity {
                return Ok(Some(needed as usize));
            }
        }
        Ok(None)
    }

    fn read(&self, count: usize) -> Result<Vec<Record>> {
        let mut records = vec![zeroed(); count];
        if count > 0 {
            self.records.read(0, &mut records)?;
        }
        Ok(records)
    }
}

/// One search's memory on a device.
pub(super) struct Launcher {
    device: Device,
    cells: Buffer<PatternCell>,
    even: Buffer<u32>,
    possible: Buffer<u32>,
    rejected: Buffer<u64>,
    /// In pairs of words, which is how rejected chunks are added.
    sheet: Buffer<u64>,
    classes: Records,
    hits: Records,
}

impl Launcher {
    pub fn new(device: &Device, cells: &[PatternCell]) -> Result<Self> {
        Ok(Self {
            device: device.clone(),
            cells: Buffer::from_slice(device, cells)?,
            even: Buffer::from_slice(device, &tables::EVEN)?,
            possible: Buffer::from_slice(device, &tables::POSSIBLE)?,
            rejected: Buffer::from_slice(device, &tables::REJECTED)?,
            sheet: Buffer::unwritten(device, 0)?,
            classes: Records::new(device)?,
            hits: Records::new(device)?,
        })
    }

    fn rejections(&self) -> Rejections {
        Rejections { sums: self.rejected.input(), count: self.rejected.len() as u32 }
    }

    /// A pattern's hits in any order, some perhaps twice, or `None` if a queue cannot hold them.
    pub fn pattern(
        &mut self,
        pattern: &Compiled,
        forced: Option<Algorithm>,
        region: Region,
        expected: f64,
    ) -> Result<Option<Vec<Record>>> {
        let (device, core, rejections) = (&self.device, pattern.core, self.rejections());
        let (algorithm, _) = Algorithm::choose(forced, core, &region);
        let classes = plan::even_classes(core, &region);
        if algorithm == Algorithm::Classes && classes > MOST_RECORDS as f64 {
            return Ok(None);
        }
        let (x0, z0) = (region.x0 + pattern.corner.0, region.z0 + pattern.corner.1);
        let (cells, cell_count) = (self.cells.input(), self.cells.len() as u32);
        let count = self.hits.collect(expected, |hits| {
            let target =
                Target { region: Region { x0, z0, ..region }, core, cells, cell_count, hits };
            // SAFETY: the kernels index tables modulo the sizes that `tables` gives them, cells
            // by their count, and queues below their capacity. `choose` gives an empty core to
            // `Direct` alone, and only the classes that were stored are solved.
            unsafe {
                match algorithm {
                    Algorithm::Direct => return device.run(Direct(target)).map(|()| true),
                    Algorithm::Tiles => device.run(Tiles(target))?,
                    Algorithm::Sieve => device.run(Sieve::new(target, self.even.input(), None))?,
                    Algorithm::Classes => {
                        let sieve = |queue| Sieve::new(target, self.possible.input(), Some(queue));
                        let fill = |queue| device.run(sieve(queue)).map(|()| true);
                        let Some(count) = self.classes.collect(classes, fill)? else {
                            return Ok(false);
                        };
                        let classes = self.classes.records.input();
                        return device.run(Classes { target, classes, count }).map(|()| true);
                    }
                }
                device.run(Rejected { target, rejections }).map(|()| true)
            }
        })?;
        count.map(|count| self.hits.read(count)).transpose()
    }

    /// The centres that reach `threshold` in any order, or `None` if a queue cannot hold them.
    pub fn clusters(
        &mut self,
        mask: Mask,
        threshold: u32,
        region: Region,
        expected: f64,
    ) -> Result<Option<Vec<Record>>> {
        let (device, rejections) = (&self.device, self.rejections());
        let stamp = Stamp::new(|x, z| mask.covers(x as i32 - Mask::REACH, z as i32 - Mask::REACH));
        let corners = Region { x0: region.x0 - Mask::REACH, z0: region.z0 - Mask::REACH, ..region };
        let count = self.hits.collect(expected, |hits| {
            for (offset, region, columns) in sheets(corners, sheet_words(device)) {
                let pairs = Sheet { region, columns, bits: self.sheet.output().cast() }.size() / 2;
                if pairs > self.sheet.len() {
                    self.sheet = Buffer::unwritten(device, pairs)?;
                }
                let sheet = Sheet { region, columns, bits: self.sheet.output().cast() };
                // SAFETY: the buffer holds the sheet, whose periods and columns `sheets` keeps
                // within their limits, and `Paint` writes all of it before the others read it.
                unsafe {
                    device.run(Paint(sheet))?;
                    device.run(Mend { sheet, rejections })?;
                    device.run(Score { sheet, stamp, threshold, offset, hits })?;
                }
            }
            Ok(true)
        })?;
        count.map(|count| self.hits.read(count)).transpose()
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
