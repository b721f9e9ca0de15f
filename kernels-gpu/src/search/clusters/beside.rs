//! The slime in a box that lies beside a mask, and so comes off the mask's bound.
//!
//! Each mask leaves out three of the box's first three and last three columns, and likewise of its
//! rows. Only their middle twelve chunks count, since the bound has none of the box's corners.

use super::MASK_SIDE;
use super::stamp::BOX_SIDE;
use crate::search::cell::FirstDraw;
use crate::simt::array;

/// That slime for each of the four masks along one axis. A chunk's sum is `across(i) + along(j)`,
/// where `i` is its place on that axis of the box.
#[inline(always)]
pub(super) fn slime_beside(across: impl Fn(u32) -> u64, along: impl Fn(u32) -> u64) -> [u32; 4] {
    let terms: [u64; 6] = array(|k| across((k / 3 * MASK_SIDE + k % 3) as u32));
    let mut slime = [0; 6];
    for place in 4..BOX_SIDE as u32 - 4 {
        let sum = along(place);
        for k in 0..6 {
            slime[k] += u32::from(FirstDraw::new(sum.wrapping_add(terms[k])).gives_slime());
        }
    }
    array(|shift| (0..3).map(|k| slime[if k < shift { k } else { k + 3 }]).sum())
}
