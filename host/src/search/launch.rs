//! The kernels for one region, and the device memory that they need.

use super::bitmap::Painter;
use super::clusters::Scoring;
use super::pattern::Compiled;
use super::records::{MOST_RECORDS, Records};
use super::survey::Surveyor;
use super::{Algorithm, Mask, plan, tables};
use crate::buffer::Buffer;
use crate::{Device, Result};
use lanegrid_kernels::search::clusters::Stamp;
use lanegrid_kernels::search::{
    Classes, Direct, PatternCell, Record, Region, Rejected, Rejections, Sieve, Target, Tiles,
};

/// One search's memory on a device.
pub(super) struct Launcher {
    device: Device,
    cells: Buffer<PatternCell>,
    even: Buffer<u32>,
    possible: Buffer<u32>,
    rejected: Buffer<u64>,
    painter: Painter,
    surveyor: Surveyor,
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
            painter: Painter::new(device)?,
            surveyor: Surveyor::new(device)?,
            classes: Records::new(device, MOST_RECORDS)?,
            hits: Records::new(device, MOST_RECORDS)?,
        })
    }

    /// The most corners across a survey, where one can pay. A CPU's vector unit draws a bitmap, but
    /// is no help with look-ups.
    pub fn survey_columns(&self) -> Option<u64> {
        (!self.device.favours_rows()).then_some(self.surveyor.most_columns)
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
                        let classes = self.classes.input();
                        return device.run(Classes { target, classes, count }).map(|()| true);
                    }
                    Algorithm::Bitmap | Algorithm::Survey => unreachable!("they find no patterns"),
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
        forced: Option<Algorithm>,
        region: Region,
        expected: f64,
    ) -> Result<Option<Vec<Record>>> {
        let (columns, rejections) = (self.survey_columns(), self.rejections());
        let (algorithm, _) = Algorithm::choose_for_clusters(forced, threshold, &region, columns);
        let stamp = Stamp::new(|x, z| mask.covers(x as i32 - Mask::REACH, z as i32 - Mask::REACH));
        let corners = Region { x0: region.x0 - Mask::REACH, z0: region.z0 - Mask::REACH, ..region };
        let count = self.hits.collect(expected, |hits| {
            let scoring = Scoring { stamp, threshold, rejections, hits };
            match algorithm {
                Algorithm::Survey => self.surveyor.score(corners, scoring),
                _ => self.painter.score(corners, scoring).map(|()| true),
            }
        })?;
        count.map(|count| self.hits.read(count)).transpose()
    }
}
