//! Clusters by [`Algorithm::Survey`](super::Algorithm::Survey), one survey at a time.

use super::clusters::Scoring;
use super::plan;
use super::records::{MOST_RECORDS, Records};
use crate::buffer::Buffer;
use crate::{Device, Error, Result};
use lanegrid_kernels::search::cell::PERIOD;
use lanegrid_kernels::search::clusters::{
    Amend, Census, Enrol, MARGIN, Recount, Roster, STRIP_ROWS, SURVEY_PERIODS, Screen, Survey,
};
use lanegrid_kernels::search::{Region, Rejections};
use lanegrid_kernels::simt::{Mut, Quad};

/// The bytes of a column in one strip, with its margin.
const COLUMN_BYTES: usize = 2 * (STRIP_ROWS + MARGIN) as usize;

/// The most strips in a survey. Three fill whole bands with one margin, and share each launch's tail.
const MOST_STRIPS: u64 = 3;

/// The rows of such a survey.
pub(super) const MOST_SURVEY_ROWS: u64 = MOST_STRIPS * STRIP_ROWS as u64;

/// The memory for surveys.
pub(super) struct Surveyor {
    /// The most corners across a survey of one strip. The more there are, the more often a table is used.
    pub most_columns: u64,
    octets: Buffer<Quad<u32>>,
    roster: Option<SortedColumns>,
    suspects: Records,
}

/// The most corners of a survey in each period.
#[derive(Clone, Copy)]
struct Size {
    columns: u64,
    rows: u32,
}

impl Surveyor {
    /// A survey may take 48 MiB for each multiprocessor, up to 6 GiB or half of the spare memory.
    pub fn new(device: &Device) -> Result<Self> {
        let bytes = (device.multiprocessors().min(128) * (48 << 20)).min(device.spare_memory() / 2);
        Ok(Self {
            most_columns: (bytes / COLUMN_BYTES).max(1) as u64,
            octets: Buffer::unwritten(device, 0)?,
            roster: None,
            suspects: Records::new(device, MOST_STRIPS * MOST_RECORDS)?,
        })
    }

    /// Scores the masks with these lowest corners, unless a queue cannot hold a survey's suspects.
    pub fn score(&mut self, corners: Region, scoring: Scoring) -> Result<bool> {
        let Scoring { stamp, threshold, rejections, hits } = scoring;
        let device = &self.octets.device().clone();
        let size = self.make_room(threshold, corners)?;
        for (offset, region) in surveys(corners, size) {
            let (survey, expected) =
                (self.fill(region, rejections)?, plan::suspects(threshold, &region));
            // SAFETY: the survey is filled, and only the suspects that were stored are recounted.
            unsafe {
                let screen =
                    |queue| device.run(Screen::new(survey, stamp, threshold, queue)).map(|()| true);
                let Some(count) = self.suspects.collect(expected, screen)? else {
                    return Ok(false);
                };
                let suspects = self.suspects.input();
                device.run(Recount { region, stamp, threshold, suspects, count, offset, hits })?;
            }
        }
        Ok(true)
    }

    /// The size of surveys for which there is memory. Others may have taken what was spare.
    fn make_room(&mut self, threshold: u32, corners: Region) -> Result<Size> {
        loop {
            let columns = plan::survey_columns(threshold, &corners, self.most_columns);
            let strips = (self.most_columns / columns.min(corners.width)).min(MOST_STRIPS);
            let size = Size { columns, rows: strips as u32 * STRIP_ROWS };
            let reserve = |(_, first)| {
                self.suspects.reserve(plan::suspects(threshold, &first))?;
                self.reserve(first)
            };
            match surveys(corners, size).take(1).try_for_each(reserve) {
                Err(Error::OutOfMemory { .. }) if self.most_columns > 1 => self.most_columns /= 2,
                result => return result.map(|()| size),
            }
        }
    }

    fn reserve(&mut self, region: Region) -> Result<()> {
        let device = &self.octets.device().clone();
        let size = Survey { region, octets: self.octets.output() }.size();
        if size > self.octets.len() {
            // The old one goes first: there may be no room for both.
            self.octets = Buffer::unwritten(device, 0)?;
            self.octets = Buffer::unwritten(device, size)?;
        }
        Ok(())
    }

    /// The survey of one of [`surveys`]. Its memory and its roster mostly serve the next one too.
    fn fill(&mut self, region: Region, rejections: Rejections) -> Result<Survey> {
        let device = &self.octets.device().clone();
        self.reserve(region)?;
        let survey = Survey { region, octets: self.octets.output() };
        let span = (region.x0, survey.columns());
        let sorted = match self.roster.take_if(|sorted| sorted.span == span) {
            Some(sorted) => sorted,
            None => SortedColumns::new(device, span)?,
        };
        let SortedColumns { columns, starts, .. } = self.roster.insert(sorted);
        let roster = Roster { columns: columns.input(), starts: starts.input() };
        // SAFETY: the buffer holds the survey, whose periods are within their limit. The
        // roster has each of its columns once, so `Census` writes all of it.
        unsafe {
            device.run(Census::new(survey, roster))?;
            device.run(Amend { survey, rejections })?;
        }
        Ok(survey)
    }
}

/// The memory of a [`Roster`].
struct SortedColumns {
    /// The first x, and how many follow from it on.
    span: (i32, u32),
    columns: Buffer<u32>,
    starts: Buffer<u32>,
}

impl SortedColumns {
    fn new(device: &Device, span @ (x0, count): (i32, u32)) -> Result<Self> {
        let mut slots = Buffer::filled(device, Roster::KEYS as usize, 0)?;
        let columns = Buffer::unwritten(device, count as usize)?;
        let counting = Enrol { x0, count, slots: slots.output(), columns: Mut::NULL };
        // SAFETY: there is a slot for every key.
        unsafe { device.run(counting)? };
        let mut starts = vec![0];
        for (key, count) in slots.to_vec()?.into_iter().enumerate() {
            starts.push(starts[key] + count);
        }
        slots.write(0, &starts[..slots.len()])?;
        // SAFETY: each key's slots now start after those of the keys before it.
        unsafe { device.run(Enrol { columns: columns.output(), ..counting })? };
        let starts: Vec<u32> = starts.into_iter().map(|start| start as u32).collect();
        let starts = Buffer::from_slice(device, &starts)?;
        Ok(Self { span, columns, starts })
    }
}

/// Cuts a region into surveys: each one's offset and region. Those of one roster come together.
fn surveys(whole: Region, most: Size) -> impl Iterator<Item = ([u32; 2], Region)> {
    let columns = whole.width.div_ceil(whole.width.div_ceil(most.columns));
    let span = u64::from(SURVEY_PERIODS * PERIOD);
    let layers = (0..whole.height).step_by(span as usize).flat_map(move |far| {
        let rows = u64::from(whole.rows).min(whole.height - far);
        (0..rows).step_by(most.rows as usize).map(move |near| {
            let height = (whole.height - far).min(span) - near;
            ((far + near) as u32, height, most.rows.min((rows - near) as u32))
        })
    });
    (0..whole.width).step_by(columns as usize).flat_map(move |left| {
        let (width, left) = (columns.min(whole.width - left), left as u32);
        layers.clone().map(move |(top, height, rows)| {
            (
                [left, top],
                Region { x0: whole.x(left), z0: whole.z(top), width, height, rows, ..whole },
            )
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::search::tables::REJECTED;
    use lanegrid_kernels::search::cell;

    /// A search would hardly miss one chunk in a thousand, since its bounds have slack.
    #[test]
    fn a_survey_bounds_every_quartet_and_closely() -> Result<()> {
        let (x0, z0, height) = (-1_000_000, -2_000_001, u64::from(SURVEY_PERIODS * PERIOD));
        let seed = REJECTED[0].wrapping_sub(cell::sum(0, x0 + 5, z0 + 3 * PERIOD as i32 + 38));
        let region = Region { seed, seeds: 1, x0, z0, width: 20_000, height, rows: 48 };
        let device = Device::auto();
        let (mut surveyor, sums) =
            (Surveyor::new(&device)?, Buffer::from_slice(&device, &REJECTED)?);
        surveyor.fill(region, Rejections { sums: sums.input(), count: sums.len() as u32 })?;

        let words: Vec<u32> =
            surveyor.octets.to_vec()?.into_iter().flat_map(|octet| octet.0).collect();
        let (mut all_slime, mut all_bounds) = (0, 0);
        for (quartet, digits) in (0..).zip(words.chunks(2)) {
            for period in 0..SURVEY_PERIODS {
                let (x, top) = (region.x(quartet / 16), period * PERIOD + quartet % 16 * 4);
                let is_slime = |row: &u32| cell::is_slime(cell::sum(seed, x, region.z(*row)));
                let slime = (top..top + 4).filter(is_slime).count();
                let code = (digits[0] >> period & 1) + 2 * (digits[1] >> period & 1);
                let bound = [0, 1, 2, 4][code as usize];
                assert!(slime <= bound, "at x = {x}, row {top}");
                (all_slime, all_bounds) = (all_slime + slime, all_bounds + bound);
            }
        }
        // Arcs of 13.8 levels for 12.8, and threes that count as fours.
        assert!((108..110).contains(&(100 * all_bounds / all_slime)));
        Ok(())
    }
}
