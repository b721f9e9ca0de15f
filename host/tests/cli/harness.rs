//! Runs the command in a folder of its own.

use ndarray::{Array2, ArrayD};
use serde_json::Value;
use std::collections::HashSet;
use std::path::PathBuf;
use std::process::{Command, Output};
use tempfile::TempDir;

/// The values of `--device` that this build must serve.
pub const DEVICES: &[&str] = if cfg!(feature = "cuda") { &["cpu", "cuda"] } else { &["cpu"] };

/// The command under test: `LANEGRID_COMMAND`, or else the one that cargo built.
pub fn program() -> PathBuf {
    let built = || env!("CARGO_BIN_EXE_lanegrid").into();
    std::path::absolute(std::env::var_os("LANEGRID_COMMAND").unwrap_or_else(built)).unwrap()
}

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn with(name: &str, bytes: &[u8]) -> Self {
        let folder = Self::new();
        folder.write(name, bytes);
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: &[u8]) {
        std::fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub fn array(&self, name: &str) -> ArrayD<f64> {
        ndarray_npy::read_npy(self.path(name)).unwrap()
    }

    /// The rows of an RGB picture.
    pub fn picture(&self, name: &str) -> Array2<[u8; 3]> {
        let mut reader =
            png::Decoder::new(std::io::Cursor::new(self.read(name))).read_info().unwrap();
        let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
        let frame = reader.next_frame(&mut pixels).unwrap();
        let shape = (frame.height as usize, frame.width as usize);
        Array2::from_shape_vec(shape, pixels.as_chunks().0.to_vec()).unwrap()
    }

    /// How many colours a picture has.
    pub fn colours(&self, name: &str) -> usize {
        HashSet::<_>::from_iter(self.picture(name)).len()
    }

    pub fn file_count(&self) -> usize {
        self.0.path().read_dir().unwrap().count()
    }

    /// The command with the words of `line` as its arguments.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(program());
        command.current_dir(&self.0).args(line.split_whitespace());
        command
    }

    /// A shell that runs `script`, with the command as `$0`.
    #[cfg(unix)]
    pub fn shell(&self, script: &str) -> Command {
        let mut shell = Command::new("sh");
        shell.current_dir(&self.0).args(["-c", script]).arg(program());
        shell
    }

    /// The standard output of a run that ends with `status` and is silent on standard error.
    #[track_caller]
    pub fn text(&self, line: &str, status: i32) -> String {
        let Output { status: found, stdout, stderr } = self.command(line).output().unwrap();
        let (stdout, stderr) = (String::from_utf8(stdout), String::from_utf8(stderr));
        assert_eq!((found.code(), &*stderr.unwrap()), (Some(status), ""), "{line}: {stdout:?}");
        stdout.unwrap()
    }

    #[track_caller]
    pub fn json(&self, line: &str, status: i32) -> Value {
        serde_json::from_str(&self.text(&format!("{line} --json"), status)).unwrap()
    }

    /// Expects exit status 2, no output, and a message with all of `words`, which it returns.
    #[track_caller]
    pub fn refusal(&self, line: &str, words: &[&str]) -> String {
        let output = self.command(line).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(2), "{line}: {message}");
        assert!(output.stdout.is_empty(), "{line} printed a report");
        assert!(words.iter().all(|word| message.contains(word)), "{message} lacks {words:?}");
        message
    }

    /// A [`refusal`](Self::refusal) of one line.
    #[track_caller]
    pub fn refuses(&self, line: &str, words: &[&str]) {
        let message = self.refusal(line, words);
        assert_eq!(message.lines().count(), 1, "{message}");
    }
}

/// One field of every lane of a report.
pub fn column(report: &Value, field: &str) -> Vec<Value> {
    report["lanes"].as_array().unwrap().iter().map(|lane| lane[field].clone()).collect()
}

#[track_caller]
pub fn assert_near<'a>(found: impl IntoIterator<Item = &'a f64>, expected: &[f64]) {
    let found: Vec<_> = found.into_iter().collect();
    assert_eq!(found.len(), expected.len());
    let is_near = |(found, expected): (&&f64, &f64)| (*found - expected).abs() < 1e-6;
    assert!(found.iter().zip(expected).all(is_near), "{found:?} is not {expected:?}");
}
