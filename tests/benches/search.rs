//! Times whole searches, from the query to sorted hits on the host:
//! `cargo xtask bench search [CASE …]`.
//!
//! A case is `squares:N:SEEDS:SIDE`, `threshold:T:SIDE` or `top:K:SIDE`, over a square area around
//! the origin, from seed 12345 on. `SEEDS` may be `all`, and `:ALGORITHM` may follow.

use lanegrid::search::{ALL_SEEDS, Algorithm, Area, Keep, Mask, Pattern, Search};
use lanegrid::{Device, DeviceKind};
use lanegrid_tests::bench::{Outcome, cases, seconds};

/// Each with its target on an H100.
const GPU_CASES: &[(&str, &str)] = &[
    ("squares:3:262144:512", "17.7 ms, 118 hits"),
    ("squares:3:256:16384", "16.1 ms, 123 hits"),
    ("squares:3:1:262144", "52.1 ms, 105 hits"),
    ("squares:5:all:725", "1.3e6 positions/s"),
    ("squares:4:1:3750000", "100 ms"),
    ("threshold:60:3750000", "1000 ms"),
    ("squares:3:1:3750000", ""),
    ("threshold:60:1000000", ""),
    ("top:10:3750000", ""),
    ("top:10:20000", ""),
];

const CPU_CASES: &[(&str, &str)] = &[
    ("squares:4:1:3750000", "10000 ms"),
    ("squares:3:262144:512", ""),
    ("squares:3:256:16384", ""),
    ("squares:3:1:262144", ""),
    ("squares:5:all:256", ""),
    ("threshold:60:100000", ""),
    ("top:10:20000", ""),
];

const SEED: i64 = 12345;

/// The search, and its positions.
fn parse(case: &str) -> Outcome<(Search, f64)> {
    let around = |side: &str| -> Outcome<Area> {
        let side: u32 = side.parse()?;
        Ok(Area::new(-((side / 2) as i32), -((side / 2) as i32), side.into(), side.into())?)
    };
    let clusters =
        |keep, side| -> Outcome<_> { Ok(Search::clusters(Mask::Disc, keep, SEED, around(side)?)?) };
    let fields: Vec<_> = case.split(':').collect();
    let (search, side, forced) = match fields[..] {
        ["threshold", threshold, side, ref forced @ ..] => {
            (clusters(Keep::AtLeast(threshold.parse()?), side)?, side, forced)
        }
        ["top", count, side, ref forced @ ..] => {
            (clusters(Keep::Best(count.parse()?), side)?, side, forced)
        }
        ["squares", size, seeds, side, ref forced @ ..] => {
            let seeds = if seeds == "all" { ALL_SEEDS } else { seeds.parse()? };
            let square = Pattern::square(size.parse()?)?;
            (Search::pattern(square, SEED, seeds, around(side)?)?, side, forced)
        }
        _ => return Err(format!("{case}: no such case").into()),
    };
    let search = match forced {
        [] => search,
        ["direct"] => search.force(Algorithm::Direct),
        ["tiles"] => search.force(Algorithm::Tiles),
        ["sieve"] => search.force(Algorithm::Sieve),
        ["classes"] => search.force(Algorithm::Classes),
        ["bitmap"] => search.force(Algorithm::Bitmap),
        ["survey"] => search.force(Algorithm::Survey),
        _ => return Err(format!("{case}: no such algorithm").into()),
    };
    Ok((search, side.parse::<f64>()?.powi(2)))
}

fn main() -> Outcome {
    let Some(named) = cases("search") else { return Ok(()) };
    let device = Device::auto();
    let usual = if device.kind() == DeviceKind::Cuda { GPU_CASES } else { CPU_CASES };
    let named: Vec<_> = named.iter().map(|case| (case.as_str(), "")).collect();
    println!("{}", device.description());
    println!(
        "{:32} {:>10} {:>12} {:>8} {:>8}  target",
        "case", "ms", "positions/s", "hits", "units"
    );
    for (case, target) in if named.is_empty() { usual } else { &named } {
        let ((search, positions), mut hits) = (parse(case)?, 0);
        let time = seconds(&device, || search.hits(&device).map(|found| hits = found.len()))?;
        let (milliseconds, rate, units) = (time * 1e3, positions / time, search.units());
        println!("{case:32} {milliseconds:10.2} {rate:12.3e} {hits:8} {units:8}  {target}");
    }
    Ok(())
}
