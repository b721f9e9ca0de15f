//! Draws fields side by side, with row 0 at the top. The examples use this file too.

use lanegrid::ndarray::{Array2, ArrayView2, ArrayViewD, Axis, s};
use rayon::prelude::*;
use std::io::Write;

/// Marks a cell of a field as solid.
pub const SOLID: f64 = f64::NAN;

/// The shortest and longest side of a panel. A small field grows by a whole factor to about half
/// the latter.
const SIDES: [usize; 2] = [16, 768];
/// Pixels round each panel.
const MARGIN: usize = 12;
const CONTOURS: f64 = 24.0;

type Colour = [u8; 3];
const BACKGROUND: Colour = [14, 16, 22];
const SOLID_COLOUR: Colour = [34, 38, 50];

/// The picture of one field.
pub struct Panel(pub Array2<Colour>);

impl Panel {
    /// From blue at the least value to red at the greatest, with contour lines.
    pub fn potential(field: ArrayView2<f64>) -> Self {
        let [low, high] = range(field);
        let share_of = |value: f64| (value - low) / (high - low).max(f64::MIN_POSITIVE);
        Self::paint(field, |cell, offset, cells_per_pixel| {
            let own = field[cell];
            let [down, across] = [0, 1].map(|axis| {
                let beside = |step| {
                    let mut other = cell;
                    other[axis] = other[axis].wrapping_add_signed(step);
                    field.get(other).copied().filter(|value| value.is_finite()).unwrap_or(own)
                };
                0.5 * (share_of(beside(1)) - share_of(beside(-1)))
            });
            let share = share_of(own) + down * offset[0] + across * offset[1];
            let contours_per_pixel = down.hypot(across) * cells_per_pixel * CONTOURS;
            let pixels_to_contour = ((share * CONTOURS).fract() - 0.5).abs() / contours_per_pixel;
            let brightness = 1.0 - 0.45 * (1.0 - pixels_to_contour).max(0.0);
            let fill = colorous::SPECTRAL.eval_continuous(1.0 - share).into_array();
            fill.map(|channel| (f64::from(channel) * brightness) as u8)
        })
    }

    /// From black at zero to yellow at the greatest value, by the square root.
    pub fn magnitude(field: ArrayView2<f64>) -> Self {
        let high = range(field)[1].max(f64::MIN_POSITIVE);
        Self::paint(field, |cell, _, _| {
            colorous::INFERNO.eval_continuous((field[cell] / high).sqrt()).into_array()
        })
    }

    /// Asks `colour(cell, offset from its centre, cells per pixel)` for each pixel that is not solid.
    fn paint(
        field: ArrayView2<f64>,
        colour: impl Fn([usize; 2], [f64; 2], f64) -> Colour + Sync,
    ) -> Self {
        let (cells, [shortest, longest]) = ([field.nrows(), field.ncols()], SIDES);
        let most = cells[0].max(cells[1]);
        let zoom = if most > longest {
            longest as f64 / most as f64
        } else {
            (longest / 2 / most).max(1) as f64
        };
        let size = cells.map(|cells| ((cells as f64 * zoom) as usize).max(shortest));
        let pixels = (0..size[0] * size[1]).into_par_iter().map(|pixel| {
            let (y, x) = (pixel / size[1], pixel % size[1]);
            let at = [0, 1]
                .map(|axis| ([y, x][axis] as f64 + 0.5) * cells[axis] as f64 / size[axis] as f64);
            let cell = at.map(|at| at as usize);
            match field[cell].is_finite() {
                true => colour(cell, at.map(|at| at.fract() - 0.5), zoom.recip()),
                false => SOLID_COLOUR,
            }
        });
        Self(Array2::from_shape_vec(size, pixels.collect()).expect("each pixel has its colour"))
    }
}

/// The least and the greatest finite value.
fn range(field: ArrayView2<f64>) -> [f64; 2] {
    field.fold([f64::MAX, f64::MIN], |[low, high], &value| match value.is_finite() {
        true => [low.min(value), high.max(value)],
        false => [low, high],
    })
}

/// A plane itself, or a volume's three middle sections: across z, y and x.
pub fn sections<T>(lane: ArrayViewD<'_, T>) -> Vec<ArrayView2<'_, T>> {
    let cut = |axis| lane.clone().index_axis_move(Axis(axis), lane.shape()[axis] / 2);
    let sections = if lane.ndim() == 2 { vec![lane.clone()] } else { (0..3).map(cut).collect() };
    sections.into_iter().filter_map(|section| section.into_dimensionality().ok()).collect()
}

/// Writes the panels in rows of `across`.
pub fn write_png(
    out: impl Write,
    panels: &[Panel],
    across: usize,
) -> Result<(), png::EncodingError> {
    let largest = |axis| panels.iter().map(|panel| panel.0.shape()[axis]).max().unwrap_or(0);
    let (tall, wide) = (largest(0) + MARGIN, largest(1) + MARGIN);
    let (height, width) =
        (MARGIN + panels.len().div_ceil(across) * tall, MARGIN + across.min(panels.len()) * wide);
    let mut pixels = Array2::from_elem((height, width), BACKGROUND);
    for (index, Panel(panel)) in panels.iter().enumerate() {
        let (top, left) = (MARGIN + index / across * tall, MARGIN + index % across * wide);
        pixels.slice_mut(s![top..top + panel.nrows(), left..left + panel.ncols()]).assign(panel);
    }
    encode(out, pixels)
}

/// Writes rows of pixels as a PNG.
pub fn encode(out: impl Write, pixels: Array2<Colour>) -> Result<(), png::EncodingError> {
    let (height, width) = pixels.dim();
    let mut encoder = png::Encoder::new(out, width as u32, height as u32);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Fast);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(Vec::from_iter(pixels).as_flattened())?;
    writer.finish()
}
