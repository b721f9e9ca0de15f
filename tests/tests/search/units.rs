//! Units, positions and bounded memory.

use crate::java;
use lanegrid::search::{ALL_SEEDS, Area, Hit, Keep, Mask, Pattern, QueryError, Search, Searcher};
use lanegrid::{Device, Error};
use lanegrid_tests::fast_devices;

fn square(side: u32, seeds: u64, area: Area) -> Search {
    Search::pattern(Pattern::square(side).unwrap(), -7, seeds, area).unwrap()
}

/// Searches that are cut between rows, between columns and between seeds, and two for clusters.
fn searches() -> [Search; 5] {
    let area = |width, height| Area::new(-300, 40, width, height).unwrap();
    [
        square(2, 300, area(1000, 301)),
        square(2, 1 << 22, area(31, 2)),
        square(1, 2_500_001, area(2, 1)),
        Search::clusters(Mask::Disc, Keep::AtLeast(25), 5, area(1500, 1501)).unwrap(),
        Search::clusters(Mask::Ring, Keep::Best(300), 5, area(20_000, 9001)).unwrap(),
    ]
}

#[test]
fn units_dealt_to_three_searchers_merge_to_the_whole() {
    for search in searches() {
        assert!(search.units() >= 3, "{search:?}");
        let whole = search.hits(&Device::cpu()).unwrap();
        assert!(!whole.is_empty());
        let devices = fast_devices().iter().cycle().take(3);
        let mut searchers: Vec<_> =
            devices.map(|device| Searcher::new(device, &search).unwrap()).collect();
        let run = |unit| searchers[unit as usize % 3].run(unit..unit + 1).unwrap();
        let last_first: Vec<Vec<Hit>> = (0..search.units()).rev().map(run).collect();
        let mut merged = Vec::new();
        last_first.into_iter().rev().for_each(|hits| search.merge(&mut merged, hits));
        assert!(merged == whole, "{search:?}");
    }
}

#[test]
fn a_search_resumes_at_any_position() {
    let area = Area::new(3, -2, 7, 5).unwrap();
    let all = java::pattern_hits(&["#".to_owned()], -7, 11, area);
    let position =
        |hit: &Hit| ((i64::from(hit.z + 2) * 7 + i64::from(hit.x - 3)) * 11 + hit.seed + 7) as u128;
    for start in (0..=385).step_by(7) {
        let rest = square(1, 11, area).resume(start).unwrap().hits(&Device::cpu()).unwrap();
        assert!(rest.iter().eq(all.iter().filter(|hit| position(hit) >= start)), "from {start}");
    }
    let past = QueryError::PastTheEnd { what: "position", found: 386, end: 385 };
    assert_eq!(square(1, 11, area).resume(386).unwrap_err(), Error::Search(past));
}

#[test]
fn units_past_the_end_are_refused() {
    let search = square(3, 1, Area::new(0, 0, 9, 9).unwrap());
    let error = Searcher::new(&Device::cpu(), &search).unwrap().run(0..2).unwrap_err();
    assert!(matches!(error, Error::Search(QueryError::PastTheEnd { found: 2, end: 1, .. })));
}

#[test]
fn the_largest_searches_stream_from_their_start_and_to_their_end() {
    let device = Device::cpu();
    device.limit_memory(100 << 20);
    let area = Area::new(i32::MIN, i32::MIN, 1 << 32, 1 << 32).unwrap();
    let search = square(1, ALL_SEEDS, area);
    for batch in Searcher::new(&device, &search).unwrap().stream(0..search.units()).unwrap().take(3)
    {
        let hits = batch.unwrap().hits;
        assert!((1..1 << 20).contains(&hits.len()));
        assert!(hits.iter().all(|hit| (hit.x, hit.z) == (i32::MIN, i32::MIN)));
    }
    let last = search.resume((1 << 112) - 500).unwrap().hits(&device).unwrap();
    let (corner, first_seed) = (Area::new(i32::MAX, i32::MAX, 1, 1).unwrap(), (1 << 48) - 507);
    assert_eq!(last, java::pattern_hits(&["#".to_owned()], first_seed, 500, corner));
}

/// This corner has eight times the hits that the planner expects, which is more than a queue holds.
#[test]
fn no_hit_is_lost_when_a_queue_overflows() {
    let search = square(3, ALL_SEEDS, Area::new(115, 11, 1, 1).unwrap());
    assert_eq!(search.units(), 1);
    for device in fast_devices() {
        let mut searcher = Searcher::new(device, &search).unwrap();
        let batches: Vec<_> = searcher.stream(0..1).unwrap().map(Result::unwrap).collect();
        let whole: Vec<Hit> = batches.iter().flat_map(|batch| batch.hits.clone()).collect();
        assert!(whole.len() > 1 << 21 && batches.len() > 1);
        assert!(whole.is_sorted_by(|a, b| a.seed < b.seed));

        // The rest from here on fits, and is cut elsewhere.
        let start = batches[0].end / 3 * 2;
        let rest = search.clone().resume(start).unwrap().hits(device).unwrap();
        assert!(rest.len() < 1 << 21 && whole.ends_with(&rest));
        assert!(whole[whole.len() - rest.len() - 1].seed + 7 < start as i64);
        assert!(batches[1].hits[0].seed + 7 >= batches[0].end as i64);
    }
}

#[test]
fn whole_worlds_come_seed_by_seed() {
    let search = square(2, 3, Area::WORLD);
    let world = search.position(search.units()) / 3;
    let across = search.clone().resume(world - 200_000).unwrap();
    let hits = Searcher::new(&Device::cpu(), &across).unwrap().run(0..1).unwrap();
    let row = Area::new(-1_875_000, -1_875_000, 3_750_000, 1).unwrap();
    // The first world ends on rows past the border, so the second one's first row comes first.
    let expected = java::pattern_hits(&["##".to_owned(), "##".to_owned()], -6, 1, row);
    assert!(!expected.is_empty() && hits.starts_with(&expected));
}
