//! Every way to store an array gives the result of the plainest.

use crate::files::{Problem, npy, npy_as, npz, ramp};
use crate::harness::{DEVICES, Folder, assert_near, column};
use ndarray::{Array2, Array3};

const SIGNED: [&str; 7] = ["i1", "i2", "i4", "i8", "f2", "f4", "f8"];
const UNSIGNED: [&str; 5] = ["b1", "u1", "u2", "u4", "u8"];

fn layouts(kinds: &[&str]) -> Vec<(String, bool)> {
    let orders = [('<', false), ('<', true), ('>', false), ('>', true)];
    kinds
        .iter()
        .flat_map(|kind| orders.map(|(end, order)| (format!("{end}{kind}"), order)))
        .collect()
}

#[test]
fn solve_reads_every_signed_type_in_every_layout() {
    let problem =
        Problem::closed_box(3, 5).scaled("b", &[1.0, -2.0]).with("mask", -Array2::ones((3, 5)));
    for (descriptor, fortran) in layouts(&SIGNED) {
        let archive = problem.npz_with(|_, array| npy_as(array, &descriptor, fortran));
        let folder = Folder::with("p.npz", &archive);
        folder.json("solve p.npz --out x.npy --device cpu", 0);
        assert_near(&folder.array("x.npy"), &ramp(3, 5, &[1.0, -2.0]));
    }
}

#[test]
fn keff_reads_every_unsigned_type_in_every_layout() {
    // Lane `l` has `l + 1` open rows out of four.
    let k = Array3::from_shape_fn((2, 4, 3), |(lane, y, _)| f64::from(y <= lane));
    for (descriptor, fortran) in layouts(&UNSIGNED) {
        let value = if descriptor.ends_with("b1") { 1.0 } else { 200.0 };
        let folder = Folder::with("k.npy", &npy_as(&(&k * value), &descriptor, fortran));
        let keff = column(&folder.json("keff k.npy --device cpu", 0), "keff");
        assert_near(
            keff.iter().flat_map(|keff| keff.as_f64()).collect::<Vec<_>>().iter(),
            &[value / 4.0, value / 2.0],
        );
    }
}

#[test]
fn a_large_array_reads_the_same_from_a_file_and_from_archives_of_any_name() {
    let k = npy(&Array2::from_shape_fn((150, 300), |(y, _)| y as f64));
    let folder = Folder::with("k.npy", &k);
    folder.write("PLAIN.NPZ", &npz([("arr_0", k.clone())], false));
    folder.write("größe", &npz([("pore", k)], true));
    for name in ["k.npy", "PLAIN.NPZ", "größe"] {
        let report = folder.json(&format!("keff {name}"), 0);
        assert_near(&report["lanes"][0]["keff"].as_f64(), &[74.5]);
    }
}

#[test]
fn paths_may_hold_spaces_and_any_letters() {
    let folder = Folder::new();
    std::fs::create_dir(folder.path("Mes données")).unwrap();
    let [problem, answer] = ["Mes données/問題 1.NPZ", "Mes données/la réponse.npy"];
    folder.write(problem, &Problem::closed_box(3, 5).npz());
    let output = folder.command("solve").args([problem, "--out", answer]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_near(&folder.array(answer), &ramp(3, 5, &[1.0]));
}

#[test]
fn an_array_that_many_threads_read_arrives_whole_and_is_checked_whole() {
    let f = Array2::from_shape_fn((1100, 2001), |(y, x)| (2001 * y + x) as f64);
    let mut archive = npz([("f", npy_as(&f, ">i4", true))], false);
    let folder = Folder::with("f.npz", &archive);
    folder.write("f.npy", &npy(&f));
    let copy = |name| format!("stencil jacobi {name} --rhs f.npy --sweeps 0 --out out.npy");
    for name in ["f.npy", "f.npz"] {
        folder.text(&copy(name), 0);
        assert!(folder.array("out.npy") == f.view().into_dyn(), "{name}");
    }
    let late = archive.len() - 1000;
    archive[late] ^= 1;
    folder.write("f.npz", &archive);
    folder.refuses(&copy("f.npz"), &["f.npz", "checksum"]);
}

#[test]
fn float32_values_saved_as_float64_are_refused_with_the_remedy() {
    let mut problem = Problem::closed_box(6, 8);
    problem
        .0
        .values_mut()
        .for_each(|array| array.mapv_inplace(|value| f64::from((0.1 * value) as f32)));
    let folder = Folder::with("p.npz", &problem.npz_with(|_, array| npy_as(array, "<f8", false)));
    problem.0.get_mut("ap").unwrap().mapv_inplace(|value| f64::from((value as f32).next_down()));
    let rounded = Folder::with("p.npz", &problem.npz_with(|_, array| npy_as(array, "<f8", false)));
    let output = rounded.command("solve p.npz --out x.npy").output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8(output.stderr).unwrap().contains("--rounding 1.2e-7"));
    for folder in [folder, rounded] {
        let report = folder.json("solve p.npz --out x.npy --rounding 1.2e-7", 0);
        assert_eq!(column(&report, "floating_components"), [1]);
    }
}

#[test]
fn a_diagonal_rounded_in_its_own_type_makes_no_sink() {
    let mut problem = Problem::closed_box(6, 8);
    problem.0.values_mut().for_each(|array| *array *= 0.1);
    for (faces, ap) in [("<f4", "<f4"), ("<f8", "<f4"), ("<f2", "<f2")] {
        let stored = |name: &str| if name == "ap" { ap } else { faces };
        let archive = problem.npz_with(|name, array| npy_as(array, stored(name), false));
        let folder = Folder::with("p.npz", &archive);
        for device in DEVICES {
            let report = folder.json(&format!("solve p.npz --out x.npy --device {device}"), 0);
            assert_eq!(column(&report, "floating_components"), [1], "{faces} and {ap}");
            assert_near(&folder.array("x.npy"), &ramp(6, 8, &[1.0]));
        }
    }
}
