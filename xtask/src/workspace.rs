//! Where things are, and what cargo builds there.

use anyhow::{Context, Result, ensure};
use cargo_metadata::{Artifact, Message, MetadataCommand};
use std::io::BufReader;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use xshell::{Shell, cmd};

pub struct Workspace {
    /// Runs commands in `root`.
    pub shell: Shell,
    pub root: PathBuf,
    /// Cargo's build folder.
    pub target: PathBuf,
}

impl Workspace {
    pub fn open() -> Result<Self> {
        let metadata = MetadataCommand::new().no_deps().exec()?;
        let shell = Shell::new()?;
        shell.change_dir(&metadata.workspace_root);
        let (root, target) = (metadata.workspace_root.into(), metadata.target_directory.into());
        Ok(Self { shell, root, target })
    }

    /// The folder for one tool that is fetched or generated.
    pub fn tool_folder(&self, name: &str) -> PathBuf {
        self.target.join("tools").join(name)
    }

    /// Runs `cargo build`, and returns each program that it made with its path.
    pub fn build_programs(&self, arguments: &[&str]) -> Result<Vec<(Artifact, PathBuf)>> {
        let build = cmd!(self.shell, "cargo build {arguments...}");
        eprintln!("$ {build}");
        let mut cargo = Command::from(build.arg("--message-format=json-render-diagnostics"))
            .stdout(Stdio::piped())
            .spawn()?;
        let mut programs = Vec::new();
        for message in
            Message::parse_stream(BufReader::new(cargo.stdout.take().context("no pipe")?))
        {
            if let Message::CompilerArtifact(artifact) = message?
                && let Some(path) = artifact.executable.clone()
            {
                programs.push((artifact, path.into()));
            }
        }
        ensure!(cargo.wait()?.success(), "the build failed");
        Ok(programs)
    }
}
