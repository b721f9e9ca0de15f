//! `demo`, `bench`, `devices`, completions and the help.

use crate::harness::{DEVICES, Folder, column};

#[test]
fn the_demo_converges_and_draws_a_picture() {
    for device in DEVICES {
        let folder = Folder::new();
        let report = folder.json(&format!("demo --device {device} --out flow.png"), 0);
        assert_eq!(column(&report, "status"), ["converged"; 6]);
        assert!(folder.colours("flow.png") > 1000, "the picture is flat");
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
    let stencils = ["stencil", "stencil jacobi", "stencil star"];
    let sparse = ["sparse", "sparse spmv", "sparse owners"];
    let others = ["solve", "keff", "search", "demo", "bench", "devices", "completions"];
    for command in stencils.into_iter().chain(sparse).chain(others) {
        for help in ["--help".to_owned(), format!("{command} --help")] {
            assert!(folder.text(&help, 0).contains(&format!("\n  lanegrid {command}")), "{help}");
        }
    }
}

#[test]
fn completions_know_the_options() {
    for shell in ["bash", "zsh", "fish"] {
        assert!(Folder::new().text(&format!("completions {shell}"), 0).contains("max-iterations"));
    }
}

#[test]
fn bench_times_the_cases_that_are_named() {
    let folder = Folder::new();
    let report = folder.json("bench star 3-D", 0);
    let cases = report["cases"].as_array().unwrap();
    let names: Vec<_> = cases.iter().map(|case| &case["name"]).collect();
    assert_eq!(names, ["set-up 3-D", "solve 3-D", "star"]);
    assert!(cases[0]["floor_ms"].is_null() && cases[2]["floor_ms"].as_f64() > Some(0.0));
    folder.refuses("bench everything", &["everything", "spmv"]);
}

#[test]
fn a_tiny_job_does_not_wait_for_a_gpu() {
    let folder = Folder::with("p.npz", &crate::files::Problem::closed_box(20, 24).npz());
    assert_eq!(folder.json("solve p.npz --out x.npy", 0)["device"], "cpu");
}
