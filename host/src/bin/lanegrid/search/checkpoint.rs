//! Saved progress: a small state that is replaced whole, and a journal of hits that only grows.
//!
//! The journal reaches the disk before the state that counts it, so after a kill at any moment the
//! state describes a prefix of the journal. `docs/search.md` defines both files.

use super::query::{Query, read_text};
use crate::output::OutputFile;
use anyhow::{Context, Result, anyhow, bail, ensure};
use crc32fast::Hasher;
use lanegrid::search::Hit;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::fs::{self, File, TryLockError};
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const FORMAT: &str = "lanegrid search checkpoint";
const VERSION: u64 = 1;
const HIT_BYTES: usize = 20;
const SAVE_EVERY: Duration = Duration::from_secs(1);

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct State {
    format: String,
    version: u64,
    query: Value,
    /// All candidates before it are done.
    position: u128,
    /// The hits of those candidates, at the start of the journal.
    hits: u64,
    /// Of those hits' bytes, and then the position's.
    crc32: u32,
}

pub struct Checkpoint {
    path: PathBuf,
    file: OutputFile,
    /// Locked, so that two runs cannot share it.
    journal: File,
    state: State,
    hasher: Hasher,
    saved: Option<Instant>,
}

pub fn journal_path(checkpoint: &Path) -> PathBuf {
    let mut path = checkpoint.as_os_str().to_owned();
    path.push(".hits");
    path.into()
}

fn encode(hit: &Hit) -> impl Iterator<Item = u8> {
    let words = [hit.x.to_le_bytes(), hit.z.to_le_bytes(), hit.score.to_le_bytes()];
    hit.seed.to_le_bytes().into_iter().chain(words.into_iter().flatten())
}

fn decode(bytes: &[u8; HIT_BYTES]) -> Hit {
    let word = |at: usize| u32::from_le_bytes(bytes.as_chunks().0[at]);
    let seed = i64::from_le_bytes(bytes.as_chunks().0[0]);
    Hit { seed, x: word(2) as i32, z: word(3) as i32, score: word(4) }
}

fn read_state(path: &Path, query: &Query) -> Result<State> {
    ensure!(path.is_file(), "not a plain file");
    let text = read_text(path)?;
    let heading: Value = serde_json::from_str(&text).context("not a search checkpoint")?;
    ensure!(heading["format"] == FORMAT, "not a search checkpoint");
    let version = &heading["version"];
    ensure!(version == VERSION, "it has version {version}, and this lanegrid reads {VERSION}");
    let state: State = serde_json::from_str(&text).context("damaged")?;
    ensure!(state.query == query.identity, "it belongs to another query: {}", state.query);
    query.search.clone().resume(state.position).map(|_| state).context("damaged")
}

impl Checkpoint {
    /// Opens and verifies the checkpoint of this query, or starts one. A refusal changes no file.
    pub fn open(path: &Path, query: &Query) -> Result<Self> {
        let file = OutputFile::check(path)?;
        Self::open_checked(path, file, query).with_context(|| path.display().to_string())
    }

    fn open_checked(path: &Path, file: OutputFile, query: &Query) -> Result<Self> {
        let (resumes, journal_path) = (path.exists(), journal_path(path));
        let name = journal_path.display();
        let state = if resumes {
            read_state(path, query)?
        } else {
            let (format, query) = (FORMAT.to_owned(), query.identity.clone());
            State { format, version: VERSION, query, position: 0, hits: 0, crc32: 0 }
        };
        let mut options = File::options();
        let journal = options.read(true).append(true).create(state.hits == 0).open(&journal_path);
        let journal = journal.with_context(|| format!("cannot open {name}"))?;
        match journal.try_lock() {
            Err(TryLockError::WouldBlock) => bail!("another run is using it"),
            locked => locked.with_context(|| format!("cannot lock {name}"))?,
        }
        let is_unused = journal.metadata()?.len() == 0;
        ensure!(
            resumes || is_unused,
            "it is missing, but {name} exists; remove that to start anew"
        );

        let mut hasher = Hasher::new();
        read_journal(&journal, state.hits, |bytes| {
            hasher.update(bytes);
            Ok(())
        })
        .map_err(|error| anyhow!("cannot read its {} hits from {name}: {error}", state.hits))?;
        let mut checkpoint = Self { path: path.into(), file, journal, state, hasher, saved: None };
        let is_sound = !resumes || checkpoint.checksum() == checkpoint.state.crc32;
        ensure!(is_sound, "damaged: its checksum does not match it and {name}");
        checkpoint.journal.set_len(checkpoint.state.hits * HIT_BYTES as u64)?;
        checkpoint.save()?;
        Ok(checkpoint)
    }

    pub fn position(&self) -> u128 {
        self.state.position
    }

    /// Hands over the saved hits in order, some at a time.
    pub fn replay(&self, mut take: impl FnMut(Vec<Hit>) -> Result<()>) -> Result<()> {
        let hits = |bytes: &[u8]| bytes.as_chunks().0.iter().map(decode).collect();
        read_journal(&self.journal, self.state.hits, |bytes| take(hits(bytes)))
    }

    /// Records the hits of the candidates up to `position`.
    pub fn advance(&mut self, hits: &[Hit], position: u128) -> Result<()> {
        let bytes: Vec<u8> = hits.iter().flat_map(encode).collect();
        self.journal.write_all(&bytes).with_context(|| self.cannot_write_journal())?;
        self.hasher.update(&bytes);
        self.state.hits += hits.len() as u64;
        self.state.position = position;
        if self.saved.is_none_or(|saved| saved.elapsed() >= SAVE_EVERY) {
            self.save()?;
            self.saved = Some(Instant::now());
        }
        Ok(())
    }

    /// Removes both files. The state goes first, so that it never counts hits that are gone.
    pub fn remove(self) -> Result<()> {
        let removed =
            fs::remove_file(&self.path).and_then(|()| fs::remove_file(journal_path(&self.path)));
        removed.with_context(|| format!("{}: cannot remove", self.path.display()))
    }

    fn checksum(&self) -> u32 {
        let mut hasher = self.hasher.clone();
        hasher.update(&self.state.position.to_le_bytes());
        hasher.finalize()
    }

    fn save(&mut self) -> Result<()> {
        self.journal.sync_data().with_context(|| self.cannot_write_journal())?;
        self.state.crc32 = self.checksum();
        self.file.write(|file| Ok(writeln!(file, "{}", serde_json::to_string(&self.state)?)?))
    }

    fn cannot_write_journal(&self) -> String {
        format!("{}: cannot write", journal_path(&self.path).display())
    }
}

/// Hands over the bytes of the first `hits` hits, in pieces of whole hits.
fn read_journal(
    mut journal: &File,
    mut hits: u64,
    mut take: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    journal.rewind()?;
    while hits > 0 {
        let count = hits.min(1 << 16);
        let mut bytes = vec![0; count as usize * HIT_BYTES];
        journal.read_exact(&mut bytes)?;
        take(&bytes)?;
        hits -= count;
    }
    Ok(())
}
