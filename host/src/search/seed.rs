//! Seeds as players have them.

use super::QueryError;
use crate::Result;
use lanegrid_kernels::search::cell;

/// How many seeds differ in their slime chunks: only the low 48 bits matter.
pub const ALL_SEEDS: u64 = 1 << 48;

/// Whether chunk `(x, z)` of the world with this seed is a slime chunk, in Java Edition.
pub fn is_slime(seed: i64, x: i32, z: i32) -> bool {
    cell::is_slime(cell::sum(seed as u64, x, z))
}

/// The seed that the game makes of `text`: a signed 64-bit number is itself, and anything else is
/// hashed by Java's `String.hashCode`. Blanks at either end do not count.
///
/// ```
/// use lanegrid::search::parse_seed;
///
/// assert_eq!(parse_seed("-42")?, -42);
/// assert_eq!(parse_seed("hello")?, 99162322);
/// # Ok::<(), lanegrid::Error>(())
/// ```
///
/// # Errors
/// [`QueryError::BlankSeed`] or [`QueryError::ForeignDigits`].
pub fn parse_seed(text: &str) -> Result<i64> {
    let text = text.trim_matches(|c| c <= ' ');
    if text.is_empty() {
        return Err(QueryError::BlankSeed.into());
    }
    let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
    if !digits.is_ascii() && digits.chars().all(char::is_numeric) {
        return Err(QueryError::ForeignDigits(text.to_owned()).into());
    }
    let mix = |hash: i32, unit: u16| hash.wrapping_mul(31).wrapping_add(unit.into());
    Ok(text.parse().unwrap_or_else(|_| text.encode_utf16().fold(0, mix).into()))
}
