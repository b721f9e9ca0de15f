//! What the examples share: the command's pictures, and their checks.

#[path = "../../src/bin/lanegrid/picture.rs"]
#[allow(dead_code, reason = "each example draws in its own way")]
pub mod picture;

use anyhow::{Result, ensure};
use picture::Panel;

/// Writes the panels to `path`, in rows of `across`.
pub fn save(path: &str, panels: &[Panel], across: usize) -> Result<()> {
    let mut png = Vec::new();
    picture::write_png(&mut png, panels, across)?;
    std::fs::write(path, png)?;
    println!("wrote {path}");
    Ok(())
}

/// Prints a figure, and fails unless it is within `limit` of zero.
pub fn check(what: &str, value: f64, limit: f64) -> Result<()> {
    println!("{what}: {value:.2e} (limit {limit:.0e})");
    ensure!(value.abs() <= limit, "the {what} is too large");
    Ok(())
}
