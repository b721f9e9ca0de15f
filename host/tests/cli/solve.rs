//! `lanegrid solve`.

use crate::files::{Problem, npy, ramp};
use crate::harness::{DEVICES, Folder, assert_near, column};

const SOLVE: &str = "solve p.npz --out x.npy";

#[test]
fn one_lane_gives_its_answer_and_a_full_report() {
    let folder = Folder::with("p.npz", &Problem::closed_box(20, 24).npz());
    for device in DEVICES {
        let report = folder.json(&format!("{SOLVE} --device {device} --tol 1e-10 --repeat 2"), 0);
        let x = folder.array("x.npy");
        assert_eq!(x.shape(), [20, 24]);
        assert_near(&x, &ramp(20, 24, &[1.0]));
        assert_eq!(report["device"], *device);
        assert!(["setup_ms", "solve_ms"].iter().all(|time| report[time].as_f64() > Some(0.0)));
        assert_eq!(column(&report, "status"), ["converged"]);
        assert_eq!(column(&report, "floating_components"), [1]);
        assert!((1..=15).contains(&report["lanes"][0]["iterations"].as_u64().unwrap()));
        assert!(report["lanes"][0]["residual"].as_f64().unwrap() <= 1e-10);
        assert_eq!(folder.file_count(), 2, "a draft was left behind");
    }
}

#[test]
fn an_array_without_the_lane_axis_is_shared() {
    let shared_operator = Problem::closed_box(5, 7).scaled("b", &[1.0, 0.5, 0.25]);
    let shared_b = ["ae", "aw", "an", "as_", "ap"]
        .into_iter()
        .fold(Problem::closed_box(5, 7), |problem, name| problem.scaled(name, &[1.0, 2.0, 4.0]));
    let mixed = shared_operator.clone().with("mask", ndarray::Array3::ones((3, 5, 7)));
    for problem in [shared_operator, shared_b, mixed] {
        let folder = Folder::with("p.npz", &problem.npz());
        for device in DEVICES {
            folder.json(&format!("{SOLVE} --device {device}"), 0);
            let x = folder.array("x.npy");
            assert_eq!(x.shape(), [3, 5, 7]);
            assert_near(&x, &ramp(5, 7, &[1.0, 0.5, 0.25]));
        }
    }
}

#[test]
fn an_incompatible_lane_gets_the_least_squares_answer() {
    let folder = Folder::with("p.npz", &Problem::pockets().npz());
    for device in DEVICES {
        let report = folder.json(&format!("{SOLVE} --device {device}"), 1);
        assert_near(&folder.array("x.npy"), &[0.5, -0.5, 0.0, 0.5, -0.5]);
        assert_eq!(column(&report, "status"), ["incompatible"]);
        assert_eq!(column(&report, "floating_components"), [2]);
        assert_near(&report["lanes"][0]["removed"].as_f64(), &[(8.0_f64 / 12.0).sqrt()]);
    }
    assert!(folder.text(SOLVE, 1).contains("8.2e-1"), "the table omits what was removed");
}

#[test]
fn a_non_finite_lane_has_a_null_residual_and_spares_the_others() {
    let folder =
        Folder::with("p.npz", &Problem::closed_box(1, 4).scaled("b", &[f64::NAN, 2.0]).npz());
    for device in DEVICES {
        let report = folder.json(&format!("{SOLVE} --device {device}"), 1);
        assert_eq!(column(&report, "status"), ["non_finite", "converged"]);
        assert_eq!(report["lanes"][0].get("residual"), Some(&serde_json::Value::Null));
        assert_near(folder.array("x.npy").iter().skip(4), &ramp(1, 4, &[2.0]));
    }
}

#[test]
fn the_iteration_limit_still_gives_an_iterate() {
    let folder = Folder::with("p.npz", &Problem::closed_box(40, 48).npz());
    for device in DEVICES {
        let report = folder.json(&format!("{SOLVE} --device {device} --max-iterations 1"), 1);
        assert_eq!(column(&report, "status"), ["not_converged"]);
        assert_eq!(column(&report, "iterations"), [1]);
        assert!(folder.array("x.npy").iter().all(|value| value.is_finite()));
    }
}

fn many_lanes_with_one_bad() -> Folder {
    let mut factors = vec![1.0; 3000];
    factors[1234] = f64::INFINITY;
    Folder::with("p.npz", &Problem::closed_box(1, 4).scaled("b", &factors).npz())
}

#[test]
fn a_long_table_is_cut_but_keeps_the_lanes_that_failed() {
    let table = many_lanes_with_one_bad().text(SOLVE, 1);
    assert!(table.lines().count() < 30, "{table}");
    assert!(table.contains("1234  non_finite"), "{table}");
    assert!(table.contains("2999 of 3000 lanes converged"), "{table}");
}

#[test]
fn a_closed_pipe_ends_quietly_with_the_usual_status() {
    let folder = many_lanes_with_one_bad();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = folder.command(SOLVE).arg("--json").stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(1), &b""[..]));
    assert_eq!(folder.array("x.npy").shape(), [3000, 1, 4]);
}

#[cfg(unix)]
#[test]
fn replacing_an_output_keeps_its_link_and_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = Folder::with("p.npz", &Problem::closed_box(1, 4).npz());
    folder.write("target.npy", b"old");
    std::fs::set_permissions(folder.path("target.npy"), PermissionsExt::from_mode(0o640)).unwrap();
    symlink("target.npy", folder.path("x.npy")).unwrap();
    folder.text(SOLVE, 0);
    assert_near(&folder.array("target.npy"), &ramp(1, 4, &[1.0]));
    assert_eq!(folder.path("target.npy").metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_guess_is_where_the_solve_starts() {
    let folder = Folder::with("p.npz", &Problem::closed_box(20, 24).scaled("b", &[1.0, 2.0]).npz());
    let exact = ndarray::Array::from_shape_vec((20, 24), ramp(20, 24, &[1.0])).unwrap();
    folder.write("x0.npy", &npy(&(&exact + 5.0)));
    folder.write("wide.npy", &npy(&exact.t().to_owned()));
    for device in DEVICES {
        let report = folder.json(
            &format!("solve p.npz --out x.npy --guess x0.npy --repeat 2 --device {device}"),
            0,
        );
        assert!(column(&report, "iterations")[0] == 0 && column(&report, "iterations")[1] != 0);
        assert_near(&folder.array("x.npy"), &ramp(20, 24, &[1.0, 2.0]));
    }
    folder.text("solve p.npz --out x.npy --guess x.npy", 0);
    folder.refuses("solve p.npz --out p.npz", &["p.npz", "named twice"]);
    folder.refuses("solve p.npz --out x --png x", &["named twice"]);
    folder.refuses("solve p.npz --out x.npy --guess wide.npy", &["wide.npy", "[24, 20]"]);
}

#[test]
fn at_and_ab_make_a_volume_whose_ends_may_be_joined() {
    // Five planes in a ring, with a source in the first and a drain in the third.
    let along_z = |values: [f64; 5]| ndarray::Array3::from_shape_fn((5, 2, 3), |(z, ..)| values[z]);
    let ring = ["ae", "aw", "an", "as_"]
        .into_iter()
        .fold(Problem::closed_box(1, 1), |ring, name| ring.with(name, along_z([0.0; 5])));
    let ring = ring
        .with("at", along_z([1.0; 5]))
        .with("ab", along_z([1.0; 5]))
        .with("ap", along_z([2.0; 5]));
    let folder = Folder::with("p.npz", &ring.with("b", along_z([5.0, 0.0, -5.0, 0.0, 0.0])).npz());
    for device in DEVICES {
        folder.text(
            &format!("solve p.npz --out x.npy --periodic x,z --png x.png --device {device}"),
            0,
        );
        assert_eq!(folder.array("x.npy").shape(), [5, 2, 3]);
        assert_near(
            &folder.array("x.npy"),
            along_z([3.0, 0.0, -3.0, -1.0, 1.0]).as_slice().unwrap(),
        );
        assert!(folder.colours("x.png") > 5);
    }
    folder.refuses(
        "solve p.npz --out x.npy",
        &["p.npz", "cell [0, 0, 0]", "ab points out of the grid"],
    );
}
