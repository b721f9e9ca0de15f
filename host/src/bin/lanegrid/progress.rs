//! What the command is doing, on standard error if that is a terminal.

use indicatif::{ProgressBar, ProgressFinish};
use lanegrid::ranks::Ranks;
use std::time::Duration;

/// Shows a spinner until the result is dropped.
pub fn show(activity: &'static str) -> ProgressBar {
    let spinner =
        ProgressBar::new_spinner().with_message(activity).with_finish(ProgressFinish::AndClear);
    spinner.enable_steady_tick(Duration::from_millis(100));
    spinner
}

/// The same, on rank 0 alone.
pub fn show_on(ranks: &Ranks, activity: &'static str) -> ProgressBar {
    if ranks.rank() == 0 { show(activity) } else { ProgressBar::hidden() }
}
