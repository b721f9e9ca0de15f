//! Draws the chunks around a hit: a pixel for each block, with north up.

use super::query::Shape;
use crate::picture;
use anyhow::Result;
use lanegrid::search::{Hit, Mask, is_slime};
use ndarray::Array2;
use std::io::Write;

const CHUNK_PIXELS: usize = 16;
/// Chunks around the pattern or the mask.
const MARGIN: i32 = 6;

const GRID: [u8; 3] = [14, 16, 22];
/// Outside the shape and inside it: without slime, and with.
const COLOURS: [[[u8; 3]; 2]; 2] =
    [[[34, 38, 50], [52, 104, 62]], [[84, 92, 116], [110, 226, 104]]];
/// The middle of the hit's own chunk.
const MARK: [u8; 3] = [240, 84, 64];

pub fn write_png(out: impl Write, shape: &Shape, hit: Hit) -> Result<()> {
    let (first, width, height) = match shape {
        Shape::Pattern(pattern) => (0, pattern.width() as i32, pattern.height() as i32),
        Shape::Cluster(..) => (-Mask::REACH, 2 * Mask::REACH + 1, 2 * Mask::REACH + 1),
    };
    let covers = |dx, dz| match shape {
        Shape::Pattern(_) => (0..width).contains(&dx) && (0..height).contains(&dz),
        Shape::Cluster(mask, _) => mask.covers(dx, dz),
    };
    let size = [height, width].map(|chunks| (chunks + 2 * MARGIN) as usize * CHUNK_PIXELS + 1);
    let pixels = Array2::from_shape_fn(size, |(down, across)| {
        let [dx, dz] = [across, down].map(|pixel| (pixel / CHUNK_PIXELS) as i32 + first - MARGIN);
        let within = [across % CHUNK_PIXELS, down % CHUNK_PIXELS];
        match (hit.x.checked_add(dx), hit.z.checked_add(dz)) {
            _ if (dx, dz) == (0, 0) && within.iter().all(|pixel| (6..=10).contains(pixel)) => MARK,
            (Some(x), Some(z)) if !within.contains(&0) => {
                COLOURS[usize::from(covers(dx, dz))][usize::from(is_slime(hit.seed, x, z))]
            }
            _ => GRID,
        }
    });
    Ok(picture::encode(out, pixels)?)
}
