//! TIFF files of one or more pages, in grey or RGB.

use super::Samples;
use anyhow::{Context, Result, bail, ensure};
use std::fs::File;
use std::io::BufReader;
use std::path::Path;
use tiff::ColorType;
use tiff::decoder::{Decoder, DecodingResult};
use tiff::tags::Tag;

const DAMAGED: &str = "the TIFF is truncated, damaged or of an unsupported kind";

type Pages = Decoder<BufReader<File>>;

fn open(path: &Path) -> Result<Pages> {
    let decoder = Decoder::new(BufReader::new(File::open(path)?));
    decoder.context("the TIFF is damaged or of an unsupported kind, such as one with a palette; expected grey or RGB")
}

pub fn shape(path: &Path) -> Result<[usize; 3]> {
    let mut pages = open(path)?;
    let (mut count, (width, height)) = (1, pages.dimensions()?);
    let description = pages.get_tag_ascii_string(Tag::ImageDescription).unwrap_or_default();
    while pages.more_images() {
        pages.next_image().context(DAMAGED)?;
        let (other_width, other_height) = pages.dimensions()?;
        count += 1;
        ensure!(
            (other_width, other_height) == (width, height),
            "page {count} is {other_width} × {other_height}, but page 1 is {width} × {height}"
        );
    }
    // ImageJ lists only the first page of a stack above 4 GB.
    let stated = description.lines().find_map(|line| line.strip_prefix("images=")?.parse().ok());
    if let Some(stated) = stated.filter(|&stated: &usize| stated > count) {
        bail!("describes {stated} images but lists {count}; save it as a sequence of images");
    }
    Ok([count, height as usize, width as usize])
}

pub fn read(path: &Path, first_page: usize, white: &mut [bool]) -> Result<()> {
    let (mut pages, mut decoded) = (open(path)?, DecodingResult::U8(Vec::new()));
    let (width, height) = pages.dimensions()?;
    for (page, white) in (first_page..).zip(white.chunks_mut(width as usize * height as usize)) {
        pages.seek_to_image(page).context(DAMAGED)?;
        let (bits, colours, has_alpha) = match pages.colortype().context(DAMAGED)? {
            ColorType::Gray(bits @ (1 | 2 | 4 | 8 | 16 | 32 | 64)) => (bits, 1, false),
            ColorType::GrayA(bits @ (8 | 16))
            | ColorType::Multiband { bit_depth: bits @ (8 | 16), num_samples: 2 } => {
                (bits, 1, true)
            }
            ColorType::RGB(bits @ (8 | 16 | 32)) => (bits, 3, false),
            ColorType::RGBA(bits @ (8 | 16 | 32)) => (bits, 3, true),
            other => bail!("has pixels of type {other:?}; expected grey or RGB"),
        };
        let layout = pages.read_image_to_buffer(&mut decoded).context(DAMAGED)?;
        ensure!(
            layout.planes == 1,
            "keeps its colours in separate planes; expected one page for each slice"
        );
        let (width, bits) = (width as usize, usize::from(bits));
        let row_bytes = (width * bits * (colours + usize::from(has_alpha))).div_ceil(8);
        Samples { row_bytes, width, bits, colours, has_alpha }
            .classify(decoded.as_buffer(0).as_bytes(), white)?;
    }
    Ok(())
}
