//! Writing files whole or not at all, and standard output.

use anyhow::{Context, Result, ensure};
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

/// A path that was writable before the work began.
pub struct OutputFile {
    /// As the user gave it.
    name: PathBuf,
    /// With links followed, so that they survive. `None` for a device or a pipe, which must be
    /// written and not replaced.
    replaced: Option<PathBuf>,
}

impl OutputFile {
    /// Checks that `path` can be written, and leaves nothing behind.
    pub fn check(path: &Path) -> Result<Self> {
        let replaced = file_to_replace(path).with_context(|| cannot_write(path))?;
        Ok(Self { name: path.into(), replaced })
    }

    /// Checks an output, which may be none of `inputs`.
    pub fn check_beside(output: &Path, inputs: &[Option<&Path>]) -> Result<Self> {
        let [file] = Self::check_all([Some(output)], inputs)?;
        Ok(file.expect("it was asked for"))
    }

    /// Checks the outputs that were asked for, none of which may be another or an input.
    pub fn check_all<const N: usize>(
        outputs: [Option<&Path>; N],
        inputs: &[Option<&Path>],
    ) -> Result<[Option<Self>; N]> {
        let mut taken: Vec<_> =
            inputs.iter().flatten().filter_map(|path| path.canonicalize().ok()).collect();
        let mut files = [const { None }; N];
        for (file, path) in files.iter_mut().zip(outputs) {
            *file = path.map(Self::check).transpose()?;
            if let Some(Self { name, replaced: Some(path) }) = file {
                ensure!(
                    !taken.contains(path),
                    "{}: named twice, so it would be overwritten",
                    name.display()
                );
                taken.push(path.clone());
            }
        }
        Ok(files)
    }

    /// A nameless file that gathers slow output, and of which a killed run leaves nothing.
    pub fn spool(&self) -> Result<File> {
        let folder = self.replaced.as_deref().and_then(Path::parent);
        let spool = folder.map_or_else(tempfile::tempfile, tempfile::tempfile_in);
        spool.with_context(|| cannot_write(&self.name))
    }

    /// Has `fill` write a new file, which takes the path's place only once it is complete.
    pub fn write(&self, fill: impl FnOnce(&mut BufWriter<&File>) -> Result<()>) -> Result<()> {
        let fill = |file: &File| {
            let mut writer = BufWriter::new(file);
            fill(&mut writer)?;
            anyhow::Ok(writer.flush()?)
        };
        let write = || {
            let Some(path) = &self.replaced else { return fill(&File::create(&self.name)?) };
            let draft = draft_beside(path)?;
            if let Ok(old) = fs::metadata(path) {
                draft.as_file().set_permissions(old.permissions())?;
            }
            fill(draft.as_file())?;
            draft.as_file().sync_all()?;
            draft.persist(path).map_err(|failure| failure.error)?;
            Ok(())
        };
        write().with_context(|| cannot_write(&self.name))
    }
}

fn cannot_write(path: &Path) -> String {
    format!("{}: cannot write", path.display())
}

fn file_to_replace(path: &Path) -> Result<Option<PathBuf>> {
    let file = match fs::metadata(path) {
        Ok(old) if old.is_file() || old.is_dir() => {
            File::options().write(true).open(path)?;
            fs::canonicalize(path)?
        }
        Ok(_) => return Ok(None),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            let names_folder = path.to_string_lossy().ends_with(std::path::is_separator);
            ensure!(!names_folder, "expected the name of a file, not of a folder");
            std::path::absolute(path)?
        }
        Err(error) => return Err(error.into()),
    };
    draft_beside(&file)?;
    Ok(Some(file))
}

/// A temporary file in the same folder, from where a rename is atomic.
fn draft_beside(path: &Path) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(path);
    // `File::create_new` gives the usual permissions, where `tempfile`'s own are private.
    tempfile::Builder::new().prefix(".lanegrid-").make_in(folder, |path| File::create_new(path))
}

/// Writes to standard output. A reader that has stopped listening is not an error.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("standard output: cannot write"),
    }
}

/// Prints one line of JSON, in which non-finite numbers are `null`.
pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    print(|out| {
        serde_json::to_writer(&mut *out, value)?;
        writeln!(out)
    })
}
