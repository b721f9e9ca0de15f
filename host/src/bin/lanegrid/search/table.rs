//! Hits as CSV or JSON, written as they come.

use super::query::{Query, Shape};
use anyhow::{Context, Result};
use lanegrid::DeviceKind;
use lanegrid::search::{Hit, Keep};
use std::io::{self, BufWriter, Write};

/// A pattern has the first three.
const COLUMNS: [&str; 6] = ["seed", "x", "z", "block_x", "block_z", "slime_chunks"];

pub struct Table<'a> {
    out: BufWriter<Box<dyn Write + 'a>>,
    name: String,
    query: &'a Query,
    columns: &'static [&'static str],
    json: bool,
    /// The best centres, which are final only at the end.
    ranked: Option<Vec<Hit>>,
    limit: u64,
    written: u64,
    first: Option<Hit>,
}

impl<'a> Table<'a> {
    /// Writes the heading: of JSON, if there is a device for it to name.
    pub fn start(
        out: Box<dyn Write + 'a>,
        name: String,
        query: &'a Query,
        json: Option<DeviceKind>,
        limit: Option<u64>,
    ) -> Result<Self> {
        let columns = if let Shape::Pattern(_) = query.shape { &COLUMNS[..3] } else { &COLUMNS };
        let mut table = Self {
            out: BufWriter::with_capacity(1 << 16, out),
            name,
            query,
            columns,
            json: json.is_some(),
            ranked: matches!(query.shape, Shape::Cluster(_, Keep::Best(_))).then(Vec::new),
            limit: limit.unwrap_or(u64::MAX),
            written: 0,
            first: None,
        };
        table.flush_after(|Self { out, .. }| match json {
            Some(device) => write!(out, r#"{{"device":"{device}","seed":{},"hits":["#, query.seed),
            None => writeln!(out, "{}", columns.join(",")),
        })?;
        Ok(table)
    }

    /// Takes the hits of the next units.
    pub fn add(&mut self, hits: Vec<Hit>) -> Result<()> {
        match &mut self.ranked {
            Some(ranked) => self.query.search.merge(ranked, hits),
            None => self.flush_after(|table| table.write_rows(&hits))?,
        }
        Ok(())
    }

    pub fn is_full(&self) -> bool {
        self.written == self.limit
    }

    /// The hits so far.
    pub fn count(&self) -> u64 {
        self.ranked.as_ref().map_or(self.written, |ranked| ranked.len() as u64)
    }

    /// Ends the table, and returns its first hit.
    pub fn finish(mut self) -> Result<Option<Hit>> {
        let ranked = self.ranked.take().unwrap_or_default();
        self.flush_after(|table| {
            table.write_rows(&ranked)?;
            if table.json {
                writeln!(table.out, r#"],"count":{}}}"#, table.written)
            } else {
                Ok(())
            }
        })?;
        Ok(self.first)
    }

    fn flush_after(&mut self, write: impl FnOnce(&mut Self) -> io::Result<()>) -> Result<()> {
        let written = write(self).and_then(|()| self.out.flush());
        written.with_context(|| format!("{}: cannot write", self.name))
    }

    fn write_rows(&mut self, hits: &[Hit]) -> io::Result<()> {
        let room = usize::try_from(self.limit - self.written).unwrap_or(usize::MAX);
        for &hit in hits.iter().take(room) {
            let (x, z) = (i64::from(hit.x), i64::from(hit.z));
            // The block in the middle of the chunk.
            let values = [hit.seed, x, z, 16 * x + 8, 16 * z + 8, hit.score.into()];
            let (start, end) = match (self.json, self.written) {
                (false, _) => ("", "\n"),
                (true, 0) => ("{", "}"),
                (true, _) => (",{", "}"),
            };
            for (index, (column, value)) in self.columns.iter().zip(values).enumerate() {
                self.out.write_all(if index == 0 { start } else { "," }.as_bytes())?;
                if self.json {
                    write!(self.out, r#""{column}":"#)?;
                }
                write!(self.out, "{value}")?;
            }
            self.out.write_all(end.as_bytes())?;
            self.first.get_or_insert(hit);
            self.written += 1;
        }
        Ok(())
    }
}
