//! Clusters against the model.

use crate::{PERIOD, java};
use lanegrid::Device;
use lanegrid::search::{Algorithm, Area, Hit, Keep, Mask, Search, Searcher};
use lanegrid_tests::{devices, fast_devices, seeded};
use proptest::prelude::*;
use std::cmp::Reverse;

const ALGORITHMS: [Algorithm; 2] = [Algorithm::Bitmap, Algorithm::Survey];

fn score(mask: Mask, seed: i64, x: i32, z: i32) -> u32 {
    let distances = if mask == Mask::Disc { 0..=68 } else { 2..=64 };
    let offsets = (-8..=8).flat_map(|dx| (-8..=8).map(move |dz| (dx, dz)));
    let counted = offsets.filter(|(dx, dz)| distances.contains(&(dx * dx + dz * dz)));
    counted.filter(|(dx, dz)| java::is_slime(seed, x + dx, z + dz)).count() as u32
}

fn model(mask: Mask, keep: Keep, seed: i64, centres: impl Iterator<Item = (i32, i32)>) -> Vec<Hit> {
    let hit = |(x, z)| Hit { seed, x, z, score: score(mask, seed, x, z) };
    let mut hits: Vec<Hit> = centres.map(hit).collect();
    match keep {
        Keep::AtLeast(threshold) => hits.retain(|hit| hit.score >= threshold),
        Keep::Best(count) => {
            let distance = |hit: &Hit| i128::from(hit.x).pow(2) + i128::from(hit.z).pow(2);
            hits.sort_by_key(|hit| (Reverse(hit.score), distance(hit), hit.x, hit.z));
            hits.truncate(count);
        }
    }
    hits
}

#[track_caller]
fn check(devices: &[Device], mask: Mask, keep: Keep, seed: i64, area: Area) {
    let search = Search::clusters(mask, keep, seed, area).unwrap();
    expect(devices, &search, &model(mask, keep, seed, java::chunks(area)));
}

#[track_caller]
fn expect(devices: &[Device], search: &Search, expected: &[Hit]) {
    for (device, algorithm) in devices.iter().flat_map(|device| ALGORITHMS.map(|a| (device, a))) {
        let found = search.clone().force(algorithm).hits(device).unwrap();
        assert!(found == expected, "{algorithm:?} on {device:?}");
    }
}

/// The search in the last `rows` rows of each period of an area that is whole periods high.
fn last_rows(mask: Mask, threshold: u32, seed: i64, area: Area, rows: i32) -> Search {
    let (width, periods) = (area.x().count(), area.z().count() / PERIOD as usize);
    let search = Search::clusters(mask, Keep::AtLeast(threshold), seed, area).unwrap();
    search.resume((PERIOD - rows) as u128 * (periods * width) as u128).unwrap()
}

/// A seed in which this chunk has slime only by its second draw.
fn planted(x: i32, z: i32, first: u32) -> i64 {
    java::rejecting_seeds(x, z, first).find(|&seed| java::is_slime(seed, x, z)).unwrap()
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn clusters_match_the_model(
        mask in prop_oneof![Just(Mask::Disc), Just(Mask::Ring)],
        keep in prop_oneof![(0..36_u32).prop_map(Keep::AtLeast), (1..200_usize).prop_map(Keep::Best)],
        (width, height) in prop_oneof![(1..70_u64, 1..70_u64), (990..1100_u64, 1..6_u64), (1..9_u64, 230..600_u64)],
        (x, z) in prop_oneof![(-40..0, -40..0), (i32::MIN + 8..i32::MAX - 2000, i32::MIN + 8..i32::MAX - 2000)],
        (dx, dz, first) in (-5..=5, -5..=5, 0..1_u32 << 20),
    ) {
        let seed = planted(x + width as i32 / 2 + dx, z + height as i32 / 2 + dz, first);
        check(devices(), mask, keep, seed, Area::new(x, z, width, height).unwrap());
    }
}

#[test]
fn masks_have_their_sizes() {
    assert_eq!([Mask::Disc, Mask::Ring].map(Mask::chunks), [221, 192]);
}

#[test]
fn masks_may_touch_the_ends_of_the_coordinates() {
    let area = Area::new(i32::MAX - 30, i32::MIN + 8, 23, 9).unwrap();
    check(devices(), Mask::Disc, Keep::Best(50), planted(i32::MAX, i32::MIN + 9, 0), area);
}

#[test]
fn strips_longer_than_a_period_match_the_model() {
    let length = PERIOD as u64 + 1100;
    for (width, height) in [(length, 1), (1, length)] {
        let seed = planted(width as i32 - 20, height as i32 - 20, 0);
        let area = Area::new(-17, -17, width, height).unwrap();
        check(devices(), Mask::Disc, Keep::AtLeast(20), seed, area);
    }
}

/// Small areas have no copies and are held to the model above, so they can check a large one.
#[test]
fn copies_along_both_axes_match_small_searches() {
    let (x0, z0) = (-300_000, -5);
    for (across, down) in [(2, 2), (33, 0)] {
        let (width, height) = (across * PERIOD + 700, down * PERIOD + 3);
        let seed = planted(x0 + width - 9, z0 + height - 2, 0);
        let search = |x, z, width: i32, height: i32| {
            let area = Area::new(x, z, width as u64, height as u64).unwrap();
            Search::clusters(Mask::Ring, Keep::AtLeast(if down > 0 { 18 } else { 28 }), seed, area)
                .unwrap()
        };
        for device in fast_devices() {
            let mut expected = Vec::new();
            for z in (z0..z0 + 3).flat_map(|z| (0..=down).map(move |copy| z + copy * PERIOD)) {
                for left in (0..width).step_by(100_000) {
                    let piece = search(x0 + left, z, 100_000.min(width - left), 1);
                    expected.extend(piece.hits(device).unwrap());
                }
            }
            for algorithm in ALGORITHMS {
                let whole = search(x0, z0, width, height).force(algorithm);
                let mut searcher = Searcher::new(device, &whole).unwrap();
                let batches = searcher.stream(0..whole.units()).unwrap();
                let found = batches.flat_map(|batch| batch.unwrap().hits).take(expected.len());
                assert!(found.eq(expected.iter().copied()), "{algorithm:?} on {device:?}");
            }
        }
    }
}

#[test]
fn more_periods_than_a_word_has_bits_match_the_model() {
    let (x0, z0, width, periods, rows) = (1_234_567, -2_000_003, 45, 35, 21);
    let area = Area::new(x0, z0, width as u64, (periods * PERIOD) as u64).unwrap();
    let seed = planted(x0 + 20, z0 + 31 * PERIOD - 10, 0);
    let lines = (PERIOD - rows..PERIOD).flat_map(|z| (0..periods).map(move |k| z + k * PERIOD));
    let centres = lines.flat_map(|z| area.x().map(move |x| (x, z0 + z)));
    for mask in [Mask::Disc, Mask::Ring] {
        let expected = model(mask, Keep::AtLeast(26), seed, centres.clone());
        expect(devices(), &last_rows(mask, 26, seed, area, rows), &expected);
    }
}

/// Only a high threshold puts a survey's bounds to work, and only a large area has hits there.
#[test]
fn rare_clusters_are_the_same_by_both_algorithms() {
    for (mask, threshold, width, rows) in
        [(Mask::Disc, 44, 70_001, 50), (Mask::Ring, 41, 9_000, 800)]
    {
        let area = Area::new(-1_875_000, -1_875_000, width, 29 * PERIOD as u64).unwrap();
        let search = last_rows(mask, threshold, -7, area, rows);
        let expected = search.clone().force(Algorithm::Bitmap).hits(&Device::cpu()).unwrap();
        assert!(expected.len() > 100);
        assert!(expected.iter().all(|hit| hit.score == score(mask, -7, hit.x, hit.z)));
        expect(fast_devices(), &search, &expected);
    }
}

#[test]
fn a_survey_narrows_when_memory_is_taken_meanwhile() {
    let area = Area::new(-1_875_000, -1_875_000, 250_000, 29 * PERIOD as u64).unwrap();
    let search = last_rows(Mask::Disc, 53, -7, area, 200).force(Algorithm::Survey);
    // A survey takes more memory with more threads: here it is most of the search's.
    rayon::ThreadPoolBuilder::new().num_threads(8).build().unwrap().install(|| {
        let (roomy, tight) = (Device::cpu(), Device::cpu());
        let expected = search.hits(&roomy).unwrap();
        let mut searcher = Searcher::new(&tight, &search).unwrap();
        tight.limit_memory(roomy.traffic().peak_memory * 3 / 4);
        assert!(!expected.is_empty() && searcher.run(0..search.units()).unwrap() == expected);
    });
}
