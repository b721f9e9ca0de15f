//! `lanegrid search`.

mod checkpoint;
mod map;
mod query;
mod table;

use crate::options::Common;
use crate::output::OutputFile;
use anyhow::{Result, ensure};
use checkpoint::Checkpoint;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use lanegrid::Device;
use lanegrid::search::Searcher;
use query::Query;
use std::io::{self, Seek, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use table::Table;

/// Find Minecraft slime chunks: squares, patterns or clusters
///
/// Prints CSV in chunk coordinates, by z, then x, then seed. In an area over 131072 chunks high,
/// rows that far apart come together, and whole worlds come seed by seed.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  The ten best places to wait for slimes, with a map of the first:
    lanegrid search --seed 12345 --top 10 --radius 2000 --png best.png
  Every 4 × 4 square in one world:
    lanegrid search --seed 12345 --size 4
  Five seeds with a shape at chunk (0, 0):
    lanegrid search --pattern shape.txt --seeds all --radius 0 --limit 5
  A long run, which the same command resumes:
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

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    match search(arguments) {
        Err(error) if is_closed_pipe(&error) => Ok(ExitCode::SUCCESS),
        outcome => outcome.map(|()| ExitCode::SUCCESS),
    }
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

/// Says something on standard error that is neither a result nor a failure.
fn note(text: &str) {
    _ = writeln!(io::stderr(), "note: {text}");
}

fn search(arguments: &Arguments) -> Result<()> {
    let [out, png] = writable_files(arguments)?;
    let query = arguments.query.read()?;
    let device = arguments.common.open_device()?;
    let open = |path: &PathBuf| Checkpoint::open(path, &query);
    let mut checkpoint = arguments.checkpoint.as_ref().map(open).transpose()?;
    query.explain_seed();

    let mut spool = out.as_ref().map(OutputFile::spool).transpose()?;
    let (writer, name): (Box<dyn Write>, _) = match (&mut spool, &arguments.out) {
        (Some(spool), Some(path)) => (Box::new(spool), path.display().to_string()),
        _ => (Box::new(io::stdout()), "standard output".to_owned()),
    };
    let json = arguments.common.json.then(|| device.kind());
    let mut table = Table::start(writer, name, &query, json, arguments.limit)?;
    fill(&mut table, &query, &device, checkpoint.as_mut())?;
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
    let check = |path: &Option<PathBuf>| path.as_deref().map(OutputFile::check).transpose();
    let files = [check(out)?, check(png)?, check(checkpoint)?, check(&journal)?];
    let pattern = arguments.query.pattern.as_ref().and_then(|path| path.canonicalize().ok());
    let written = files.iter().flatten().filter_map(OutputFile::replaced);
    let paths: Vec<_> = written.chain(pattern.as_deref()).collect();
    for (index, path) in paths.iter().enumerate() {
        ensure!(
            !paths[..index].contains(path),
            "{}: named twice, so it would be overwritten",
            path.display()
        );
    }
    let [out, png, ..] = files;
    Ok([out, png])
}

/// Gives `table` the checkpoint's hits, and then those of the rest of the search.
fn fill(
    table: &mut Table<'_>,
    query: &Query,
    device: &Device,
    mut checkpoint: Option<&mut Checkpoint>,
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

    let mut searcher = Searcher::new(device, &search)?;
    let mut batches = searcher.stream(0..search.units())?;
    while !table.is_full() {
        let Some(batch) = batches.next().transpose()? else { break };
        if let Some(checkpoint) = &mut checkpoint {
            checkpoint.advance(&batch.hits, batch.end)?;
        }
        bar.suspend(|| table.add(batch.hits))?;
        bar.set_message(table.count().to_string());
        bar.set_position(ticks(batch.end));
    }
    Ok(())
}
