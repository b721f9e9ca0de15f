//! TIFF files of one or more pages, in grey or RGB.

use super::Samples;
use anyhow::{Result, anyhow, bail, ensure};
use std::fs::File;
use std::io::BufReader;
use std::path::Path;
use tiff::decoder::{Decoder, DecodingResult};
use tiff::tags::Tag;
use tiff::{ColorType, TiffError};

const DAMAGED: &str = "the TIFF is truncated, damaged or of an unsupported kind";
const AS_PAGES: &str = "save it with a page for each slice";

type Pages = Decoder<BufReader<File>>;

/// Says how many planes each page of a volumetric TIFF has.
const IMAGE_DEPTH: Tag = Tag::Unknown(32997);
/// LZW expands by at most about so much; only fax coding of a blank page gets further.
const MAX_RATIO: u128 = 4096;

/// The crate's errors repeat their own causes.
fn damaged(error: TiffError) -> anyhow::Error {
    anyhow!("{DAMAGED}: {error}")
}

fn open(path: &Path) -> Result<Pages> {
    Decoder::new(BufReader::new(File::open(path)?)).map_err(damaged)
}

/// Pages, rows and columns, and whether a stored zero shows as white.
pub fn inspect(path: &Path) -> Result<([usize; 3], bool)> {
    let (mut pages, held) = (open(path)?, u128::from(path.metadata()?.len()));
    let ((width, height), mut count, mut least_bytes, mut is_inverted) =
        (pages.dimensions()?, 0, 0, false);
    let description = pages.get_tag_ascii_string(Tag::ImageDescription).unwrap_or_default();
    loop {
        let (other_width, other_height) = pages.dimensions()?;
        count += 1;
        ensure!(
            (other_width, other_height) == (width, height),
            "page {count} is {other_width} × {other_height}, but page 1 is {width} × {height}"
        );
        let bytes = u128::from(width) * u128::from(height) * u128::from(format(&mut pages)?.0) / 8;
        let mut number = |tag| {
            pages.find_tag_unsigned::<u32>(tag).map(|value| value.unwrap_or(1)).map_err(damaged)
        };
        ensure!(number(Tag::FillOrder)? == 1, "has its bits in reverse order; save it again");
        ensure!(number(IMAGE_DEPTH)? == 1, "has several planes to a page; {AS_PAGES}");
        is_inverted |= number(Tag::PhotometricInterpretation)? == 0;
        let ratio = if number(Tag::Compression)? == 1 { 1 } else { MAX_RATIO };
        least_bytes += bytes / ratio;
        ensure!(
            least_bytes <= held,
            "{DAMAGED}: {held} bytes cannot hold {count} pages of {width} × {height}"
        );
        if !pages.more_images() {
            break;
        }
        pages.next_image().map_err(damaged)?;
    }
    refuse_other_layouts(&description, count)?;
    Ok(([count, height as usize, width as usize], is_inverted))
}

/// ImageJ and tifffile describe stacks that the pages alone would misrepresent.
fn refuse_other_layouts(description: &str, pages: usize) -> Result<()> {
    let stated = |key| {
        let value = description.lines().find_map(|line| line.strip_prefix(key)?.parse().ok());
        value.unwrap_or(1_usize)
    };
    let is_cut = stated("images=") > pages || description.contains(r#""truncated": true"#);
    ensure!(!is_cut, "holds more images than the {pages} that it lists; {AS_PAGES}");
    let axes = ["channels=", "slices=", "frames="].into_iter().filter(|key| stated(key) > 1);
    ensure!(axes.count() < 2, "is a hyperstack; save one channel at one time");
    Ok(())
}

/// A page's bits in a sample, its colour channels, and whether opacity follows them.
fn format(pages: &mut Pages) -> Result<(u8, usize, bool)> {
    Ok(match pages.colortype().ok() {
        Some(ColorType::Gray(bits @ (1 | 2 | 4 | 8 | 16 | 32 | 64))) => (bits, 1, false),
        Some(
            ColorType::GrayA(bits @ (8 | 16))
            | ColorType::Multiband { bit_depth: bits @ (8 | 16), num_samples: 2 },
        ) => (bits, 1, true),
        Some(ColorType::RGB(bits @ (8 | 16 | 32))) => (bits, 3, false),
        Some(ColorType::RGBA(bits @ (8 | 16 | 32))) => (bits, 3, true),
        _ => bail!("has a palette or unusual pixels; expected a grey or RGB TIFF"),
    })
}

/// Makes every zero of floating-point samples all zero bits.
fn clear_signs(samples: &mut DecodingResult) -> Result<()> {
    macro_rules! clear {
        ($($kind:ident),+) => {
            match samples {
                $(DecodingResult::$kind(values) => for value in values {
                    ensure!(!value.is_nan(), "holds a NaN; expected a segmented image");
                    if f64::from(*value) == 0.0 {
                        *value = Default::default();
                    }
                })+
                _ => {}
            }
        };
    }
    clear!(F16, F32, F64);
    Ok(())
}

pub fn read(path: &Path, first_page: usize, white: &mut [bool]) -> Result<()> {
    let (mut pages, mut decoded) = (open(path)?, DecodingResult::U8(Vec::new()));
    let (width, height) = pages.dimensions()?;
    for (page, white) in (first_page..).zip(white.chunks_mut(width as usize * height as usize)) {
        pages.seek_to_image(page).map_err(damaged)?;
        let (bits, colours, has_alpha) = format(&mut pages)?;
        let layout = pages.read_image_to_buffer(&mut decoded).map_err(damaged)?;
        ensure!(
            layout.planes == 1,
            "keeps its colours in separate planes; expected one page for each slice"
        );
        clear_signs(&mut decoded)?;
        let (width, bits) = (width as usize, usize::from(bits));
        let row_bytes = (width * bits * (colours + usize::from(has_alpha))).div_ceil(8);
        Samples { row_bytes, width, bits, colours, has_alpha }
            .classify(decoded.as_buffer(0).as_bytes(), white)?;
    }
    Ok(())
}
