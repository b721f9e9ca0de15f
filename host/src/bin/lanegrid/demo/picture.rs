//! Draws the potentials of a batch side by side, with contour lines.

use anyhow::Result;
use ndarray::{Array2, ArrayView2, ArrayView3, Axis, s};
use std::io::Write;

const TILES_ACROSS: usize = 3;
/// Pixels round each tile.
const MARGIN: usize = 12;
/// Contour lines between the potentials 0 and 1.
const CONTOURS: f64 = 24.0;

type Colour = [u8; 3];
const BACKGROUND: Colour = [14, 16, 22];
const SOLID: Colour = [34, 38, 50];
const SEALED: Colour = [112, 118, 132];

/// One pixel for each cell, with row 0 at the top.
pub fn write_png(out: impl Write, k: ArrayView3<f64>, potential: ArrayView3<f64>) -> Result<()> {
    let (lanes, ny, nx) = k.dim();
    let corner = |down, across| (MARGIN + down * (ny + MARGIN), MARGIN + across * (nx + MARGIN));
    let (height, width) = corner(lanes.div_ceil(TILES_ACROSS), TILES_ACROSS);
    let mut pixels = Array2::from_elem((height, width), BACKGROUND);
    for lane in 0..lanes {
        let (top, left) = corner(lane / TILES_ACROSS, lane % TILES_ACROSS);
        let (k, potential) = (k.index_axis(Axis(0), lane), potential.index_axis(Axis(0), lane));
        for (cell, pixel) in pixels.slice_mut(s![top..top + ny, left..left + nx]).indexed_iter_mut()
        {
            *pixel = colour(k, potential, cell);
        }
    }

    let mut encoder = png::Encoder::new(out, width.try_into()?, height.try_into()?);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels.into_raw_vec_and_offset().0.as_flattened())?;
    Ok(writer.finish()?)
}

fn colour(k: ArrayView2<f64>, potential: ArrayView2<f64>, (y, x): (usize, usize)) -> Colour {
    if k[[y, x]] == 0.0 {
        return SOLID;
    }
    let value = potential[[y, x]];
    // Exactly zero where the inlet does not reach.
    if value == 0.0 {
        return SEALED;
    }
    let open_or_own = |cell| if k.get(cell) > Some(&0.0) { potential[cell] } else { value };
    let slope_x = open_or_own([y, x + 1]) - open_or_own([y, x.wrapping_sub(1)]);
    let slope_y = open_or_own([y + 1, x]) - open_or_own([y.wrapping_sub(1), x]);
    let contours_per_pixel = 0.5 * slope_x.hypot(slope_y) * CONTOURS;
    let pixels_to_contour = ((value * CONTOURS).fract() - 0.5).abs() / contours_per_pixel;
    let brightness = 1.0 - 0.45 * (1.0 - pixels_to_contour).max(0.0);
    let fill = colorous::SPECTRAL.eval_continuous(1.0 - value).into_array();
    fill.map(|channel| (f64::from(channel) * brightness) as u8)
}
