//! The tables that depend on no query.

use lanegrid_kernels::search::TABLE_WORDS;
use lanegrid_kernels::search::cell::{self, CLASSES, REJECTED_PER_CLASS};
use std::sync::LazyLock;

/// The sums that give slime after a rejected draw, in ascending order.
pub(super) static REJECTED: LazyLock<Vec<u64>> = LazyLock::new(|| {
    let mut sums: Vec<u64> = (0..CLASSES).flat_map(rejected_slime).collect();
    sums.sort_unstable();
    sums
});

/// The classes whose first draw is even.
pub(super) static EVEN: LazyLock<Vec<u32>> = LazyLock::new(|| bitmap(|class| !cell::is_odd(class)));

/// The classes that have slime at all.
pub(super) static POSSIBLE: LazyLock<Vec<u32>> = LazyLock::new(|| {
    bitmap(|class| !cell::is_odd(class) || rejected_slime(class).next().is_some())
});

fn rejected_slime(class: u32) -> impl Iterator<Item = u64> {
    let sums = (0..REJECTED_PER_CLASS).map(move |which| cell::rejected_sum(class.into(), which));
    sums.filter(|&sum| cell::is_slime(sum))
}

fn bitmap(marks: impl Fn(u32) -> bool) -> Vec<u32> {
    let word = |word: u32| (0..32).map(|bit| u32::from(marks(32 * word + bit)) << bit).sum();
    let once: Vec<u32> = (0..CLASSES / 32).map(word).collect();
    once.into_iter().cycle().take(TABLE_WORDS as usize).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tables_have_their_known_sizes_and_sum() {
        let ones = |table: &[u32]| -> u32 {
            table[..CLASSES as usize / 32].iter().map(|word| word.count_ones()).sum()
        };
        let sum = REJECTED.iter().fold(0_u64, |total, &sum| total.wrapping_add(sum));
        assert_eq!((REJECTED.len(), sum), (104_848, 14_750_452_865_961_098_977));
        assert_eq!((ones(&EVEN), ones(&POSSIBLE)), (131_072, 163_018));
    }
}
