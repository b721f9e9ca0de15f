//! The processes that run this command together.

use crate::output::OutputFile;
use crate::picture::{self, Panel};
use anyhow::Result;
use lanegrid::ranks::Ranks;
use ndarray::Array2;
use std::process::ExitCode;

/// Runs `command` as one rank of an MPI job if a launcher started this process, and else alone.
pub fn run(command: impl FnOnce(&Ranks) -> ExitCode) -> ExitCode {
    // Starting MPI for one process would take longer than most commands do.
    #[cfg(feature = "mpi")]
    if ["OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"]
        .iter()
        .any(|name| std::env::var_os(name).is_some())
    {
        use lanegrid::ranks::mpi;
        let (universe, _) =
            mpi::initialize_with_threading(mpi::Threading::Funneled).expect("it starts once");
        // Unwinding would wait in MPI's finalisation for ranks that wait for this one.
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            report(panic);
            std::process::abort()
        }));
        return command(&Ranks::new(&universe.world()));
    }
    command(&Ranks::single())
}

/// Writes every rank's panels, `across` to a row, into rank 0's file. Collective.
pub fn write_picture(
    ranks: &Ranks,
    file: Option<&OutputFile>,
    mut panels: Vec<Panel>,
    across: usize,
) -> Result<()> {
    let sent = if ranks.rank() == 0 { &[] } else { &panels[..] };
    let words = sent.iter().flat_map(|Panel(pixels)| {
        let colours = pixels.iter().map(|&[r, g, b]| u32::from_le_bytes([r, g, b, 0]).into());
        [pixels.nrows() as u64, pixels.ncols() as u64].into_iter().chain(colours)
    });
    let mut all = Vec::new();
    ranks.funnel(words, |words| all.extend_from_slice(words));
    ranks.together(|| {
        let mut words = all.into_iter();
        while let (Some(height), Some(width)) = (words.next(), words.next()) {
            let colours = words.by_ref().take((height * width) as usize);
            let colours = colours.map(|word| [word as u8, (word >> 8) as u8, (word >> 16) as u8]);
            panels.push(Panel(Array2::from_shape_vec(
                (height as usize, width as usize),
                colours.collect(),
            )?));
        }
        file.map_or(Ok(()), |file| file.write(|out| Ok(picture::write_png(out, &panels, across)?)))
    })
}
