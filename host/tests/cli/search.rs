//! `lanegrid search`.

use crate::harness::{DEVICES, Folder};
use lanegrid::search::is_slime;
use serde_json::json;
use std::io::{BufRead, BufReader, Read};
use std::process::{Child, ChildStdout, Stdio};

const SQUARE: &str = "search --size 4 --seed 15726108879 --x0 300 --z0 -550 --width 40 --height 40";

/// Starts a run, and leaves it waiting on a full pipe once it has printed `lines`.
fn started(folder: &Folder, line: &str, lines: usize) -> (Child, BufReader<ChildStdout>) {
    let mut command = folder.command(line);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut out = BufReader::new(child.stdout.take().unwrap());
    assert_eq!(out.by_ref().lines().take(lines).count(), lines);
    (child, out)
}

#[test]
fn squares_come_as_csv_or_json() {
    let folder = Folder::new();
    for device in DEVICES {
        let line = format!("{SQUARE} --device {device}");
        assert_eq!(folder.text(&line, 0), "seed,x,z\n15726108879,325,-533\n");
        let hits = json!([{ "seed": 15726108879_i64, "x": 325, "z": -533 }]);
        let report = json!({ "device": device, "seed": 15726108879_i64, "hits": hits, "count": 1 });
        assert_eq!(folder.json(&line, 0), report);
    }
    assert_eq!(folder.text(&format!("{SQUARE} --out hits.csv"), 0), "");
    assert_eq!(folder.read("hits.csv"), folder.text(SQUARE, 0).as_bytes());
    assert_eq!(folder.json("search --size 8 --seed -1 --radius 5", 0)["hits"], json!([]));
    assert_eq!(folder.file_count(), 1);
}

#[test]
fn a_text_seed_says_which_number_it_became() {
    let folder = Folder::new();
    let output = folder.command("search --size 1 --seed gargamel --radius 9").output().unwrap();
    assert!(String::from_utf8(output.stderr).unwrap().contains("-1623774494"));
    assert_eq!(
        output.stdout,
        folder.text("search --size 1 --seed -1623774494 --radius 9", 0).as_bytes()
    );
}

#[test]
fn patterns_saved_on_windows_give_the_same_hits() {
    let folder = Folder::with("plain.txt", b"#.?\n?##\n");
    let windows = "\u{feff}#.? \r\n?##\r\n\r\n";
    folder.write("utf8.txt", windows.as_bytes());
    folder.write("little.txt", &Vec::from_iter(windows.encode_utf16().flat_map(u16::to_le_bytes)));
    folder.write("größe.TXT", &Vec::from_iter(windows.encode_utf16().flat_map(u16::to_be_bytes)));
    let hits =
        |file| folder.json(&format!("search --pattern {file} --seeds all --radius 0 --limit 7"), 0);
    let plain = hits("plain.txt");
    let slime = |seed| [(0, 0), (1, 0), (1, 1), (2, 1)].map(|(x, z)| is_slime(seed, x, z));
    let seeds = (0..).filter(|&seed| slime(seed) == [true, false, true, true]).take(7);
    assert_eq!(
        plain["hits"],
        json!(Vec::from_iter(seeds.map(|seed| json!({ "seed": seed, "x": 0, "z": 0 }))))
    );
    for file in ["utf8.txt", "little.txt", "größe.TXT"] {
        assert_eq!(hits(file), plain, "{file}");
    }
}

#[test]
fn clusters_have_block_coordinates_and_a_map() {
    let folder = Folder::new();
    let text = folder.text("search --seed 12345 --top 3 --mask ring --radius 100 --png map.png", 0);
    let lines: Vec<_> = text.lines().collect();
    assert_eq!((lines[0], lines.len()), ("seed,x,z,block_x,block_z,slime_chunks", 4));
    let best: Vec<i32> = lines[1].split(',').map(|field| field.parse().unwrap()).collect();
    assert_eq!(best[3..5], [16 * best[1] + 8, 16 * best[2] + 8]);
    let above = |least| format!("search --seed 12345 --threshold {least} --mask ring --radius 100");
    assert!(folder.text(&above(best[5]), 0).contains(lines[1]));
    assert_eq!(folder.json(&above(best[5] + 1), 0)["count"], 0);

    let (map, mut bright) = (folder.picture("map.png"), 0);
    for (across, down) in (0..29).flat_map(|across| (0..29).map(move |down| (across, down))) {
        let [_, green, blue] = map[(16 * down + 2, 16 * across + 2)];
        let (x, z) = (best[1] + across as i32 - 14, best[2] + down as i32 - 14);
        assert_eq!(green > blue, is_slime(12345, x, z), "at {x}, {z}");
        bright += i32::from(green > 200);
    }
    assert_eq!(bright, best[5]);
}

#[test]
fn a_closed_pipe_ends_an_endless_run_quietly() {
    let (child, out) = started(&Folder::new(), "search --size 1 --seeds all", 3);
    drop(out);
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &[][..]));
}

#[test]
fn a_killed_run_resumes_to_the_same_output() {
    let folder = Folder::new();
    let query = "search --size 1 --seed -5 --seeds 7 --radius 700";
    let line = format!("{query} --checkpoint run.json");
    let (mut child, _out) = started(&folder, &line, 200_000);
    folder.refuses(&line, &["run.json", "another run"]);
    child.kill().unwrap();
    child.wait().unwrap();
    let state: serde_json::Value = serde_json::from_slice(&folder.read("run.json")).unwrap();
    let saved = state["hits"].as_u64().unwrap() as usize;
    let whole = folder.text(query, 0);
    assert!((1..whole.lines().count() - 1).contains(&saved));

    // As if the kill had come in the middle of a write.
    folder.write("run.json.hits", &[&folder.read("run.json.hits")[..], b"torn"].concat());
    folder.text(&format!("{line} --out hits.csv"), 0);
    assert!(folder.read("hits.csv") == whole.as_bytes());
    assert_eq!(folder.file_count(), 1);
}

/// The first 50 of 100 centres are done. Its one hit is made up, which shows that it is read.
const VERSION_1: &str = r#"{"format":"lanegrid search checkpoint","version":1,"query":{"mask":221,"seed":-7,"top":2,"x":[-5,4],"z":[10,19]},"position":50,"hits":1,"crc32":3492321468}"#;
const JOURNAL_1: &[u8] = b"\xf9\xff\xff\xff\xff\xff\xff\xff\xfd\xff\xff\xff\x0b\0\0\0\x63\0\0\0";
const QUERY_1: &str =
    "search --top 2 --seed -7 --x0 -5 --z0 10 --width 10 --height 10 --checkpoint c";

fn with_checkpoint(state: &[u8], journal: &[u8]) -> Folder {
    let folder = Folder::with("c", state);
    folder.write("c.hits", journal);
    folder
}

#[test]
fn a_checkpoint_of_version_1_opens() {
    let folder = with_checkpoint(VERSION_1.as_bytes(), JOURNAL_1);
    let rest = folder.text("search --top 1 --seed -7 --x0 -5 --z0 15 --width 10 --height 5", 0);
    assert_eq!(folder.text(QUERY_1, 0), rest.replacen('\n', "\n-7,-3,11,-40,184,99\n", 1));
}

#[test]
fn a_foreign_or_damaged_checkpoint_is_refused_and_left_alone() {
    for (state, journal, cause) in [
        (VERSION_1.replace("-7", "-8"), JOURNAL_1, "another query"),
        (VERSION_1.replace("221", "192"), JOURNAL_1, "another query"),
        (VERSION_1.replace(r#""version":1"#, r#""version":2"#), JOURNAL_1, "version 2"),
        (VERSION_1.replace(":50", ":51"), JOURNAL_1, "checksum"),
        (VERSION_1.replace(":50", ":101"), JOURNAL_1, "past the end"),
        (VERSION_1.replace(r#""hits":1"#, r#""hits":18446744073709551615"#), JOURNAL_1, "c.hits"),
        (VERSION_1.to_owned(), &JOURNAL_1[..19], "c.hits"),
        (VERSION_1.to_owned(), &[0; 20], "checksum"),
        ("seed,x,z\n".to_owned(), JOURNAL_1, "not a search checkpoint"),
    ] {
        let folder = with_checkpoint(state.as_bytes(), journal);
        folder.refuses(QUERY_1, &["c: ", cause]);
        assert_eq!([folder.read("c"), folder.read("c.hits")], [state.as_bytes(), journal]);
    }
    Folder::with("c.hits", b"notes").refuses(QUERY_1, &["c.hits exists"]);
}

#[test]
fn a_mutated_checkpoint_is_refused_or_changes_nothing() {
    let expected = with_checkpoint(VERSION_1.as_bytes(), JOURNAL_1).text(QUERY_1, 0);
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..100 {
        let mut files = [VERSION_1.as_bytes().to_vec(), JOURNAL_1.to_vec()];
        let file = &mut files[usize::from(random.u8(..5) == 0)];
        let at = random.usize(..file.len());
        match random.u8(..4) {
            0 => file.truncate(at),
            1 => file.insert(at, random.choice(*b"0 9-.e\"[").unwrap()),
            2 => _ = file.remove(at),
            _ => file[at] ^= 1 << random.u8(..8),
        }
        let output = with_checkpoint(&files[0], &files[1]).command(QUERY_1).output().unwrap();
        let outcome = (output.status.code(), &*String::from_utf8(output.stdout).unwrap());
        assert!([(Some(2), ""), (Some(0), &expected)].contains(&outcome), "{files:?}");
    }
}

#[test]
fn bad_queries_name_their_cause_and_keep_old_files() {
    let folder = Folder::with("old.csv", b"kept");
    folder.write("typo.txt", b"##\r\n#o\r\n");
    folder.write("huge.txt", &[b'#'; 100_000]);
    for (options, words) in [
        ("--size 9", &["size is 9"][..]),
        ("--size 2 --seeds 0", &["number of seeds"]),
        ("--size 2 --x0 2147483647 --z0 0 --width 1 --height 1", &["x = 2147483648", "32-bit"]),
        ("--threshold 222", &["221 chunks"]),
        ("--pattern typo.txt", &["typo.txt", "line 2, column 2", "'o'"]),
        ("--pattern huge.txt", &["huge.txt", "64 KiB"]),
        ("--pattern absent.txt", &["absent.txt"]),
        ("--size 2 --png absent/map.png", &["map.png", "cannot write"]),
        ("--size 2 --checkpoint ./old.csv", &["old.csv", "twice"]),
        ("--pattern old.csv", &["old.csv", "twice"]),
    ] {
        folder.refuses(&format!("search --seed 1 --out old.csv {options}"), words);
    }
    folder.refusal("search --size 2 --seed 1 --x0 5", &["--z0", "--width"]);
    folder
        .refusal("search --size 2 --seed 1 --x0 2147483648 --z0 0 --width 1 --height 1", &["--x0"]);
    folder.refusal("search --top 2 --seed 1 --seeds 2", &["--seeds"]);
    folder.refusal("search --size 2", &["--seed"]);
    assert_eq!((folder.read("old.csv"), folder.file_count()), (b"kept".to_vec(), 3));
}
