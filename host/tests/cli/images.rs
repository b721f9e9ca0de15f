//! Images give what the same cells give as an array.

use crate::files::{npy, png, png_claiming, png_with, speckled};
use crate::harness::{Folder, column};
use ndarray::{Array3, Axis, Ix2, Ix3};
use png::{BitDepth, ColorType};
use std::io::Cursor;
use tiff::TiffResult;
use tiff::encoder::{Compression, DirectoryEncoder, TiffEncoder, TiffKindStandard, colortype};
use tiff::tags::Tag;

/// The rows of an image whose pixels are `samples[0]` where `k` is zero, and else `samples[1]`.
fn pack(k: &ndarray::Array2<f64>, bits: usize, samples: [&[u16]; 2]) -> Vec<u8> {
    let row_bytes = |row: ndarray::ArrayView1<f64>| {
        let values = row.iter().flat_map(|&k| samples[usize::from(k > 0.0)]);
        let stream: Vec<_> = values
            .flat_map(|value| (0..bits).rev().map(move |bit| (value >> bit & 1) as u8))
            .collect();
        let byte = |bits: &[u8]| {
            bits.iter().zip((0..8).rev()).map(|(bit, place)| bit << place).sum::<u8>()
        };
        stream.chunks(8).map(byte).collect::<Vec<_>>()
    };
    k.outer_iter().flat_map(row_bytes).collect()
}

#[test]
fn every_colour_type_and_depth_gives_the_same_result() {
    let k = speckled(&[9, 11]).into_dimensionality::<Ix2>().unwrap();
    let folder = Folder::with("k.npy", &npy(&k));
    let expected = folder.json("keff k.npy", 0)["lanes"].clone();
    assert!(expected[0]["keff"].as_f64().unwrap() > 0.0);
    // The faintest colour is not black, and an opaque black is.
    let formats: [(_, &[usize], [&[u16]; 2]); 5] = [
        (ColorType::Grayscale, &[1, 2, 4, 8, 16], [&[0], &[1]]),
        (ColorType::Indexed, &[1, 2, 4, 8], [&[1], &[0]]),
        (ColorType::GrayscaleAlpha, &[8, 16], [&[0, 255], &[1, 255]]),
        (ColorType::Rgb, &[8, 16], [&[0, 0, 0], &[0, 0, 1]]),
        (ColorType::Rgba, &[8, 16], [&[0, 0, 0, 255], &[0, 1, 0, 0]]),
    ];
    for (colour, depths, samples) in formats {
        for &bits in depths {
            let bytes = png_with([9, 11], &pack(&k, bits, samples), |encoder| {
                encoder.set_color(colour);
                encoder.set_depth(BitDepth::from_u8(bits as u8).unwrap());
                if colour == ColorType::Indexed {
                    encoder.set_palette(vec![9, 0, 0, 0, 0, 0]);
                }
            });
            folder.write("Grès.PNG", &bytes);
            assert_eq!(
                folder.json("keff Grès.PNG", 0)["lanes"],
                expected,
                "{colour:?}, {bits} bits"
            );
        }
    }
}

pub fn tiff(k: &Array3<f64>, compression: Compression) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new(&mut bytes).unwrap().with_compression(compression);
    for (z, page) in k.outer_iter().enumerate() {
        let (width, height, levels) =
            (page.ncols() as u32, page.nrows() as u32, page.iter().map(|&k| k as u8));
        match z % 3 {
            0 => {
                encoder.write_image::<colortype::Gray8>(width, height, &levels.collect::<Vec<_>>())
            }
            1 => encoder.write_image::<colortype::Gray16>(
                width,
                height,
                &levels.map(|level| u16::from(level) << 8).collect::<Vec<_>>(),
            ),
            _ => encoder.write_image::<colortype::RGB8>(
                width,
                height,
                &levels.flat_map(|level| [0, level, 0]).collect::<Vec<_>>(),
            ),
        }
        .unwrap();
    }
    bytes.into_inner()
}

#[test]
fn a_folder_of_slices_and_a_tiff_are_a_volume_or_a_batch() {
    let k = speckled(&[100, 5, 6]).into_dimensionality::<Ix3>().unwrap();
    let folder = Folder::with("k.npy", &npy(&k));
    std::fs::create_dir(folder.path("scan")).unwrap();
    for (z, slice) in k.axis_iter(Axis(0)).enumerate() {
        folder.write(&format!("scan/slice {}.{}", z + 1, ["png", "PNG"][z % 2]), &png(slice));
    }
    folder.write("scan/._slice 1.png", b"a resource fork");
    folder.write("scan/notes.txt", b"40 kV");
    folder.write("plain.tif", &tiff(&k, Compression::Uncompressed));
    folder.write("packed.tif", &tiff(&k, Compression::Lzw));
    for options in ["--volume --axis z", ""] {
        let expected = column(&folder.json(&format!("keff k.npy {options}"), 0), "keff");
        assert!(expected.iter().any(|keff| keff.as_f64() > Some(0.0)));
        for input in ["scan", "plain.tif", "packed.tif"] {
            assert_eq!(
                column(&folder.json(&format!("keff {input} {options}"), 0), "keff"),
                expected,
                "{input}"
            );
        }
    }
    folder.write("scan/slice 101.png", &png(k.index_axis(Axis(2), 0)));
    folder.refuses("keff scan --volume", &["slice 101.png is 5 × 100", "is 6 × 5"]);
}

/// One page with a black and a white pixel, and whatever tags `edit` adds or replaces.
fn tagged(
    pixels: [f32; 2],
    edit: impl FnOnce(&mut DirectoryEncoder<&mut Cursor<Vec<u8>>, TiffKindStandard>) -> TiffResult<()>,
) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new(&mut bytes).unwrap();
    let mut page = encoder.new_image::<colortype::Gray32Float>(1, 2).unwrap();
    edit(page.encoder()).unwrap();
    page.write_data(&pixels).unwrap();
    bytes.into_inner()
}

#[test]
fn a_tiff_that_could_be_misread_is_refused() {
    let number = |tag, value: u16| tagged([0.0, 1.0], |page| page.write_tag(tag, value));
    let described =
        |text: &str| tagged([0.0, 1.0], |page| page.write_tag(Tag::ImageDescription, text));
    let cases = [
        (number(Tag::FillOrder, 2), "reverse order"),
        (number(Tag::Unknown(32997), 16), "several planes"),
        (number(Tag::ImageWidth, 60_000), "cannot hold"),
        (number(Tag::PhotometricInterpretation, 0), "--black 1 --white 0"),
        (number(Tag::PhotometricInterpretation, 3), "palette"),
        (described("ImageJ=1.54\nimages=9\n"), "more images"),
        (described(r#"{"shape": [9, 2, 1], "truncated": true}"#), "more images"),
        (described("ImageJ=1.54\nchannels=2\nslices=3\n"), "hyperstack"),
        (tagged([f32::NAN, 1.0], |_| Ok(())), "NaN"),
    ];
    for (bytes, cause) in cases {
        Folder::with("a.tif", &bytes).refuses("keff a.tif", &["a.tif", cause]);
    }
    let folder = Folder::with("a.tif", &tagged([-0.0, 1.0], |_| Ok(())));
    assert_eq!(column(&folder.json("keff a.tif", 0), "porosity"), [0.5]);
    folder.refuses("keff a.tif --png ./a.tif", &["named twice"]);
    folder.write("a.png", &png(ndarray::Array2::ones((2, 1)).view()));
    folder.refuses("keff .", &["the same slice"]);
}

#[test]
fn bad_images_are_refused() {
    let k = speckled(&[3, 40, 50]).into_dimensionality::<Ix3>().unwrap();
    let (good, pages) = (png(k.index_axis(Axis(0), 0)), tiff(&k, Compression::Uncompressed));
    let cases = [
        (good[..good.len() / 2].to_vec(), "truncated"),
        (good[..20].to_vec(), "truncated"),
        (png_claiming(good, 25_000), "cannot hold 25000 × 25000"),
        (pages[..pages.len() * 2 / 3].to_vec(), "TIFF"),
        (b"\xff\xd8\xff\xe0".to_vec(), "JPEG"),
        (
            png_with([1, 2], &[0, 0, 0, 255], |encoder| {
                encoder.set_color(ColorType::GrayscaleAlpha)
            }),
            "transparent",
        ),
    ];
    for (bytes, cause) in cases {
        Folder::with("image", &bytes).refuses("keff image", &["image", cause]);
    }
}
