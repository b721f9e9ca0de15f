//! `lanegrid search`.

mod checkpoint;
mod map;
mod query;
mod table;

use crate::options::Common;
use crate::output::OutputFile;
use anyhow::Result;
use checkpoint::Checkpoint;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use lanegrid::Device;
use lanegrid::ranks::Ranks;
use lanegrid::search::Batch;
use query::Query;
use std::io::{self, Seek, Write};
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::process::ExitCode;
use table::Table;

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

/// Rank 0 alone has the files, and tells the others where to start.
pub fn run(arguments: &Arguments, ranks: &Ranks) -> Result<ExitCode> {
    let (files, query, device) = ranks.together(|| {
        let files = if ranks.rank() == 0 { writable_files(arguments)? } else { [None, None] };
        let query = arguments.query.read()?;
        let core_seconds = query.search.units() as f64 * UNIT_SECONDS;
        anyhow::Ok((files, query, arguments.common.open_device_for(ranks, core_seconds)?))
    })?;
    let mut has_begun = false;
    let mut begin = |start: Option<u128>, consume: &mut Consumer<'_>| {
        has_begun = true;
        let words = ranks
            .concatenate(start.into_iter().flat_map(|start| [(start >> 64) as u64, start as u64]));
        let [high, low] = words[..] else { return Ok(()) };
        ranks.search(
            &device,
            &query.search.clone().resume(u128::from(high) << 64 | u128::from(low))?,
            consume,
        )
    };
    let outcome = match ranks.rank() {
        0 => search(arguments, files, &query, &device, begin),
        // Rank 0 hears of any failure.
        _ => begin(None, &mut |_| Ok(ControlFlow::Continue(()))).or(Ok(())),
    };
    if !has_begun {
        ranks.concatenate([]);
    }
    ranks.together(|| {
        outcome.or_else(|error| if is_closed_pipe(&error) { Ok(()) } else { Err(error) })
    })?;
    Ok(ExitCode::SUCCESS)
}

/// Takes the batches of a search, in order.
type Consumer<'a> = dyn FnMut(Batch) -> Result<ControlFlow<()>> + 'a;

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

/// Says something on standard error that is neither a result nor a failure.
fn note(text: &str) {
    _ = writeln!(io::stderr(), "note: {text}");
}

/// `begin` runs the search from a position on.
fn search(
    arguments: &Arguments,
    [out, png]: [Option<OutputFile>; 2],
    query: &Query,
    device: &Device,
    begin: impl FnOnce(Option<u128>, &mut Consumer<'_>) -> Result<()>,
) -> Result<()> {
    let open = |path: &PathBuf| Checkpoint::open(path, query);
    let mut checkpoint = arguments.checkpoint.as_ref().map(open).transpose()?;
    query.explain_seed();

    let mut spool = out.as_ref().map(OutputFile::spool).transpose()?;
    let (writer, name): (Box<dyn Write>, _) = match (&mut spool, &arguments.out) {
        (Some(spool), Some(path)) => (Box::new(spool), path.display().to_string()),
        _ => (Box::new(io::stdout()), "standard output".to_owned()),
    };
    let json = arguments.common.json.then(|| device.kind());
    let mut table = Table::start(writer, name, query, json, arguments.limit)?;
    fill(&mut table, query, checkpoint.as_mut(), begin)?;
    let first = table.finish()?;

    if let (Some(out), Some(mut spool)) = (out, spool) {
        out.write(|file| {
            Ok(spool.rewind().and_then(|()| io::copy(&mut spool, file)).map(drop)?)
        })?;
    }
    match (png, first) {
        (Some(png), Some(hit)) => png.write(|file| map::write_png(file, &query.shape, hit))?,
        (Some(_), None) => note("there is no hit to draw, so no map was written"),
        (None, _) => {}
    }
    checkpoint.map_or(Ok(()), Checkpoint::remove)
}

/// Checks all files that the run writes, and returns those for `--out` and `--png`.
fn writable_files(arguments: &Arguments) -> Result<[Option<OutputFile>; 2]> {
    let Arguments { out, png, checkpoint, .. } = arguments;
    let journal = checkpoint.as_deref().map(checkpoint::journal_path);
    let outputs = [out, png, checkpoint, &journal].map(Option::as_deref);
    let [out, png, ..] = OutputFile::check_all(outputs, &[arguments.query.pattern.as_deref()])?;
    Ok([out, png])
}

/// Gives `table` the checkpoint's hits, and then those of the rest of the search.
fn fill(
    table: &mut Table<'_>,
    query: &Query,
    mut checkpoint: Option<&mut Checkpoint>,
    begin: impl FnOnce(Option<u128>, &mut Consumer<'_>) -> Result<()>,
) -> Result<()> {
    let mut search = query.search.clone();
    if let Some(checkpoint) = &mut checkpoint {
        checkpoint.replay(|hits| table.add(hits))?;
        search = search.resume(checkpoint.position())?;
    }
    const TICKS: u64 = 1 << 50;
    let end = search.position(search.units()) as f64;
    let ticks = |position: u128| (position as f64 / end * TICKS as f64) as u64;
    let style = ProgressStyle::with_template("{wide_bar} {percent}%, {eta} left, {msg} hits")?;
    let bar = ProgressBar::new(TICKS).with_style(style).with_finish(ProgressFinish::AndClear);
    bar.set_position(ticks(search.position(0)));
    bar.reset_eta();

    begin((!table.is_full()).then(|| search.position(0)), &mut |batch| {
        if let Some(checkpoint) = &mut checkpoint {
            checkpoint.advance(&batch.hits, batch.end)?;
        }
        bar.suspend(|| table.add(batch.hits))?;
        bar.set_message(table.count().to_string());
        bar.set_position(ticks(batch.end));
        Ok(if table.is_full() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    })
}
