//! Whether one chunk is a slime chunk.
//!
//! The game seeds `java.util.Random` from the *sum* `seed + x_term(x) + z_term(z)`, and asks whether
//! `nextInt(10)` is 0. Only the sum's low 48 bits matter.

const MULTIPLIER: u64 = 0x5_DEEC_E66D;
const INCREMENT: u64 = 11;
const INVERSE_MULTIPLIER: u64 = 0xDFE0_5BCB_1365;
/// The game's own constant, and the one with which `Random` scrambles a seed.
const SCRAMBLE: u64 = 987_234_911 ^ MULTIPLIER;
/// `nextInt(10)` draws again from here on, to stay uniform.
const FIRST_REJECTED: u32 = 2_147_483_640;

const X_SQUARED: i32 = 4_987_142;
const X_LINEAR: i32 = 5_947_611;

/// The bits of a sum that matter.
pub const SUM_MASK: u64 = (1 << 48) - 1;

/// The bits of a state below its draw.
pub const LOW_BITS: u32 = 17;

/// A step of this many chunks along either axis keeps a sum's low bits, and flips the parity of
/// its first draw.
pub const PERIOD: u32 = 1 << LOW_BITS;

/// Sums fall into this many classes by their low 18 bits, which decide the first draw's parity.
pub const CLASSES: u32 = 2 * PERIOD;

/// An even first draw gives slime, and is not rejected, if its [`phase`] is below this.
pub const SLIME_ARC: u32 = FIRST_REJECTED / 10 * 4;

/// Twice the inverse of 5. It takes `10 n` to `4 n`, and other even draws above all of those.
const TO_PHASE: u32 = 0x9999_999A;

/// What [`phase`] gains for each unit of scrambled upper bits.
pub const PHASE_SLOPE: u32 = TO_PHASE.wrapping_mul(MULTIPLIER as u32);

#[inline(always)]
fn x_products(x: i32) -> (i32, i32) {
    (x.wrapping_mul(x).wrapping_mul(X_SQUARED), x.wrapping_mul(X_LINEAR))
}

/// A column's part of the sum. Each product wraps at 32 bits, as in Java.
#[inline(always)]
pub fn x_term(x: i32) -> u64 {
    let (square, line) = x_products(x);
    (i64::from(square) + i64::from(line)) as u64
}

/// The [`upper`] bits of [`x_term`], but for a carry that columns a [`PERIOD`] apart share.
#[inline(always)]
pub fn x_upper(x: i32) -> u32 {
    let (square, line) = x_products(x);
    ((square >> LOW_BITS) + (line >> LOW_BITS)) as u32
}

/// A row's part of the sum. Here the square wraps before it is scaled.
#[inline(always)]
pub fn z_term(z: i32) -> u64 {
    (i64::from(z.wrapping_mul(z)) * 4_392_871 + i64::from(z.wrapping_mul(389_711))) as u64
}

/// The one column whose [`x_term`] has these low 32 bits.
///
/// In `x = (term − a x²) / b`, with `a` even and `b` odd, each round gets two more bits right.
#[inline(always)]
pub fn column_of(term: u32) -> i32 {
    const INVERSE: i32 = inverse(X_LINEAR as u32) as i32;
    let (start, curve) = ((term as i32).wrapping_mul(INVERSE), X_SQUARED.wrapping_mul(INVERSE));
    (0..16).fold(start, |x, _| start.wrapping_sub(curve.wrapping_mul(x).wrapping_mul(x)))
}

/// The inverse of an odd number modulo 2³², by Newton's method.
pub const fn inverse(odd: u32) -> u32 {
    let mut inverse = odd;
    while odd.wrapping_mul(inverse) != 1 {
        inverse = inverse.wrapping_mul(2_u32.wrapping_sub(odd.wrapping_mul(inverse)));
    }
    inverse
}

/// The sum of a chunk.
#[inline(always)]
pub fn sum(seed: u64, x: i32, z: i32) -> u64 {
    seed.wrapping_add(x_term(x)).wrapping_add(z_term(z))
}

#[inline(always)]
fn step(state: u64) -> u64 {
    state.wrapping_mul(MULTIPLIER).wrapping_add(INCREMENT)
}

#[inline(always)]
fn draw(state: u64) -> u32 {
    (state >> LOW_BITS) as u32 & i32::MAX as u32
}

/// The game's test. No state is rejected twice in a row.
#[inline(always)]
pub fn is_slime(sum: u64) -> bool {
    let state = step(sum ^ SCRAMBLE);
    if draw(state) >= FIRST_REJECTED {
        core::hint::cold_path();
        return draw(step(state)).is_multiple_of(10);
    }
    draw(state).is_multiple_of(10)
}

/// Whether the first draw is odd, from a sum's low bits. Such a chunk has no slime unless that
/// draw is rejected.
#[inline(always)]
pub fn is_odd(sum: u32) -> bool {
    // Scaled so that the draw's lowest bit is the sign.
    const SCALE: u32 = 1 << (31 - LOW_BITS);
    let scaled = (sum ^ SCRAMBLE as u32).wrapping_mul((MULTIPLIER as u32).wrapping_mul(SCALE));
    (scaled.wrapping_add(INCREMENT as u32 * SCALE) as i32) < 0
}

/// A sum's class at the top of a word, where the classes of its terms add up by wrapping.
#[inline(always)]
pub const fn raised_class(sum: u32) -> u32 {
    sum << (31 - LOW_BITS)
}

/// A step from `state / 2^shift`, scaled so that the draw is the product's upper word.
#[inline(always)]
fn raw_draw(state: u64, shift: u32) -> u32 {
    let scale = 32 - LOW_BITS;
    (state.wrapping_mul(MULTIPLIER << (scale - shift)).wrapping_add(INCREMENT << scale) >> 32)
        as u32
}

/// The part of the first draw that comes from a [`raised_class`]. It has the draw's parity.
#[inline(always)]
pub fn class_draw(raised: u32) -> u32 {
    raw_draw((raised ^ raised_class(SCRAMBLE as u32)).into(), 31 - LOW_BITS)
}

/// The part of [`phase`] that comes from a part of the draw.
#[inline(always)]
pub fn phase_of(draw: u32) -> u32 {
    draw.wrapping_mul(TO_PHASE)
}

/// The part of [`phase`] that comes from a sum's low bits.
#[inline(always)]
pub fn phase_base(sum: u32) -> u32 {
    phase_of(class_draw(raised_class(sum % PERIOD)))
}

/// The rest of a sum, for [`phase`].
#[inline(always)]
pub const fn upper(sum: u64) -> u32 {
    (sum >> LOW_BITS) as u32
}

/// The first draw times twice the inverse of 5, in three 32-bit instructions.
#[inline(always)]
pub fn phase(base: u32, upper: u32) -> u32 {
    (upper ^ (SCRAMBLE >> LOW_BITS) as u32).wrapping_mul(PHASE_SLOPE).wrapping_add(base)
}

/// The longest run of [`upper`] bits that the scramble leaves alone. [`phase`] is linear in them.
pub const LINEAR_BITS: u32 = 0b1111 << 5;
const _: () = assert!(upper(SCRAMBLE) & LINEAR_BITS == 0);

/// A chunk's first draw, with a stray bit above it. Unlike [`is_slime`], it needs no branch.
#[derive(Clone, Copy)]
pub struct FirstDraw(u32);

impl FirstDraw {
    /// That of the chunk with this sum.
    #[inline(always)]
    pub fn new(sum: u64) -> Self {
        Self(raw_draw(sum ^ SCRAMBLE, 0))
    }

    /// Whether it gives slime, and is not rejected. An odd draw's phase is no multiple of 4.
    #[inline(always)]
    pub fn gives_slime(self) -> bool {
        phase_of(self.0).rotate_right(2) < SLIME_ARC / 4
    }

    /// Whether the game draws again.
    #[inline(always)]
    pub fn is_rejected(self) -> bool {
        self.0 << 1 >= FIRST_REJECTED << 1
    }
}

/// Sums in each class whose first draw is rejected.
pub const REJECTED_PER_CLASS: u32 = 4;

/// One of the rejected sums in the class of `sum`.
///
/// The rejected states are the top 2²⁰. A class fixes their low 18 bits, and `which` the other two.
#[inline(always)]
pub fn rejected_sum(sum: u64, which: u32) -> u64 {
    let low = step(sum ^ SCRAMBLE) % u64::from(CLASSES);
    let state = (u64::from(FIRST_REJECTED) << LOW_BITS) + u64::from(which * CLASSES) + low;
    ((state - INCREMENT).wrapping_mul(INVERSE_MULTIPLIER) ^ SCRAMBLE) & SUM_MASK
}
