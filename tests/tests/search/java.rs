//! The game's test as Java runs it, and brute force over it.

use crate::PERIOD;
use lanegrid::search::{Area, Hit};
use std::num::Wrapping;

const MULTIPLIER: i64 = 0x5DEECE66D;
const MASK: i64 = (1 << 48) - 1;
const SALT: i64 = 987234911;

/// `java.util.Random`.
struct Random(i64);

impl Random {
    fn new(seed: i64) -> Self {
        Self((seed ^ MULTIPLIER) & MASK)
    }

    fn next(&mut self, bits: u32) -> i32 {
        self.0 = self.0.wrapping_mul(MULTIPLIER).wrapping_add(11) & MASK;
        (self.0 >> (48 - bits)) as i32
    }

    /// For a bound that is no power of two.
    fn next_int(&mut self, bound: i32) -> i32 {
        loop {
            let bits = self.next(31);
            let value = bits % bound;
            if (bits - value).wrapping_add(bound - 1) >= 0 {
                return value;
            }
        }
    }
}

fn offset(x: i32, z: i32) -> i64 {
    let (x, z, long) = (Wrapping(x), Wrapping(z), |int: Wrapping<i32>| i64::from(int.0));
    long(x * x * Wrapping(4987142))
        + long(x * Wrapping(5947611))
        + long(z * z) * 4392871
        + long(z * Wrapping(389711))
}

pub fn is_slime(seed: i64, x: i32, z: i32) -> bool {
    Random::new(seed.wrapping_add(offset(x, z)) ^ SALT).next_int(10) == 0
}

/// The seeds in which chunk `(x, z)` rejects its first draw, from the `first` of 2²⁰ on.
pub fn rejecting_seeds(x: i32, z: i32, first: u32) -> impl Iterator<Item = i64> {
    const INVERSE: i64 = 0xDFE05BCB1365;
    (first..first + (1 << 20)).map(move |which| {
        let state = MASK - i64::from(which % (1 << 20));
        let seed = (((state - 11).wrapping_mul(INVERSE) & MASK) ^ MULTIPLIER ^ SALT) - offset(x, z);
        assert!(Random::new((seed + offset(x, z)) ^ SALT).next(31) >= 2147483640);
        seed
    })
}

/// Whether the rows of `#`, `.` and `?` lie at `(x, z)`.
pub fn matches(rows: &[String], seed: i64, x: i32, z: i32) -> bool {
    rows.iter().enumerate().all(|(dz, row)| {
        row.bytes().enumerate().all(|(dx, cell)| {
            cell == b'?' || is_slime(seed, x + dx as i32, z + dz as i32) == (cell == b'#')
        })
    })
}

/// An area's chunks in the documented order.
pub fn chunks(area: Area) -> impl Iterator<Item = (i32, i32)> {
    let mut rows: Vec<i32> = area.z().collect();
    rows.sort_by_key(|&z| (z - area.z().start()) % PERIOD);
    rows.into_iter().flat_map(move |z| area.x().map(move |x| (x, z)))
}

pub fn pattern_hits(rows: &[String], first_seed: i64, seeds: u64, area: Area) -> Vec<Hit> {
    let score = rows.concat().matches('#').count() as u32;
    let candidates = chunks(area).flat_map(|(x, z)| {
        (0..seeds).map(move |d| Hit { seed: first_seed.wrapping_add_unsigned(d), x, z, score })
    });
    candidates.filter(|hit| matches(rows, hit.seed, hit.x, hit.z)).collect()
}
