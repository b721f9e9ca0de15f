//! The per-lane report, as a table or as JSON, and the exit status that follows from it.

use crate::output;
use anyhow::Result;
use lanegrid::Device;
use lanegrid::poisson::{LaneReport, Status};
use lanegrid::ranks::Ranks;
use serde::{Serialize, Serializer};
use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

/// A table of up to this many lanes is printed whole.
const WHOLE_TABLE: usize = 100;
/// A longer one keeps this many lanes at each end, and all that did not converge.
const KEPT_AT_ENDS: usize = 10;

#[derive(Serialize)]
pub struct Report {
    device: String,
    #[serde(skip)]
    hardware: String,
    setup_ms: f64,
    solve_ms: f64,
    lanes: Vec<Lane>,
}

#[derive(Serialize)]
pub struct Lane {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<&'static str>,
    #[serde(serialize_with = "as_text")]
    status: Status,
    iterations: u32,
    residual: f64,
    floating_components: usize,
    removed: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keff: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_bound: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub porosity: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tortuosity: Option<f64>,
}

fn as_text<S: Serializer>(status: &Status, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(status)
}

impl From<&LaneReport> for Lane {
    fn from(lane: &LaneReport) -> Self {
        Self {
            name: None,
            status: lane.status,
            iterations: lane.iterations,
            residual: lane.residual,
            floating_components: lane.floating_components,
            removed: lane.removed,
            keff: None,
            error_bound: None,
            porosity: None,
            tortuosity: None,
        }
    }
}

enum Align {
    Left,
    Right,
}

/// A heading, and a lane's entry under it. A column with no entry at all is left out.
type Column = (&'static str, Align, fn(usize, &Lane) -> Option<String>);

const COLUMNS: [Column; 11] = [
    ("lane", Align::Right, |index, _| Some(index.to_string())),
    ("name", Align::Left, |_, lane| lane.name.map(str::to_owned)),
    ("keff", Align::Right, |_, lane| lane.keff.map(eight_digits)),
    ("error bound", Align::Right, |_, lane| lane.error_bound.map(two_digits)),
    ("porosity", Align::Right, |_, lane| lane.porosity.map(|share| format!("{share:.6}"))),
    ("tortuosity", Align::Right, |_, lane| lane.tortuosity.map(eight_digits)),
    ("status", Align::Left, |_, lane| Some(lane.status.to_string())),
    ("iterations", Align::Right, |_, lane| Some(lane.iterations.to_string())),
    ("residual", Align::Right, |_, lane| Some(two_digits(lane.residual))),
    ("floating", Align::Right, |_, lane| Some(lane.floating_components.to_string())),
    ("removed", Align::Right, |_, lane| {
        (lane.status == Status::Incompatible).then(|| two_digits(lane.removed))
    }),
];

fn two_digits(value: f64) -> String {
    if value == 0.0 { "0".to_owned() } else { format!("{value:.1e}") }
}

fn eight_digits(value: f64) -> String {
    match value {
        0.0 => "0".to_owned(),
        1e-3..1e7 => format!("{value:.*}", (7.0 - value.log10().floor()) as usize),
        _ => format!("{value:.7e}"),
    }
}

impl Report {
    pub fn new(device: &Device, setup: Duration, solve: Duration, lanes: Vec<Lane>) -> Self {
        Self {
            device: device.kind().to_string(),
            hardware: device.description(),
            setup_ms: setup.as_nanos() as f64 / 1e6,
            solve_ms: solve.as_nanos() as f64 / 1e6,
            lanes,
        }
    }

    /// Prints the report, on rank 0, and returns the command's exit status. Collective.
    pub fn print(&self, ranks: &Ranks, json: bool) -> Result<ExitCode> {
        ranks.together(|| match (ranks.rank(), json) {
            (1.., _) => Ok(()),
            (0, true) => output::print_json(self),
            (0, false) => {
                output::print(|out| self.write_table(out).and_then(|()| self.write_summary(out)))
            }
        })?;
        Ok(ExitCode::from(u8::from(self.converged() < self.lanes.len())))
    }

    fn converged(&self) -> usize {
        self.lanes.iter().filter(|lane| lane.status == Status::Converged).count()
    }

    fn write_table(&self, out: &mut dyn Write) -> io::Result<()> {
        let count = self.lanes.len();
        let is_shown = |&(index, lane): &(usize, &Lane)| {
            count <= WHOLE_TABLE
                || index.min(count - 1 - index) < KEPT_AT_ENDS
                || lane.status != Status::Converged
        };
        let shown: Vec<_> = self.lanes.iter().enumerate().filter(is_shown).collect();

        let mut lines = vec![String::new(); shown.len() + 1];
        for (heading, align, entry) in COLUMNS {
            let entries: Vec<_> = shown.iter().map(|&(index, lane)| entry(index, lane)).collect();
            let Some(widest) = entries.iter().flatten().map(String::len).max() else { continue };
            let width = widest.max(heading.len());
            let texts = entries.iter().map(|entry| entry.as_deref().unwrap_or(""));
            for (line, text) in lines.iter_mut().zip([heading].into_iter().chain(texts)) {
                *line += &match align {
                    Align::Left => format!("{text:<width$}  "),
                    Align::Right => format!("{text:>width$}  "),
                };
            }
        }

        writeln!(out, "{}", lines[0].trim_end())?;
        let mut next = 0;
        for (&(index, _), line) in shown.iter().zip(&lines[1..]) {
            if index > next {
                writeln!(out, " ...  {} converged", index - next)?;
            }
            writeln!(out, "{}", line.trim_end())?;
            next = index + 1;
        }
        if shown.len() < count {
            writeln!(out, "(--json lists every lane)")?;
        }
        Ok(())
    }

    fn write_summary(&self, out: &mut dyn Write) -> io::Result<()> {
        let Self { hardware, setup_ms, solve_ms, lanes, .. } = self;
        let noun = if lanes.len() == 1 { "lane" } else { "lanes" };
        writeln!(out, "\n{} of {} {noun} converged", self.converged(), lanes.len())?;
        writeln!(out, "{hardware}: set-up {setup_ms:.1} ms, solve {solve_ms:.1} ms")
    }
}
