//! Under `mpirun`, the command gives what one process gives.

use crate::files::{Problem, npy, npy_as, npz, png, speckled};
use crate::harness::Folder;
use ndarray::{Array3, Axis, Ix3};
use serde_json::Value;
use std::process::{Command, Output};

fn has_mpi() -> bool {
    if !cfg!(feature = "mpi") {
        lanegrid_tests::skip("a test under mpirun, since the mpi feature is off");
    }
    cfg!(feature = "mpi")
}

/// The command on so many ranks of this machine, which talk over loopback and shared memory. A job
/// that hangs is ended after a minute.
fn mpirun(folder: &Folder, ranks: usize, line: &str) -> Command {
    let (alone, mut mpirun) = (folder.command(line), Command::new("mpirun"));
    mpirun.args("--quiet --oversubscribe --allow-run-as-root --timeout 60 --mca btl self,vader --mca oob_tcp_if_include lo".split(' '));
    mpirun.args(["-n", &ranks.to_string()]).arg(alone.get_program()).args(alone.get_args());
    mpirun.current_dir(folder.path(""));
    mpirun
}

/// The status, both streams without the times, and the files, which are then removed.
fn outcome(
    folder: &Folder,
    mut command: Command,
    files: &[&str],
) -> (Option<i32>, String, String, Vec<Option<Vec<u8>>>) {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let stdout = match serde_json::from_slice(&stdout) {
        Ok(Value::Object(mut report)) => {
            report.retain(|field, _| !field.ends_with("_ms"));
            Value::Object(report).to_string()
        }
        _ => String::from_utf8(stdout).unwrap(),
    };
    let take = |name: &&str| {
        std::fs::read(folder.path(name))
            .ok()
            .inspect(|_| std::fs::remove_file(folder.path(name)).unwrap())
    };
    (status.code(), stdout, String::from_utf8(stderr).unwrap(), files.iter().map(take).collect())
}

/// Holds one, two and three ranks to one process, which must end with `status`.
#[track_caller]
fn assert_alike(folder: &Folder, line: &str, status: i32, files: &[&str]) -> String {
    let (line, inputs) = (format!("{line} --device cpu"), folder.file_count());
    let expected = outcome(folder, folder.command(&line), files);
    assert!(
        expected.0 == Some(status) && expected.3.iter().all(|file| file.is_some() == (status < 2)),
        "{line}: {}",
        expected.2
    );
    for ranks in 1..=3 {
        let found = outcome(folder, mpirun(folder, ranks, &line), files);
        assert_eq!(
            (found.0, &found.1, &found.2),
            (expected.0, &expected.1, &expected.2),
            "{line} on {ranks} ranks"
        );
        assert!(
            found.3 == expected.3 && folder.file_count() == inputs,
            "{line} on {ranks} ranks wrote other files"
        );
    }
    expected.1 + &expected.2
}

/// Lanes with their own sources and masks, and shared coefficients.
fn batch(lanes: usize) -> Problem {
    let factors: Vec<_> = (1..=lanes).map(|lane| lane as f64).collect();
    let problem =
        Problem::closed_box(12, 17).scaled("b", &factors).with("mask", speckled(&[lanes, 12, 17]));
    let ap = &problem.0["ap"] + 0.25;
    problem.with("ap", ap)
}

#[test]
fn solve_writes_the_same_files_and_report() {
    if !has_mpi() {
        return;
    }
    let seven = batch(7);
    let compressed = npz(seven.0.iter().map(|(&name, array)| (name, npy(array))), true);
    let fortran = seven.npz_with(|_, array| npy_as(array, ">f4", true));
    let line = "solve p.npz --out x.npy --png x.png --json";
    for archive in
        [seven.npz(), compressed, fortran, batch(2).npz(), Problem::closed_box(5, 6).npz()]
    {
        assert_alike(&Folder::with("p.npz", &archive), line, 0, &["x.npy", "x.png"]);
    }

    let mut spoilt = batch(7);
    spoilt.0.get_mut("b").unwrap().index_axis_mut(Axis(0), 6).fill(f64::NAN);
    let folder = Folder::with("p.npz", &spoilt.npz());
    folder.write("x0.npy", &npy(&seven.0["b"]));
    assert!(
        assert_alike(&folder, &format!("{line} --guess x0.npy"), 1, &["x.npy", "x.png"])
            .contains("non_finite")
    );
}

#[test]
fn keff_gives_the_same_report_and_picture() {
    if !has_mpi() {
        return;
    }
    let k = speckled(&[5, 14, 9]).into_dimensionality::<Ix3>().unwrap();
    let folder = Folder::with("k.npy", &npy(&k));
    folder.write("volumes.npy", &npy(&speckled(&[4, 5, 6, 7])));
    std::fs::create_dir(folder.path("scan")).unwrap();
    k.outer_iter()
        .enumerate()
        .for_each(|(z, slice)| folder.write(&format!("scan/{z}.png"), &png(slice)));
    for input in
        ["k.npy --axis y --ky k.npy", "volumes.npy --volume", "scan --black 0.1", "scan --volume"]
    {
        assert!(
            assert_alike(&folder, &format!("keff {input} --png flow.png --json"), 0, &["flow.png"])
                .contains("porosity")
        );
    }
}

#[test]
fn an_error_on_any_rank_is_the_one_message_and_leaves_no_file() {
    if !has_mpi() {
        return;
    }
    let mut negative = Problem::closed_box(12, 17).scaled("ae", &[1.0; 7]);
    for lane in [4, 6] {
        negative.0.get_mut("ae").unwrap()[[lane, 2, 3]] = -1.0;
    }
    let (folder, mut k) = (Folder::with("negative.npz", &negative.npz()), Array3::ones((3, 4, 5)));
    k[(2, 1, 0)] = -1.0;
    folder.write("k.npy", &npy(&k));
    folder.write("good.npz", &batch(7).npz());
    // The last lane of `b`, which rank 0 does not read.
    let mut flipped = batch(7).npz();
    let end_of_b = flipped.windows(8).position(|name| name == b"mask.npy").unwrap() - 40;
    flipped[end_of_b] ^= 1;
    folder.write("flipped.npz", &flipped);
    let cases = [
        ("solve negative.npz --out x.npy", "lane 4, cell [2, 3]: ae is negative"),
        ("keff k.npy --png x.npy", "lane 2, cell [1, 0]: k is negative"),
        ("solve flipped.npz --out x.npy", "b: damaged"),
        ("solve absent.npz --out x.npy", "absent.npz"),
        ("solve good.npz --out absent/x.npy", "cannot write"),
        ("solve good.npz --out /dev/full", "No space left"),
        ("solve good.npz --out x.npy --tol nan", "--tol"),
        ("search --seed 1 --size 9", "size"),
    ];
    for (line, words) in cases {
        let message = assert_alike(&folder, line, 2, &["x.npy"]);
        assert!(message.contains(words) && message.matches("error:").count() == 1, "{message}");
    }
}

#[test]
fn a_search_gives_the_same_hits_in_the_same_order() {
    if !has_mpi() {
        return;
    }
    let folder = Folder::new();
    for query in [
        "--seed 7 --size 2 --radius 15000",
        "--seed 0 --seeds 3000 --size 2 --radius 200 --json",
        "--seed 7 --size 1 --radius 3",
        "--seed 7 --top 5 --radius 4000",
        // Only its limit ends this one.
        "--seed 7 --size 3 --limit 20",
    ] {
        let hits = assert_alike(&folder, &format!("search {query} --png map.png"), 0, &["map.png"]);
        assert!(hits.contains("seed") && hits.len() > 30, "{query}");
    }
    // More hits than a rank holds back.
    assert_alike(
        &folder,
        "search --seed 7 --size 1 --radius 3500 --out hits.csv",
        0,
        &["hits.csv"],
    );
    assert!(
        assert_alike(&folder, "search --seed 7 --size 3 --out absent/hits.csv", 2, &[])
            .contains("cannot write")
    );
}

#[test]
fn a_checkpoint_resumes_on_any_number_of_ranks() {
    if !has_mpi() {
        return;
    }
    // A whole world, which takes many minutes.
    let (folder, query) = (Folder::new(), "search --seed 7 --size 3 --device cpu");
    let line = format!("{query} --checkpoint run.json --out hits.csv");
    let saved_hits = || {
        let state = std::fs::read(folder.path("run.json")).ok()?;
        serde_json::from_slice::<Value>(&state).ok()?["hits"].as_u64()
    };
    let mut job = mpirun(&folder, 3, &line).spawn().unwrap();
    while saved_hits().unwrap_or(0) == 0 && job.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    // `mpirun` passes this signal on to its ranks.
    assert!(Command::new("kill").arg(job.id().to_string()).status().unwrap().success());
    assert!(!job.wait().unwrap().success() && !folder.path("hits.csv").exists());

    let limit = format!("--limit {}", saved_hits().unwrap() + 40);
    let (expected, line) = (folder.text(&format!("{query} {limit}"), 0), format!("{line} {limit}"));
    let checkpoint = ["run.json", "run.json.hits"].map(|name| (name, folder.read(name)));
    for mut command in [folder.command(&line), mpirun(&folder, 2, &line)] {
        checkpoint.iter().for_each(|(name, bytes)| folder.write(name, bytes));
        assert!(command.status().unwrap().success() && !folder.path("run.json").exists());
        assert!(folder.read("hits.csv") == expected.as_bytes());
        std::fs::remove_file(folder.path("hits.csv")).unwrap();
    }
}
