//! The examples of the command, in the manual and in the help, work as they are written.

use crate::files::{Problem, npy, png, speckled};
use crate::harness::{Folder, program};
use crate::manual::{Block, README, blocks};
use lanegrid_tests::skip;
use ndarray::{Array2, array};
use serde_json::Value;
use std::collections::BTreeSet;
use std::env;
use std::ffi::OsString;
use std::process::Command;

/// The lines of the shell blocks, with continued lines joined.
fn shell_lines() -> Vec<String> {
    let script: String = blocks("sh").iter().map(|block| block.text).collect();
    script.replace("\\\n", "").lines().map(String::from).collect()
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
    let mut lines = shell_lines();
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

/// `LANEGRID_PYTHON`, which must then work, or else `python3` if it has NumPy.
fn python() -> Option<OsString> {
    let probe = || Command::new("python3").args(["-c", "import numpy"]).output();
    let usual = || probe().is_ok_and(|output| output.status.success()).then(|| "python3".into());
    env::var_os("LANEGRID_PYTHON").or_else(usual)
}

#[test]
fn the_python_examples_run() {
    let Some(python) = python() else {
        return skip("the manual's Python examples, which need python3 with NumPy");
    };
    let (program, inherited) = (program(), env::var_os("PATH").unwrap_or_default());
    let folders = program.parent().map(Into::into).into_iter().chain(env::split_paths(&inherited));
    let path = env::join_paths(folders).unwrap();
    for Block { page, text, .. } in blocks("python") {
        let (folder, mut script) = (Folder::new(), Command::new(&python));
        script.args(["-c", text]).current_dir(folder.path(".")).env("PATH", &path);
        let output = script.output().unwrap();
        assert!(output.status.success(), "{page}: {}", String::from_utf8_lossy(&output.stderr));
    }
}

/// A JSON value with its numbers and strings blanked, and of each list the first element alone.
fn outline(value: &Value) -> Value {
    match value {
        Value::Object(fields) => fields.iter().map(|(key, value)| (key, outline(value))).collect(),
        Value::Array(elements) => elements.iter().take(1).map(outline).collect(),
        Value::Number(_) => 0.into(),
        Value::String(_) => "".into(),
        other => other.clone(),
    }
}

#[test]
fn the_json_examples_are_what_the_command_writes_and_reads() {
    for Block { page, text, .. } in blocks("json") {
        let (folder, shown) = (inputs(), outline(&serde_json::from_str(text).unwrap()));
        let assert_reports = |line| assert_eq!(outline(&folder.json(line, 0)), shown, "{page}");
        match page {
            "docs/cli.md" => assert_reports("solve problem.npz --out x.npy"),
            "docs/sparse.md" => assert_reports("sparse owners a.mtx --out rows.npy"),
            "docs/search.md" => {
                folder.write("run.json", text.as_bytes());
                folder.write("run.json.hits", b"");
                let search = "search --size 2 --seed -7 --x0 -5 --width 10";
                let resumed = format!("{search} --z0 10 --height 10 --checkpoint run.json");
                let rest = format!("{search} --z0 15 --height 5");
                assert_eq!(folder.text(&resumed, 0), folder.text(&rest, 0));
                assert!(!folder.path("run.json").exists(), "the checkpoint was not used");
            }
            _ => panic!("nothing checks the JSON of {page}"),
        }
    }
}

#[test]
fn the_synopsis_names_only_options_that_exist() {
    let is_synopsis = |block: &Block| block.text.starts_with("lanegrid ");
    let synopsis = blocks("text").into_iter().find(is_synopsis).unwrap().text;
    for usage in synopsis.split("lanegrid ").skip(1) {
        let is_name = |word: &&str| word.bytes().all(|byte| byte.is_ascii_lowercase());
        let command = Vec::from_iter(usage.split_whitespace().take_while(is_name)).join(" ");
        let help = Folder::new().text(&format!("{command} --help"), 0);
        for option in usage.split([' ', '[', ']', '\n']).filter(|word| word.starts_with("--")) {
            assert!(help.split_whitespace().any(|word| word == option), "{command} {option}");
        }
    }
}
