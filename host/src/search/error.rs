//! What can be wrong with a query.

use super::{Keep, Pattern};

/// Why a search cannot be made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum QueryError {
    /// A square's side is not 1 to 8.
    #[error("the square's size is {0}, expected 1 to 8")]
    Side(u32),
    /// There are no seeds, or more than there are different ones.
    #[error("the number of seeds is {0}, expected 1 to 2^48 = 281474976710656")]
    SeedCount(u64),
    /// A seed is empty or blank.
    #[error("the seed is blank; the game would pick one at random")]
    BlankSeed,
    /// A seed is a number in other digits than 0 to 9.
    #[error("the seed {0:?} has numerals that the game may read as a number; write it with 0 to 9")]
    ForeignDigits(String),
    /// An area's width or height is 0.
    #[error("the area is empty: its width and height must be at least 1")]
    EmptyArea,
    /// A chunk that the search would look at has no 32-bit coordinate.
    #[error("the search reaches {axis} = {reached}, outside the 32-bit chunk coordinates")]
    Coordinate {
        /// `x` or `z`.
        axis: char,
        /// The coordinate.
        reached: i128,
    },
    /// A pattern has a character that stands for nothing.
    #[error("line {line}, column {column} of the pattern is {found:?}, expected '#', '.' or '?'")]
    PatternCharacter {
        /// The line, from 1.
        line: usize,
        /// The character's place in it, from 1.
        column: usize,
        /// The character.
        found: char,
    },
    /// A pattern's rows differ in length.
    #[error("line {line} of the pattern has {found} cells, but its first row has {expected}")]
    RaggedPattern {
        /// The line, from 1.
        line: usize,
        /// Its cells.
        found: usize,
        /// Those of the first row.
        expected: usize,
    },
    /// A pattern has too many rows or columns.
    #[error("the pattern is larger than {0} × {0} cells", Pattern::MOST_SIDE)]
    LargePattern,
    /// A pattern asks for nothing.
    #[error("the pattern has no '#' or '.', so it would match everywhere")]
    EmptyPattern,
    /// No centre could have this score.
    #[error("the threshold is {found}, but the mask has only {chunks} chunks")]
    Threshold {
        /// The threshold.
        found: u32,
        /// The mask's size.
        chunks: u32,
    },
    /// The number of best centres is out of range.
    #[error("the number of best centres is {0}, expected 1 to {most}", most = Keep::MOST_BEST)]
    BestCount(usize),
    /// A unit or a position lies past the end of its search.
    #[error("{what} {found} is past the end of the search, at {end}")]
    PastTheEnd {
        /// `unit` or `position`.
        what: &'static str,
        /// Its number.
        found: u128,
        /// The largest that would do.
        end: u128,
    },
}
