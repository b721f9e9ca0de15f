//! `demo`, `devices` and the help.

use crate::harness::{DEVICES, Folder, column};
use std::collections::HashSet;
use std::io::Cursor;

#[test]
fn the_demo_converges_and_draws_a_picture() {
    for device in DEVICES {
        let folder = Folder::new();
        let report = folder.json(&format!("demo --device {device} --out flow.png"), 0);
        assert_eq!(column(&report, "status"), ["converged"; 6]);

        let mut png = png::Decoder::new(Cursor::new(folder.read("flow.png"))).read_info().unwrap();
        let mut pixels = vec![0; png.output_buffer_size().unwrap()];
        png.next_frame(&mut pixels).unwrap();
        assert!(pixels.chunks(3).collect::<HashSet<_>>().len() > 1000, "the picture is flat");
    }
}

#[test]
fn the_demo_needs_no_options() {
    let folder = Folder::new();
    let table = folder.text("demo", 0);
    assert!(table.contains("maze") && table.contains("6 of 6 lanes converged"), "{table}");
    assert!(folder.read("demo.png").starts_with(b"\x89PNG"));
}

#[test]
fn devices_lists_each_gpu_or_says_what_to_do() {
    let folder = Folder::new();
    let (list, json) = (folder.text("devices", 0), folder.json("devices", 0));
    assert!(list.starts_with("cpu") && json["cpu"].is_string(), "{list}");
    if cfg!(feature = "cuda") {
        assert!(list.contains(json["gpus"][0].as_str().unwrap()), "{list}");
    } else {
        assert!(list.contains("--features cuda"), "{list}");
        assert!(list.contains(json["no_gpu"].as_str().unwrap()), "{list}");
    }
}

#[test]
fn cuda_never_falls_back() {
    let folder = Folder::new();
    let mut command = folder.command("demo --device cuda");
    let output = command.env("CUDA_VISIBLE_DEVICES", "").output().unwrap();
    assert_eq!((output.status.code(), folder.file_count()), (Some(2), 0));
    assert!(String::from_utf8(output.stderr).unwrap().contains("no GPU"));
}

#[test]
fn the_help_has_an_example_of_each_command() {
    let folder = Folder::new();
    for command in ["solve", "keff", "stencil", "stencil jacobi", "stencil star", "demo", "devices"]
    {
        for help in ["--help".to_owned(), format!("{command} --help")] {
            assert!(folder.text(&help, 0).contains(&format!("\n  lanegrid {command}")), "{help}");
        }
    }
}
