//! Where a search's hits go: the table, the checkpoint, the progress bar and the map.

use super::checkpoint::Checkpoint;
use super::query::Query;
use super::table::Table;
use super::{Arguments, map, note};
use crate::output::OutputFile;
use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use lanegrid::DeviceKind;
use lanegrid::search::{Batch, Search};
use std::fs::File;
use std::io::{self, Seek, Write};
use std::ops::ControlFlow;

/// The length of the progress bar.
const TICKS: u64 = 1 << 50;

pub struct Recorder<'a> {
    query: &'a Query,
    /// What the checkpoint left to search.
    pub rest: Search,
    table: Table<'a>,
    checkpoint: Option<Checkpoint>,
    bar: ProgressBar,
    /// The file for the table, and the spool that holds it until it is complete.
    out: Option<(OutputFile, File)>,
    png: Option<OutputFile>,
}

impl<'a> Recorder<'a> {
    /// Starts the table, with the checkpoint's hits.
    pub fn open(
        arguments: &Arguments,
        [out, png]: [Option<OutputFile>; 2],
        query: &'a Query,
        device: DeviceKind,
    ) -> Result<Self> {
        let checkpoint = arguments.checkpoint.as_deref();
        let checkpoint = checkpoint.map(|path| Checkpoint::open(path, query)).transpose()?;
        query.explain_seed();

        let out = out.map(|out| out.spool().map(|spool| (out, spool))).transpose()?;
        let (writer, name): (Box<dyn Write>, _) = match (&out, &arguments.out) {
            (Some((_, spool)), Some(path)) => {
                (Box::new(spool.try_clone()?), path.display().to_string())
            }
            _ => (Box::new(io::stdout()), "standard output".to_owned()),
        };
        let json = arguments.common.json.then_some(device);
        let mut table = Table::start(writer, name, query, json, arguments.limit)?;
        let mut rest = query.search.clone();
        if let Some(checkpoint) = &checkpoint {
            checkpoint.replay(|hits| table.add(hits))?;
            rest = rest.resume(checkpoint.position())?;
        }

        let style = ProgressStyle::with_template("{wide_bar} {percent}%, {eta} left, {msg} hits")?;
        let bar = ProgressBar::new(TICKS).with_style(style).with_finish(ProgressFinish::AndClear);
        bar.set_position(ticks(&rest, rest.position(0)));
        bar.reset_eta();
        Ok(Self { query, rest, table, checkpoint, bar, out, png })
    }

    pub fn is_full(&self) -> bool {
        self.table.is_full()
    }

    /// Takes the next batch, and says whether more are wanted.
    pub fn add(&mut self, batch: Batch) -> Result<ControlFlow<()>> {
        if let Some(checkpoint) = &mut self.checkpoint {
            checkpoint.advance(&batch.hits, batch.end)?;
        }
        self.bar.suspend(|| self.table.add(batch.hits))?;
        self.bar.set_message(self.table.count().to_string());
        self.bar.set_position(ticks(&self.rest, batch.end));
        Ok(if self.is_full() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    }

    /// Writes the files, and only then removes the checkpoint.
    pub fn finish(self) -> Result<()> {
        drop(self.bar);
        let first = self.table.finish()?;
        if let Some((out, mut spool)) = self.out {
            out.write(|file| {
                Ok(spool.rewind().and_then(|()| io::copy(&mut spool, file)).map(drop)?)
            })?;
        }
        match (self.png, first) {
            (Some(png), Some(hit)) => {
                png.write(|file| map::write_png(file, &self.query.shape, hit))?
            }
            (Some(_), None) => note("there is no hit to draw, so no map was written"),
            (None, _) => {}
        }
        self.checkpoint.map_or(Ok(()), Checkpoint::remove)
    }
}

fn ticks(search: &Search, position: u128) -> u64 {
    (position as f64 / search.position(search.units()) as f64 * TICKS as f64) as u64
}
