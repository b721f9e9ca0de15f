//! Reading NumPy's `.npy` files and `.npz` archives. They are told apart by content, not by name.

mod dtype;
mod plain;
mod share;

pub use dtype::{Dtype, Target};
pub use share::{read_shares, write_shares};

use anyhow::{Context, Result, anyhow, bail, ensure};
use lanegrid::{Float, host_zeros};
use ndarray::{ArrayD, ShapeBuilder};
use ndarray_npy::npy::header::{Header, ReadHeaderError};
use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use zip::{CompressionMethod, ZipArchive};

/// NumPy's own limit on a header.
const MAX_HEADER_BYTES: u64 = 10_000;
/// No deflate stream expands by more.
pub const MAX_DEFLATE_RATIO: u64 = 1032;
/// Small enough to be converted while still in cache, and a multiple of every element size.
const CHUNK_BYTES: usize = 1 << 18;

/// An array for a result, or an error where `ndarray` would abort.
pub fn zeros<T: Float>(shape: &[usize], fortran: bool) -> Result<ArrayD<T>> {
    Ok(ArrayD::from_shape_vec(shape.set_f(fortran), host_zeros(shape)?)?)
}

/// An `.npz` archive.
pub struct Archive {
    path: PathBuf,
    members: Vec<String>,
}

impl Archive {
    pub fn open(path: &Path) -> Result<Self> {
        let open = || {
            ensure!(is_archive(path)?, "holds a single array; expected an .npz archive");
            let zip = open_zip(path)?;
            let members = zip.file_names().map(|name| Ok(name?.into())).collect::<Result<_>>()?;
            Ok(Self { path: path.into(), members })
        };
        open().with_context(|| path.display().to_string())
    }

    /// The names of the arrays, as `numpy.load` gives them.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.members.iter().map(|member| member.strip_suffix(".npy").unwrap_or(member))
    }

    pub fn contains(&self, name: &str) -> bool {
        self.names().any(|held| held == name)
    }

    pub fn array(&self, name: &str) -> Result<StoredArray> {
        let Some(index) = self.names().position(|held| held == name) else {
            bail!("{}: has no array `{name}`; it holds {}", self.path.display(), self.listing());
        };
        let label = format!("{}: {}", self.path.display(), name.escape_debug());
        StoredArray::inspect(Source { path: self.path.clone(), member: Some(index), label })
    }

    fn listing(&self) -> String {
        format!("{:?}", self.names().take(20).collect::<Vec<_>>())
    }
}

/// An array whose header has been read, and checked against the size of its file.
pub struct StoredArray {
    source: Source,
    pub dtype: Dtype,
    pub shape: Vec<usize>,
    fortran_order: bool,
    header_bytes: u64,
}

impl StoredArray {
    /// An `.npy` file, or an archive of one array.
    pub fn open(path: &Path) -> Result<Self> {
        let label = path.display().to_string();
        if !is_archive(path).context(label.clone())? {
            return Self::inspect(Source { path: path.into(), member: None, label });
        }
        let archive = Archive::open(path)?;
        match archive.names().collect::<Vec<_>>()[..] {
            [name] => archive.array(name),
            _ => bail!("{label}: expected one array, but it holds {}", archive.listing()),
        }
    }

    fn inspect(source: Source) -> Result<Self> {
        source.clone().read(|reader, file_bytes| {
            let mut reader = reader.take(MAX_HEADER_BYTES);
            let header = Header::from_reader(&mut reader).map_err(|error| match error {
                ReadHeaderError::Io(error) if error.kind() != ErrorKind::UnexpectedEof => {
                    error.into()
                }
                _ => anyhow!("the NumPy header is truncated or damaged"),
            })?;
            let header_bytes = MAX_HEADER_BYTES - reader.limit();
            let descriptor = header.type_descriptor.as_string();
            let dtype = Dtype::parse(descriptor.context("holds records; expected plain numbers")?)?;

            let shape = header.shape;
            let held = u128::from(file_bytes.saturating_sub(header_bytes));
            let promised = (shape.iter())
                .fold(dtype.size as u128, |bytes, &axis| bytes.saturating_mul(axis as u128));
            let sides =
                shape.iter().try_fold(dtype.size, |bytes, &axis| bytes.checked_mul(axis.max(1)));
            ensure!(
                promised > 0 || sides.is_some_and(|bytes| bytes <= isize::MAX as usize),
                "is empty, with the impossible shape {shape:?}"
            );
            let fault = if promised > held { "truncated" } else { "damaged" };
            ensure!(
                promised == held,
                "{fault}: shape {shape:?} takes {promised} bytes, but {held} follow the header"
            );
            let fortran_order = header.layout.is_fortran();
            Ok(Self { source, dtype, shape, fortran_order, header_bytes })
        })
    }

    /// The file, and the array within it, for messages.
    pub fn label(&self) -> &str {
        &self.source.label
    }

    /// Reads the values, converting them on the way.
    pub fn read<T: Target>(&self) -> Result<ArrayD<T>> {
        let (values, piece) = self.read_run(&self.shape, 0..self.shape.iter().product())?;
        piece.map_or(Ok(()), |piece| self.verify(piece.expected, [piece.words()]))?;
        Ok(values)
    }

    /// A run of elements that makes `shape`, and its part of a checksum that is yet to be verified.
    fn read_run<T: Target>(
        &self,
        shape: &[usize],
        run: Range<usize>,
    ) -> Result<(ArrayD<T>, Option<plain::Piece>)> {
        match self.read_plain(shape, run.clone()).with_context(|| self.label().to_owned())? {
            Some(read) => Ok(read),
            None => Ok((self.stream_runs(shape, std::iter::once(run))?, None)),
        }
    }

    /// Goes through the whole array, and keeps some rising runs of elements, which make `shape`.
    fn stream_runs<T: Target>(
        &self,
        shape: &[usize],
        runs: impl Iterator<Item = Range<usize>>,
    ) -> Result<ArrayD<T>> {
        self.source.read(|reader, _| {
            let (mut reader, mut values) = (BufReader::new(reader), host_zeros(shape)?);
            let (mut position, len) = (0, self.shape.iter().product());
            let (mut chunk, mut rest) = (Vec::new(), &mut values[..]);
            for run in runs.chain(std::iter::once(len..len)) {
                let gap = self.offset(run.start) - position;
                let skipped =
                    io::copy(&mut (&mut reader).take(gap), &mut io::sink()).context("damaged")?;
                ensure!(skipped == gap, "truncated or damaged");
                let part = rest.split_off_mut(..run.len()).expect("the runs make the shape");
                self.decode(&mut reader, &mut chunk, part, |_| {})?;
                position = self.offset(run.end);
            }
            // An archive compares its checksum on reaching the end.
            let beyond = reader.read(&mut [0]).context("damaged")?;
            ensure!(beyond == 0, "damaged: there is more data than the header describes");
            Ok(ArrayD::from_shape_vec(shape.set_f(self.fortran_order), values)?)
        })
    }

    /// The bytes before an element, the header's included.
    fn offset(&self, element: usize) -> u64 {
        self.header_bytes + (element * self.dtype.size) as u64
    }

    /// Fills `values` with the next elements, and shows `inspect` their bytes.
    fn decode<T: Target>(
        &self,
        mut reader: impl Read,
        chunk: &mut Vec<u8>,
        values: &mut [T],
        mut inspect: impl FnMut(&[u8]),
    ) -> Result<()> {
        for values in values.chunks_mut(CHUNK_BYTES / self.dtype.size) {
            chunk.resize(values.len() * self.dtype.size, 0);
            reader.read_exact(chunk).context("truncated or damaged")?;
            inspect(chunk);
            self.dtype.decode(chunk, values)?;
        }
        Ok(())
    }
}

/// Where an array's bytes are. Each read opens the file anew, so threads can share an archive.
#[derive(Clone)]
struct Source {
    path: PathBuf,
    member: Option<usize>,
    label: String,
}

impl Source {
    /// Hands the bytes and their count to `consume`, and labels its errors.
    fn read<R>(&self, consume: impl FnOnce(&mut dyn Read, u64) -> Result<R>) -> Result<R> {
        let read = || {
            let file_bytes = self.path.metadata()?.len();
            let Some(index) = self.member else {
                return consume(&mut File::open(&self.path)?, file_bytes);
            };
            let mut zip = open_zip(&self.path)?;
            let mut member = zip.by_index(index)?;
            let is_plain = member.compression() == CompressionMethod::Stored;
            let ratio = if is_plain { 1 } else { MAX_DEFLATE_RATIO };
            let (size, room) = (member.size(), member.compressed_size().min(file_bytes));
            ensure!(size / ratio <= room, "damaged: {room} bytes cannot hold the promised {size}");
            consume(&mut member, size)
        };
        read().with_context(|| self.label.clone())
    }
}

/// True for an `.npz`, false for an `.npy`, and an error for anything else.
fn is_archive(path: &Path) -> Result<bool> {
    ensure!(path.metadata()?.is_file(), "is not a regular file");
    let mut magic = Vec::new();
    File::open(path)?.take(6).read_to_end(&mut magic)?;
    match &magic[..] {
        b"\x93NUMPY" => Ok(false),
        [b'P', b'K', ..] => Ok(true),
        [] => bail!("is empty"),
        _ => bail!("is not a NumPy .npy or .npz file"),
    }
}

fn open_zip(path: &Path) -> Result<ZipArchive<BufReader<File>>> {
    let file = BufReader::new(File::open(path)?);
    ZipArchive::new(file).context("the archive is truncated or damaged")
}
