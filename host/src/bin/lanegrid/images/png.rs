//! PNG files, of every colour type and depth.

use super::Samples;
use crate::numpy::MAX_DEFLATE_RATIO;
use anyhow::{Context, Result, ensure};
use png::{ColorType, Decoder, Limits, Reader, Transformations};
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

const DAMAGED: &str = "the PNG is truncated or damaged";

fn open(path: &Path) -> Result<Reader<BufReader<File>>> {
    let mut decoder =
        Decoder::new_with_limits(BufReader::new(File::open(path)?), Limits::default());
    decoder.set_transformations(Transformations::EXPAND);
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    decoder.read_info().context(DAMAGED)
}

pub fn shape(path: &Path) -> Result<[usize; 3]> {
    let reader = open(path)?;
    let (info, held) = (reader.info(), path.metadata()?.len());
    let (width, height) = info.size();
    let promised = info.raw_row_length() as u128 * u128::from(height);
    ensure!(
        promised <= u128::from(held * MAX_DEFLATE_RATIO),
        "{DAMAGED}: {held} bytes cannot hold {width} × {height} pixels"
    );
    ensure!(!info.is_animated(), "is an animation; expected one image");
    Ok([1, height as usize, width as usize])
}

pub fn read(path: &Path, white: &mut [bool]) -> Result<()> {
    let mut reader = open(path)?;
    let mut bytes = vec![0; reader.output_buffer_size().context(DAMAGED)?];
    let frame = reader.next_frame(&mut bytes).context(DAMAGED)?;
    reader.finish().context(DAMAGED)?;
    let has_alpha = matches!(frame.color_type, ColorType::GrayscaleAlpha | ColorType::Rgba);
    let samples = Samples {
        row_bytes: frame.line_size,
        width: frame.width as usize,
        bits: frame.bit_depth as usize,
        colours: frame.color_type.samples() - usize::from(has_alpha),
        has_alpha,
    };
    samples.classify(&bytes, white)
}
