//! Results from the JDK and from other tools.

use crate::java;
use lanegrid::search::{Area, Hit, Pattern, Search, is_slime};
use lanegrid::{Device, DeviceKind};
use lanegrid_tests::{data_file, fast_devices, skip};

/// Rows with more units or hits than these take a CPU over a second or two.
const MOST_CPU_UNITS: u128 = 8;
const MOST_CPU_HITS: i128 = 100_000;

/// The first `N` fields of each row, which are integers.
fn table<const N: usize>(name: &str) -> Vec<[i128; N]> {
    let Some(path) = data_file(&format!("slime/{name}")) else { return Vec::new() };
    let row = |line: &str| {
        let mut fields = line.split(',');
        std::array::from_fn(|_| fields.next().unwrap().parse().unwrap())
    };
    let rows: Vec<_> = std::fs::read_to_string(path).unwrap().lines().skip(1).map(row).collect();
    assert!(!rows.is_empty());
    rows
}

fn squares([side, seed, seeds, x0, z0, width, height]: [i128; 7]) -> Search {
    let area = Area::new(x0 as i32, z0 as i32, width as u64, height as u64).unwrap();
    Search::pattern(Pattern::square(side as u32).unwrap(), seed as i64, seeds as u64, area).unwrap()
}

#[test]
fn single_chunks_are_those_of_the_jdk() {
    for [seed, x, z, slime] in [table("cells.csv"), table("cells_rejection.csv")].concat() {
        let (seed, x, z) = (seed as i64, x as i32, z as i32);
        assert_eq!([is_slime(seed, x, z), java::is_slime(seed, x, z)], [slime == 1; 2]);
    }
}

#[test]
fn rejected_chunks_are_those_of_the_jdk_in_every_algorithm() {
    for [seed, x, z, slime] in table("cells_rejection.csv") {
        for (device, algorithm) in
            fast_devices().iter().flat_map(|at| crate::ALGORITHMS.map(|by| (at, by)))
        {
            let hits = squares([1, seed, 1, x, z, 1, 1]).force(algorithm).hits(device).unwrap();
            assert_eq!(hits.len(), slime as usize, "{algorithm:?} at {seed}, {x}, {z}");
        }
    }
}

#[test]
fn published_squares_are_found() {
    for [side, seed, x, z] in table("known.csv") {
        let known =
            Hit { seed: seed as i64, x: x as i32, z: z as i32, score: (side * side) as u32 };
        for device in fast_devices() {
            let hits = squares([side, seed - 500, 1000, x - 20, z - 20, 40, 40]).hits(device);
            assert!(hits.unwrap().contains(&known), "{known:?} on {device:?}");
        }
    }
}

fn checksum(hits: &[Hit]) -> u64 {
    let term =
        |hit: &Hit| hit.seed.rem_euclid(1 << 48) * 3 + i64::from(hit.x) * 5 + i64::from(hit.z) * 7;
    hits.iter().map(term).fold(0, u64::wrapping_add_signed)
}

/// `LANEGRID_LONG` runs the long rows on the CPU too.
#[test]
fn searches_have_their_known_counts_and_checksums() {
    let runs_long = |device: &Device| {
        device.kind() == DeviceKind::Cuda || std::env::var_os("LANEGRID_LONG").is_some()
    };
    let mut skipped = 0;
    for [query @ .., count, sum] in table::<9>("squares.csv") {
        let search = squares(query);
        let is_short = search.units() <= MOST_CPU_UNITS && count <= MOST_CPU_HITS;
        let runs = |device: &&Device| is_short || runs_long(device);
        skipped += usize::from(!fast_devices().iter().any(|device| runs(&device)));
        for device in fast_devices().iter().filter(runs) {
            let hits = search.hits(device).unwrap();
            let found = (hits.len() as i128, i128::from(checksum(&hits)));
            assert_eq!(found, (count, sum), "{query:?} on {device:?}");
        }
    }
    if skipped > 0 {
        skip(&format!("{skipped} long rows of slime/squares.csv, since there is no GPU"));
    }
}
