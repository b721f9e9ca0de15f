//! Stacks of segmented images. A pixel is black if all its colour channels are zero.

mod png;
mod tiff;

use anyhow::{Context, Result, bail, ensure};
use lanegrid::host_zeros;
use ndarray::Array3;
use rayon::prelude::*;
use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};

/// Images of one size, whose headers have been read.
pub struct Stack {
    pub label: String,
    files: Vec<ImageFile>,
}

struct ImageFile {
    path: PathBuf,
    format: Format,
    /// Pages, rows and columns.
    shape: [usize; 3],
    /// Whether a stored zero shows as white.
    is_inverted: bool,
}

#[derive(Clone, Copy)]
enum Format {
    Png,
    Tiff,
}

impl Format {
    /// By the file's first bytes.
    fn of(path: &Path) -> Result<Option<Self>> {
        ensure!(path.metadata()?.is_file(), "is not a regular file");
        let mut magic = Vec::new();
        File::open(path)?.take(4).read_to_end(&mut magic)?;
        Ok(match &magic[..] {
            b"\x89PNG" => Some(Self::Png),
            b"II*\0" | b"MM\0*" | b"II+\0" | b"MM\0+" => Some(Self::Tiff),
            [0xff, 0xd8, ..] => {
                bail!("is a JPEG, whose black is not exact; expected a PNG or TIFF")
            }
            _ => None,
        })
    }
}

impl ImageFile {
    fn open(path: &Path) -> Result<Option<Self>> {
        let open = || {
            let Some(format) = Format::of(path)? else { return Ok(None) };
            let (shape, is_inverted) = match format {
                Format::Png => (png::shape(path)?, false),
                Format::Tiff => tiff::inspect(path)?,
            };
            anyhow::Ok(Some(Self { path: path.into(), format, shape, is_inverted }))
        };
        open().with_context(|| path.display().to_string())
    }

    fn read(&self, first_page: usize, white: &mut [bool]) -> Result<()> {
        let read = match self.format {
            Format::Png => png::read(&self.path, white),
            Format::Tiff => tiff::read(&self.path, first_page, white),
        };
        read.with_context(|| self.path.display().to_string())
    }
}

impl Stack {
    /// The images of a file or a folder, or `None` for a file of another kind.
    pub fn open(path: &Path) -> Result<Option<Self>> {
        let label = path.display().to_string();
        if !path.is_dir() {
            return Ok(ImageFile::open(path)?.map(|file| Self { label, files: vec![file] }));
        }
        let open = |path: &PathBuf| {
            ImageFile::open(path)?
                .with_context(|| format!("{}: is not a PNG or TIFF", path.display()))
        };
        let files =
            slices(path).context(label.clone())?.iter().map(open).collect::<Result<Vec<_>>>()?;
        if let Some(odd) = files.iter().find(|file| file.shape[1..] != files[0].shape[1..]) {
            let describe = |file: &ImageFile| {
                format!("{} is {} × {}", file.path.display(), file.shape[2], file.shape[1])
            };
            bail!("{}, but {}", describe(odd), describe(&files[0]));
        }
        Ok(Some(Self { label, files }))
    }

    /// Whether any image shows a stored zero as white. Programs differ on what they mean by that.
    pub fn is_inverted(&self) -> bool {
        self.files.iter().any(|file| file.is_inverted)
    }

    /// Images, rows and columns.
    pub fn shape(&self) -> [usize; 3] {
        let [_, ny, nx] = self.files[0].shape;
        [self.files.iter().map(|file| file.shape[0]).sum(), ny, nx]
    }

    /// Some of the images, as `true` where they are not black.
    pub fn read(&self, images: Range<usize>) -> Result<Array3<bool>> {
        let [_, ny, nx] = self.shape();
        let mut white = host_zeros(&[images.len(), ny, nx]).context(self.label.clone())?;
        let (mut rest, mut first, mut reads) = (&mut white[..], 0, Vec::new());
        for file in &self.files {
            let pages = images.start.max(first)..images.end.min(first + file.shape[0]);
            if !pages.is_empty() {
                let part =
                    rest.split_off_mut(..pages.len() * ny * nx).expect("it has these images");
                reads.push((file, pages.start - first, part));
            }
            first += file.shape[0];
        }
        let results: Vec<_> =
            reads.into_par_iter().map(|(file, page, part)| file.read(page, part)).collect();
        results.into_iter().collect::<Result<()>>()?;
        Ok(Array3::from_shape_vec((images.len(), ny, nx), white)?)
    }
}

/// A folder's images, with the whole numbers in their names in order. Hidden files are not slices.
fn slices(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in folder.read_dir()? {
        let (name, path) = entry
            .map(|entry| (entry.file_name().to_string_lossy().to_lowercase(), entry.path()))?;
        if !name.starts_with('.')
            && [".png", ".tif", ".tiff"].iter().any(|extension| name.ends_with(extension))
        {
            paths.push((name, path));
        }
    }
    ensure!(!paths.is_empty(), "holds no .png, .tif or .tiff file");
    paths.sort_by(|(a, a_path), (b, b_path)| {
        alphanumeric_sort::compare_str(a, b).then(a_path.cmp(b_path))
    });
    let stem = |name: &str| name.rsplit_once('.').map(|(stem, _)| stem.to_owned());
    if let Some([(_, a), (_, b)]) =
        paths.array_windows().find(|[(a, _), (b, _)]| stem(a) == stem(b))
    {
        bail!("{} and {} are the same slice; keep one", a.display(), b.display());
    }
    Ok(paths.into_iter().map(|(_, path)| path).collect())
}

/// How the samples of a decoded image lie.
struct Samples {
    row_bytes: usize,
    width: usize,
    /// 1, 2, 4, or a multiple of 8.
    bits: usize,
    colours: usize,
    has_alpha: bool,
}

impl Samples {
    /// Marks the pixels that are not black. Opacity counts for nothing.
    fn classify(&self, bytes: &[u8], white: &mut [bool]) -> Result<()> {
        let Self { row_bytes, width, bits, colours, has_alpha } = *self;
        let pixel_bits = bits * (colours + usize::from(has_alpha));
        ensure!(bytes.len() >= white.len() / width * row_bytes, "is truncated or damaged");
        let mut opacities = [false; 2];
        for (row, white) in bytes.chunks(row_bytes).zip(white.chunks_mut(width)) {
            if pixel_bits == 8 && !has_alpha {
                // The usual case, in a loop that vectorises.
                white.iter_mut().zip(row).for_each(|(white, &grey)| *white = grey != 0);
                continue;
            }
            let is_set = |bit: usize, count: usize| match bits {
                ..8 => row[bit / 8] << (bit % 8) >> (8 - bits) != 0,
                _ => row[bit / 8..][..count * bits / 8].iter().any(|&byte| byte != 0),
            };
            for (x, white) in white.iter_mut().enumerate() {
                *white = is_set(x * pixel_bits, colours);
                opacities[usize::from(!has_alpha || is_set(x * pixel_bits + colours * bits, 1))] =
                    true;
            }
        }
        let is_drawn_in_alpha = opacities == [true; 2] && !white.contains(&true);
        ensure!(
            !is_drawn_in_alpha,
            "is all black, but partly transparent; give it a white background"
        );
        Ok(())
    }
}
