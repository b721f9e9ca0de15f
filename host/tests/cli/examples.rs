//! The command lines of the manual and of the help work as they are written.

use crate::files::{Problem, npy, png, speckled};
use crate::harness::Folder;
use lanegrid_tests::skip;
use ndarray::{Array2, array};
use std::collections::BTreeSet;

macro_rules! pages {
    ($($name:literal)*) => {
        [$(($name, include_str!(concat!("../../../docs/", $name, ".md")))),*]
    };
}

const README: &str = include_str!("../../../README.md");
const PAGES: &[(&str, &str)] = &pages!(
    "architecture" "cli" "levels" "models" "mpi" "multigrid" "performance" "precision" "search"
    "solver" "sparse" "stencils"
);

/// The lines of a page's shell blocks, with continued lines joined.
fn shell_lines(page: &str) -> Vec<String> {
    let blocks = page.split("```").filter_map(|block| block.strip_prefix("sh\n"));
    blocks.collect::<String>().replace("\\\n", "").lines().map(String::from).collect()
}

/// The lines of the examples in the help of `command` and of all below it.
fn help_lines(command: &str) -> Vec<String> {
    let help = Folder::new().text(&format!("{command} --help"), 0);
    let section = |title: &str| {
        let paragraph = help.split("\n\n").find(|paragraph| paragraph.starts_with(title));
        paragraph.unwrap_or_default().lines().skip(1)
    };
    let mut lines: Vec<_> = section("Example").map(String::from).collect();
    assert!(!lines.is_empty(), "`{command} --help` has no example");
    let names = section("Commands:").filter_map(|line| line.split_whitespace().next());
    for name in names.filter(|&name| name != "help") {
        lines.extend(help_lines(&format!("{command} {name}")));
    }
    lines
}

/// What comes before `lanegrid` in a line, and its arguments up to a comment or a redirection.
fn invocation(line: &str) -> Option<(String, String)> {
    let words: Vec<_> = line.split(['#', '>']).next()?.split_whitespace().collect();
    let start = words.iter().position(|&word| word == "lanegrid")?;
    (words[0] != "cargo").then(|| (words[..start].join(" "), words[start + 1..].join(" ")))
}

/// Whether the arguments ask for a GPU, or for more than a few seconds.
fn is_heavy(arguments: &str) -> bool {
    let has = |words| arguments.contains(words);
    let is_whole_world = arguments.starts_with("search") && !has("--radius") && !has("--width");
    let is_endless = has("--seeds all") && !has("--limit");
    arguments.starts_with("bench") || is_whole_world || is_endless || has("--device cuda")
}

/// A small file under each name that the examples read.
fn inputs() -> Folder {
    let folder = Folder::with("problem.npz", &Problem::closed_box(6, 8).npz());
    for name in ["permeability.npy", "f.npy", "rhs.npy"] {
        folder.write(name, &npy(&speckled(&[6, 8])));
    }
    for name in ["fields.npy", "b.npy"] {
        folder.write(name, &npy(&speckled(&[4, 6, 8])));
    }
    std::fs::create_dir(folder.path("slices")).unwrap();
    let image = Array2::from_shape_fn((6, 8), |(y, x)| f64::from(x != y));
    for name in ["rock.png", "slices/1.png", "slices/2.png"] {
        folder.write(name, &png(image.view()));
    }
    folder.write("a.mtx", b"%%MatrixMarket matrix coordinate real general\n2 2 1\n1 2 3\n");
    folder.write("x.npy", &npy(&array![1.0, 2.0]));
    folder.write("shape.txt", b"##\n#.\n");
    folder
}

/// Asks for a GPU and hides them all, so the command checks its arguments and then stops.
fn assert_accepted(arguments: &str) {
    let folder = inputs();
    let line = format!("{} --device cuda", arguments.replace("--device cuda", ""));
    let output = folder.command(&line).env("CUDA_VISIBLE_DEVICES", "").output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.code() == Some(2) && message.contains("no GPU"), "{line}: {message}");
}

#[test]
fn every_example_runs_or_has_its_arguments_accepted() {
    for link in README.split("(docs/").skip(1) {
        let Some((name, "md")) = link.split([')', '#']).next().unwrap().split_once('.') else {
            continue;
        };
        assert!(PAGES.iter().any(|page| page.0 == name), "PAGES lacks {name}");
    }
    let pages = PAGES.iter().map(|page| page.1).chain([README]);
    let mut lines: Vec<_> = pages.flat_map(shell_lines).collect();
    assert!(lines.iter().any(|line| invocation(line).is_some()), "the pages have no example");
    lines.extend(README.split('`').filter(|span| span.starts_with("lanegrid ")).map(String::from));
    lines.extend(help_lines(""));

    let examples: BTreeSet<_> = lines.iter().filter_map(|line| invocation(line)).collect();
    for (launcher, arguments) in examples {
        if is_heavy(&arguments) {
            assert_accepted(&arguments);
            skip(&format!("running `lanegrid {arguments}`; its arguments are accepted"));
            continue;
        }
        println!("lanegrid {arguments}");
        inputs().text(&arguments, 0);
        if !launcher.is_empty() {
            skip(&format!("`{launcher}` before `lanegrid {arguments}`, which ran as one process"));
        }
    }
}
