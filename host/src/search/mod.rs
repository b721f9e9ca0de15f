//! An exact search for Minecraft's slime chunks: squares and patterns over any seeds, and clusters
//! in one world.
//!
//! ```
//! use lanegrid::Device;
//! use lanegrid::search::{Area, Pattern, Search};
//!
//! // Which of the first million seeds have 2 × 2 slime chunks from chunk (0, 0) on?
//! let search = Search::pattern(Pattern::square(2)?, 0, 1_000_000, Area::new(0, 0, 1, 1)?)?;
//! for hit in search.hits(&Device::auto())? {
//!     println!("{}", hit.seed);
//! }
//! # Ok::<(), lanegrid::Error>(())
//! ```
//!
//! # Order
//!
//! Hits come by `z`, then `x`, then seed from the first on. Two rules keep together what shares
//! work in a very large area:
//!
//! - Rows come by `(z − z0) mod 131072` before `z`, which shows only in an area higher than that.
//! - The seed comes before all else if the area has at least 2³⁶ chunks, and at least 2¹⁸ times as
//!   many as there are seeds.
//!
//! The order depends neither on the device nor on the algorithm. [`Keep::Best`] has its own.
//!
//! # Long searches
//!
//! A [`Search`] is cut into numbered [units](Search::units), which a [`Searcher`] runs in any order,
//! or streams from first to last in bounded memory.

mod area;
mod bitmap;
mod clusters;
mod error;
mod launch;
mod order;
mod pattern;
mod plan;
mod query;
mod records;
mod searcher;
mod seed;
mod stream;
mod survey;
mod tables;

pub use area::Area;
pub use clusters::{Keep, Mask};
pub use error::QueryError;
pub use pattern::Pattern;
// For tests and benchmarks, and no part of the API.
#[doc(hidden)]
pub use plan::Algorithm;
pub use query::{Hit, Search};
pub use searcher::Searcher;
pub use seed::{ALL_SEEDS, is_slime, parse_seed};
pub use stream::{Batch, Stream};
