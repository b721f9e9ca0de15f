//! The slime-chunk search, against a plain model of the game and against published results.

mod clusters;
mod data;
mod java;
mod patterns;
mod queries;
mod units;

use lanegrid::search::Algorithm;

const ALGORITHMS: [Algorithm; 4] =
    [Algorithm::Direct, Algorithm::Tiles, Algorithm::Sieve, Algorithm::Classes];

/// The step along an axis after which the fast algorithms reuse their work.
const PERIOD: i32 = 1 << 17;
