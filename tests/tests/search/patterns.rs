//! Each algorithm, forced in turn, against the model.

use crate::{ALGORITHMS, PERIOD, java};
use lanegrid::Device;
use lanegrid::search::{ALL_SEEDS, Algorithm, Area, Hit, Pattern, Search, Searcher};
use lanegrid_tests::{devices, fast_devices, seeded};
use proptest::prelude::*;
use std::ops::Range;

#[derive(Clone, Debug)]
struct Case {
    rows: Vec<String>,
    first_seed: i64,
    seeds: u64,
    area: Area,
}

impl Case {
    fn search(&self) -> Search {
        let pattern = self.rows.join("\n").parse().unwrap();
        Search::pattern(pattern, self.first_seed, self.seeds, self.area).unwrap()
    }

    #[track_caller]
    fn check(&self, devices: &[Device], algorithms: &[Algorithm]) {
        let expected = java::pattern_hits(&self.rows, self.first_seed, self.seeds, self.area);
        for device in devices {
            for &algorithm in algorithms {
                let found = self.search().force(algorithm).hits(device).unwrap();
                let missed =
                    expected.iter().zip(&found).find(|(expected, found)| expected != found);
                let counts = (found.len(), expected.len());
                assert!(found == expected, "{algorithm:?} on {device:?}: {counts:?}, {missed:?}");
            }
        }
    }
}

fn square(side: usize) -> Vec<String> {
    vec!["#".repeat(side); side]
}

/// Up to 11 × 11 cells, of which so few are set that there are hits.
fn sparse_pattern() -> impl Strategy<Value = Vec<String>> {
    let marks = |count| prop::collection::vec(0..121_usize, count);
    let side = || prop_oneof![1..4_usize, 1..12_usize];
    (side(), side(), marks(1..5), marks(0..4)).prop_map(|(width, height, slime, bare)| {
        let mut cells = vec![b'?'; width * height];
        bare.into_iter().for_each(|at| cells[at % (width * height)] = b'.');
        slime.into_iter().for_each(|at| cells[at % (width * height)] = b'#');
        cells.chunks(width).map(|row| String::from_utf8(row.to_vec()).unwrap()).collect()
    })
}

/// Where a range of `length` may start: near the origin, anywhere, or at either end.
fn start(length: u64) -> impl Strategy<Value = i32> {
    let last = i32::MAX - length as i32 - 9;
    prop_oneof![-50..50, -2_000_000..2_000_000, i32::MIN..last, Just(i32::MIN), Just(last - 1)]
}

/// A query that holds a hit one of whose slime chunks rejects its first draw.
fn planted(
    seeds: Range<u64>,
    width: Range<u64>,
    height: Range<u64>,
) -> impl Strategy<Value = Case> {
    let rows = prop_oneof![1 => (1..3_usize).prop_map(square), 3 => sparse_pattern()];
    let area = (width, height).prop_flat_map(|(width, height)| {
        (start(width), start(height))
            .prop_map(move |(x, z)| Area::new(x, z, width, height).unwrap())
    });
    let picks = (any::<[prop::sample::Index; 4]>(), 0..1_u32 << 20, any::<i16>());
    (rows, seeds, area, picks).prop_map(|(rows, seeds, area, (picks, first, high))| {
        let pick = |which: usize, count: usize| picks[which].index(count) as i32;
        let x = area.x().start() + pick(0, area.x().count());
        let z = area.z().start() + pick(1, area.z().count());
        let slime: Vec<_> = rows.concat().match_indices('#').map(|(at, _)| at).collect();
        let cell = picks[2].get(&slime);
        let (dx, dz) = ((cell % rows[0].len()) as i32, (cell / rows[0].len()) as i32);
        let mut rejecting = java::rejecting_seeds(x + dx, z + dz, first);
        let seed = rejecting.find(|&seed| java::matches(&rows, seed, x, z)).unwrap();
        let before = i64::from(pick(3, seeds as usize));
        Case { rows, first_seed: (seed - before).wrapping_add(i64::from(high) << 48), seeds, area }
    })
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn small_queries_match_the_model(case in planted(1..40, 1..30, 1..6)) {
        case.check(devices(), &ALGORITHMS);
    }
}

proptest! {
    #![proptest_config(seeded(6))]

    #[test]
    fn areas_of_several_blocks_match_the_model(case in planted(1..3, 2000..2400, 20..50)) {
        case.check(fast_devices(), &ALGORITHMS);
        case.check(devices(), &[Algorithm::Tiles]);
    }

    #[test]
    fn areas_wider_than_a_period_match_the_model(case in planted(1..3, 131_000..400_000, 1..3)) {
        case.check(fast_devices(), &ALGORITHMS);
        case.check(devices(), &[Algorithm::Tiles]);
    }

    #[test]
    fn areas_higher_than_a_period_match_the_model(case in planted(1..3, 1..4, 131_000..400_000)) {
        case.check(devices(), &[Algorithm::Direct, Algorithm::Tiles]);
    }

    #[test]
    fn several_seeds_of_a_class_match_the_model(case in planted(200_000..700_000, 1..3, 1..2)) {
        case.check(fast_devices(), &[Algorithm::Direct, Algorithm::Classes]);
        case.check(devices(), &[Algorithm::Sieve]);
    }
}

#[test]
fn a_pattern_without_slime_is_found() {
    let (rows, area) = (vec!["..?".into(), "...".into()], Area::new(-9, 4, 20, 7).unwrap());
    Case { rows, first_seed: i64::MAX - 1, seeds: 4, area }.check(devices(), &ALGORITHMS);
}

#[test]
fn a_rejected_multiple_of_ten_is_not_slime() {
    // Among these are the first draws of 2147483640.
    for seed in java::rejecting_seeds(7, -3, (1 << 20) - 3).take(6) {
        let area = Area::new(6, -4, 3, 2).unwrap();
        Case { rows: square(1), first_seed: seed - 1, seeds: 3, area }
            .check(devices(), &ALGORITHMS);
    }
}

#[test]
fn every_size_of_square_agrees_on_all_algorithms() {
    // The only known squares of 5 × 5 have such seeds, and larger ones have no hits here.
    let (seed, area) = (10_358_701_894_766, Area::new(51_066, 419_121, 9, 9).unwrap());
    for side in 1..=8 {
        Case { rows: square(side), first_seed: seed - 1, seeds: 3, area }
            .check(devices(), &ALGORITHMS);
    }
    assert_eq!(java::pattern_hits(&square(5), seed, 1, area).len(), 1);
}

/// The first rows of an area with copies along both axes, which is too large for the model.
#[test]
fn copies_along_both_axes_match_the_model() {
    let (x0, z0, length) = (-200_000, 77, PERIOD as u64 + 300);
    let area = Area::new(x0, z0, length, length).unwrap();
    let rows = vec!["###".to_owned(), "?#.".to_owned()];
    let (x, z) = (x0 + PERIOD + 5, z0 + PERIOD + 1);
    let first_seed =
        java::rejecting_seeds(x + 1, z + 1, 0).find(|&seed| java::matches(&rows, seed, x, z));
    let case = Case { rows, first_seed: first_seed.unwrap(), seeds: 1, area };
    let row = |z| {
        java::pattern_hits(&case.rows, case.first_seed, 1, Area::new(x0, z, length, 1).unwrap())
    };
    let expected = [z0, z0 + PERIOD, z0 + 1, z].map(row).concat();
    for algorithm in ALGORITHMS {
        for device in fast_devices() {
            let search = case.search().force(algorithm);
            let found = Searcher::new(device, &search).unwrap().run(0..1).unwrap();
            assert!(found.starts_with(&expected), "{algorithm:?} on {device:?}");
        }
    }
}

/// All seeds are too many for the model, but it can check each hit, and the sieve can search some
/// of the range.
#[test]
fn solving_for_the_top_bits_misses_nothing() {
    let (rows, area) = (vec!["####".to_owned(); 3], Area::new(325, -533, 1, 1).unwrap());
    let (x, z) = (*area.x().start(), *area.z().start());
    let all = Case { rows, first_seed: 0, seeds: ALL_SEEDS, area };
    for device in fast_devices() {
        let found = all.search().hits(device).unwrap();
        assert!(found.len() > 20 && found.is_sorted_by(|a, b| a.seed < b.seed));
        assert!(found.iter().all(|hit| java::matches(&all.rows, hit.seed, x, z)));
        for (seeds, algorithm) in [
            (1 << 30, Algorithm::Sieve),
            (3 << 35, Algorithm::Classes),
            ((1 << 46) + 12_345, Algorithm::Classes),
        ] {
            let first_seed = found[found.len() / 3].seed - (1 << 29) - 99;
            let within = |hit: &&Hit| (first_seed..first_seed + seeds as i64).contains(&hit.seed);
            let search = Case { first_seed, seeds, ..all.clone() }.search().force(algorithm);
            assert!(search.hits(device).unwrap().iter().eq(found.iter().filter(within)));
        }
    }
}

#[test]
fn the_solver_stays_in_bounds_over_all_seeds() {
    let area = Area::new(51_069, 419_124, 1, 1).unwrap();
    let search = Search::pattern(Pattern::square(5).unwrap(), 0, ALL_SEEDS, area).unwrap();
    for device in devices() {
        let found = search.hits(device).unwrap();
        assert_eq!(found.len(), 24);
        assert!(found.iter().all(|hit| java::matches(&square(5), hit.seed, hit.x, hit.z)));
    }
}

/// Planted far into the range, where only the pass for rejected draws can find it.
#[test]
fn a_rejected_chunk_is_found_among_all_seeds() {
    let rows = vec!["###".to_owned(), "###".to_owned(), "?#?".to_owned()];
    let mut rejecting =
        (0..).flat_map(|x| java::rejecting_seeds(x + 1, 9, 0).map(move |seed| (seed, x)));
    let (seed, x) = rejecting.find(|&(seed, x)| java::matches(&rows, seed, x, 8)).unwrap();
    let (first_seed, area) = (seed - (1 << 47) - 12_345, Area::new(x, 8, 1, 1).unwrap());
    let search = Case { rows, first_seed, seeds: ALL_SEEDS, area }.search();
    let rest = search.resume(1 << 47).unwrap();
    for device in fast_devices() {
        let found = Searcher::new(device, &rest).unwrap().run(0..1).unwrap();
        assert!(found.contains(&Hit { seed, x, z: 8, score: 7 }), "on {device:?}");
    }
}
