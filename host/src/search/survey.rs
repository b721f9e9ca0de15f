//! Clusters by [`Algorithm::Survey`](super::Algorithm::Survey), one survey at a time.

use super::clusters::Scoring;
use super::plan;
use super::records::{MOST_RECORDS, Records};
use crate::buffer::Buffer;
use crate::{Device, Result};
use lanegrid_kernels::search::Region;
use lanegrid_kernels::search::cell::PERIOD;
use lanegrid_kernels::search::clusters::{
    Amend, Census, Enrol, Recount, Roster, SURVEY_PERIODS, SURVEY_ROWS, Screen, Survey,
};
use lanegrid_kernels::simt::{Mut, Quad};

/// The bytes of a column with all its rows.
const COLUMN_BYTES: usize = 2 * (SURVEY_ROWS as usize + 16);

/// The memory for surveys.
pub(super) struct Surveyor {
    /// The most corners across a survey. The more there are, the more often a table is used.
    pub most_columns: u64,
    octets: Buffer<Quad<u32>>,
    roster: Option<SortedColumns>,
    suspects: Records,
}

impl Surveyor {
    /// A survey may take 16 MiB for each multiprocessor, up to 2 GiB or half of the spare memory.
    pub fn new(device: &Device) -> Result<Self> {
        let bytes = (device.multiprocessors().min(128) << 24).min(device.spare_memory() / 2);
        Ok(Self {
            most_columns: (bytes / COLUMN_BYTES).max(1) as u64,
            octets: Buffer::unwritten(device, 0)?,
            roster: None,
            suspects: Records::new(device)?,
        })
    }

    /// Scores the masks with these lowest corners, unless a queue cannot hold a survey's suspects.
    pub fn score(&mut self, corners: Region, scoring: Scoring) -> Result<bool> {
        let Scoring { stamp, threshold, rejections, hits } = scoring;
        let device = &self.octets.device().clone();
        let multiprocessors = device.multiprocessors() as u32;
        for (offset, region) in surveys(corners, self.most_columns) {
            let expected = plan::suspects(threshold, &region);
            if expected > MOST_RECORDS as f64 {
                return Ok(false);
            }
            let (survey, roster) = self.prepare(region)?;
            // SAFETY: the buffer holds the survey, whose periods and rows `surveys` keeps within
            // their limits. The roster has each of its columns once, so `Census` writes all of it
            // before the others read it. Only the suspects that were stored are recounted.
            unsafe {
                device.run(Census::new(survey, roster))?;
                device.run(Amend { survey, rejections })?;
                let screen = |queue| Screen::new(survey, stamp, threshold, multiprocessors, queue);
                let fill = |queue| device.run(screen(queue)).map(|()| true);
                let Some(count) = self.suspects.collect(expected, fill)? else { return Ok(false) };
                let suspects = self.suspects.input();
                device.run(Recount { region, stamp, threshold, suspects, count, offset, hits })?;
            }
        }
        Ok(true)
    }

    /// Room for a region's survey, and its roster. Both mostly serve the next one too.
    fn prepare(&mut self, region: Region) -> Result<(Survey, Roster)> {
        let device = &self.octets.device().clone();
        let size = Survey { region, octets: self.octets.output() }.size();
        if size > self.octets.len() {
            // The old one goes first: there may be no room for both.
            self.octets = Buffer::unwritten(device, 0)?;
            self.octets = Buffer::unwritten(device, size)?;
        }
        let survey = Survey { region, octets: self.octets.output() };
        let span = (region.x0, survey.columns());
        let sorted = match self.roster.take_if(|sorted| sorted.span == span) {
            Some(sorted) => sorted,
            None => SortedColumns::new(device, span)?,
        };
        let SortedColumns { columns, starts, .. } = self.roster.insert(sorted);
        Ok((survey, Roster { columns: columns.input(), starts: starts.input() }))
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
fn surveys(whole: Region, most_columns: u64) -> impl Iterator<Item = ([u32; 2], Region)> {
    let columns = whole.width.div_ceil(whole.width.div_ceil(most_columns));
    let span = u64::from(SURVEY_PERIODS * PERIOD);
    let strips = (0..whole.height).step_by(span as usize).flat_map(move |far| {
        let rows = u64::from(whole.rows).min(whole.height - far);
        (0..rows).step_by(SURVEY_ROWS as usize).map(move |near| {
            let height = (whole.height - far).min(span) - near;
            ((far + near) as u32, height, SURVEY_ROWS.min((rows - near) as u32))
        })
    });
    (0..whole.width).step_by(columns as usize).flat_map(move |left| {
        let (width, left) = (columns.min(whole.width - left), left as u32);
        strips.clone().map(move |(top, height, rows)| {
            (
                [left, top],
                Region { x0: whole.x(left), z0: whole.z(top), width, height, rows, ..whole },
            )
        })
    })
}
