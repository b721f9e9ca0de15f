//! `lanegrid search`.

mod checkpoint;
mod map;
mod query;
mod recorder;
mod table;

use crate::options::Common;
use crate::output::OutputFile;
use anyhow::Result;
use lanegrid::ranks::Ranks;
use recorder::Recorder;
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::process::ExitCode;

/// About what one core takes for a unit.
const UNIT_SECONDS: f64 = 0.05;

/// Find Minecraft slime chunks: squares, patterns or clusters
///
/// Prints CSV in chunk coordinates, by z, then x, then seed. In an area over 131072 chunks high,
/// rows that far apart come together, and whole worlds come seed by seed.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  # The ten best places to wait for slimes, with a map of the first
  lanegrid search --seed 12345 --top 10 --radius 2000 --png best.png
  # Every 4 × 4 square in one world
  lanegrid search --seed 12345 --size 4
  # Five seeds with a shape at chunk (0, 0)
  lanegrid search --pattern shape.txt --seeds all --radius 0 --limit 5
  # A long run, which the same command resumes
  lanegrid search --size 5 --seeds all --radius 1000 --checkpoint run.json --out hits.csv")]
pub struct Arguments {
    #[command(flatten)]
    query: query::Options,
    /// Stop after this many hits
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    limit: Option<u64>,
    /// Write the hits to this file, once the search is complete
    #[arg(long, value_name = "HITS.csv")]
    out: Option<PathBuf>,
    /// Draw a map of the first hit
    #[arg(long, value_name = "MAP.png")]
    png: Option<PathBuf>,
    /// Save progress in FILE and FILE.hits every second, and resume from them if they exist
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    #[command(flatten)]
    common: Common,
}

pub fn run(arguments: &Arguments, ranks: &Ranks) -> Result<ExitCode> {
    let outcome = search(arguments, ranks);
    // Rank 0 hears of every failure, and decides for all.
    ranks.together(|| match outcome {
        Err(error) if ranks.rank() == 0 && !is_closed_pipe(&error) => Err(error),
        _ => Ok(ExitCode::SUCCESS),
    })
}

/// Rank 0 alone has the files. Collective.
fn search(arguments: &Arguments, ranks: &Ranks) -> Result<()> {
    let (files, query, device) = ranks.together(|| {
        let files = (ranks.rank() == 0).then(|| writable_files(arguments)).transpose()?;
        let query = arguments.query.read()?;
        let core_seconds = query.search.units() as f64 * UNIT_SECONDS;
        anyhow::Ok((files, query, arguments.common.open_device_for(ranks, core_seconds)?))
    })?;
    let open = |files| Recorder::open(arguments, files, &query, device.kind());
    let mut recorder = ranks.together(|| files.map(open).transpose())?;
    let is_full = ranks.concatenate(recorder.iter().map(|recorder| recorder.is_full().into()));
    if is_full == [0] {
        let rest = recorder.as_ref().map_or(&query.search, |recorder| &recorder.rest).clone();
        ranks.search(&device, &rest, |batch| {
            recorder.as_mut().map_or(Ok(ControlFlow::Continue(())), |recorder| recorder.add(batch))
        })?;
    }
    recorder.map_or(Ok(()), Recorder::finish)
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

/// Says something on standard error that is neither a result nor a failure.
fn note(text: &str) {
    _ = writeln!(io::stderr(), "note: {text}");
}

/// Checks all files that the run writes, and returns those for `--out` and `--png`.
fn writable_files(arguments: &Arguments) -> Result<[Option<OutputFile>; 2]> {
    let Arguments { out, png, checkpoint, .. } = arguments;
    let journal = checkpoint.as_deref().map(checkpoint::journal_path);
    let outputs = [out, png, checkpoint, &journal].map(Option::as_deref);
    let [out, png, ..] = OutputFile::check_all(outputs, &[arguments.query.pattern.as_deref()])?;
    Ok([out, png])
}
