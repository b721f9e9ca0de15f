//! From options to a search.

use anyhow::{Context, Result, ensure};
use clap::ArgGroup;
use lanegrid::search::{ALL_SEEDS, Area, Keep, Mask, Pattern, Search, parse_seed};
use serde_json::{Value, json};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

/// The largest pattern, with blanks between its cells and in UTF-16, takes a quarter of this.
const MOST_TEXT_BYTES: u64 = 64 << 10;

#[derive(clap::Args)]
#[command(
    allow_negative_numbers = true,
    group(ArgGroup::new("goal").required(true).args(["size", "pattern", "top", "threshold"])),
    group(ArgGroup::new("clusters").args(["top", "threshold"]).conflicts_with("seeds")),
    group(ArgGroup::new("rectangle").multiple(true).args(["x0", "z0", "width", "height"])
        .requires_all(["x0", "z0", "width", "height"]).conflicts_with("radius"))
)]
pub struct Options {
    /// Find the lowest corners of squares of N × N slime chunks, for N from 1 to 8
    #[arg(long, value_name = "N")]
    size: Option<u32>,
    /// Find the lowest corners of a pattern: lines of '#' for slime, '.' for none, '?' for either
    #[arg(long, value_name = "FILE")]
    pub pattern: Option<PathBuf>,
    /// Find the K centres with the most slime chunks in spawning range, best first
    #[arg(long, value_name = "K")]
    top: Option<usize>,
    /// Find all centres with at least T slime chunks in spawning range
    #[arg(long, value_name = "T")]
    threshold: Option<u32>,
    /// The spawning range for --top and --threshold [default: disc]
    #[arg(long, value_enum, conflicts_with_all = ["size", "pattern"])]
    mask: Option<MaskName>,
    /// The world's seed, or the first of several: a number, or text, which is hashed as in the game
    #[arg(long, value_name = "S", required_unless_present = "seeds")]
    seed: Option<String>,
    /// How many seeds to try, from --seed or 0 on; 'all' is 2^48
    #[arg(long, value_name = "COUNT", value_parser = seed_count)]
    seeds: Option<u64>,
    /// The area's first chunk along x [default: the whole world]
    #[arg(long, value_name = "X")]
    x0: Option<i32>,
    /// The area's first chunk along z
    #[arg(long, value_name = "Z")]
    z0: Option<i32>,
    /// The area's chunks along x
    #[arg(long, value_name = "W")]
    width: Option<u64>,
    /// The area's chunks along z
    #[arg(long, value_name = "H")]
    height: Option<u64>,
    /// Search the chunks from -R to R along both axes
    #[arg(long, value_name = "R", value_parser = clap::value_parser!(i32).range(0..))]
    radius: Option<i32>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum MaskName {
    /// 221 chunks: dx² + dz² ≤ 68
    Disc,
    /// 192 chunks: 1 < dx² + dz² ≤ 64
    Ring,
}

fn seed_count(text: &str) -> Result<u64, &'static str> {
    if text.eq_ignore_ascii_case("all") {
        return Ok(ALL_SEEDS);
    }
    text.parse().map_err(|_| "expected 'all', or a number from 1 to 2^48")
}

/// What a hit stands for.
pub enum Shape {
    Pattern(Pattern),
    Cluster(Mask, Keep),
}

pub struct Query {
    pub search: Search,
    pub shape: Shape,
    pub seed: i64,
    /// The seed's text, if it was hashed.
    hashed: Option<String>,
    /// All that decides the hits, however it was spelled. Checkpoints store this.
    pub identity: Value,
}

impl Query {
    pub fn explain_seed(&self) {
        if let Some(text) = &self.hashed {
            super::note(&format!("the text {text:?} is seed {}", self.seed));
        }
    }
}

impl Options {
    pub fn read(&self) -> Result<Query> {
        let seed = self.seed.as_deref().map_or(Ok(0), parse_seed)?;
        let hashed = self.seed.clone().filter(|text| text.trim().parse() != Ok(seed));
        let (seeds, area, shape) = (self.seeds.unwrap_or(1), self.area()?, self.shape()?);
        let (search, mut identity) = match shape {
            Shape::Pattern(ref pattern) => (
                Search::pattern(pattern.clone(), seed, seeds, area)?,
                json!({ "pattern": pattern.to_string(), "seeds": seeds }),
            ),
            Shape::Cluster(mask, keep) => (
                Search::clusters(mask, keep, seed, area)?,
                match keep {
                    Keep::AtLeast(least) => json!({ "mask": mask.chunks(), "threshold": least }),
                    Keep::Best(count) => json!({ "mask": mask.chunks(), "top": count }),
                },
            ),
        };
        identity["seed"] = json!(seed);
        identity["x"] = json!([area.x().start(), area.x().end()]);
        identity["z"] = json!([area.z().start(), area.z().end()]);
        Ok(Query { search, shape, seed, hashed, identity })
    }

    fn area(&self) -> lanegrid::Result<Area> {
        match *self {
            Self {
                x0: Some(x0), z0: Some(z0), width: Some(width), height: Some(height), ..
            } => Area::new(x0, z0, width, height),
            Self { radius: Some(radius), .. } => {
                let side = 2 * u64::from(radius.unsigned_abs()) + 1;
                Area::new(-radius, -radius, side, side)
            }
            _ => Ok(Area::WORLD),
        }
    }

    fn shape(&self) -> Result<Shape> {
        let mask = match self.mask {
            None | Some(MaskName::Disc) => Mask::Disc,
            Some(MaskName::Ring) => Mask::Ring,
        };
        if let Some(keep) = self.top.map(Keep::Best).or(self.threshold.map(Keep::AtLeast)) {
            return Ok(Shape::Cluster(mask, keep));
        }
        Ok(Shape::Pattern(match &self.pattern {
            Some(path) => {
                let pattern = read_text(path).and_then(|text| Ok(text.parse()?));
                pattern.with_context(|| path.display().to_string())?
            }
            None => Pattern::square(self.size.unwrap_or_default())?,
        }))
    }
}

/// A small file in UTF-8, or in UTF-16 with a byte-order mark.
pub fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MOST_TEXT_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MOST_TEXT_BYTES, "larger than {} KiB", MOST_TEXT_BYTES >> 10);
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}
