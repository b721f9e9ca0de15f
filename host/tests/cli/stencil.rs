//! `lanegrid stencil`.

use crate::files::{npy, npy_as};
use crate::harness::{DEVICES, Folder};
use ndarray::{Array2, Array3, ArrayD, array};
use ndarray_npy::ReadNpyExt;

#[test]
fn jacobi_takes_dx_along_the_last_index_and_keeps_float32() {
    let f = array![[0., 10., 0.], [0., 0., 20.], [0., 0., 0.]];
    let folder = Folder::with("f.npy", &npy_as(&f, "<f4", true));
    folder.write("rhs.npy", &npy(&Array2::from_elem((3, 3), 2.5)));
    for device in DEVICES {
        let line = format!(
            "stencil jacobi f.npy --rhs rhs.npy --sweeps 3 --dx 2 --out out.npy --device {device}"
        );
        assert_eq!(folder.json(&line, 0)["device"], *device);
        let out = ArrayD::<f32>::read_npy(&folder.read("out.npy")[..]).unwrap();
        // (20 / 4 + 10 − 2.5) / (2 / 4 + 2)
        assert!((out[[1, 1]] - 5.0).abs() < 1e-6 && out[[1, 2]] == 20.0, "{out}");
    }
}

#[test]
fn the_star_reads_either_order_and_any_type() {
    let b = Array3::from_shape_fn((5, 4, 3), |(i, j, k)| (100 * i + 10 * j + k) as f64);
    let expected =
        Array3::from_shape_fn((3, 2, 1), |cell| (7.0 * b[cell] + 333.0) / 4.0).into_dyn();
    for (descriptor, fortran) in [("<f8", false), (">f8", true), ("<i4", false)] {
        let folder = Folder::with("b.npy", &npy_as(&b, descriptor, fortran));
        for device in DEVICES {
            folder.text(&format!("stencil star b.npy --out a.npy --device {device}"), 0);
            assert_eq!(folder.array("a.npy"), expected);
        }
    }
}

#[test]
fn only_the_relaxed_array_may_be_replaced() {
    let folder = Folder::with("f.npy", &npy(&Array2::zeros((3, 3))));
    folder.write("rhs.npy", &npy(&Array2::from_elem((3, 3), -4.0)));
    folder.write("b.npy", &npy(&Array3::ones((3, 3, 3))));
    let jacobi = "stencil jacobi f.npy --rhs rhs.npy --sweeps 1 --out";
    folder.refuses(&format!("{jacobi} rhs.npy"), &["rhs.npy", "named twice"]);
    folder.refuses("stencil star b.npy --out ./b.npy", &["b.npy", "named twice"]);
    folder.text(&format!("{jacobi} f.npy"), 0);
    assert_eq!(folder.array("f.npy")[[1, 1]], 1.0);
}

#[test]
fn arrays_without_an_interior_are_valid() {
    let folder = Folder::with("thin.npy", &npy(&Array3::ones((4, 2, 4))));
    folder.text("stencil star thin.npy --out a.npy", 0);
    assert_eq!(folder.array("a.npy").shape(), [2, 0, 2]);
    for shape in [(2, 5), (0, 5)] {
        folder.write("f.npy", &npy(&Array2::ones(shape)));
        folder.text("stencil jacobi f.npy --rhs f.npy --sweeps 2 --out out.npy", 0);
        assert_eq!(folder.array("out.npy"), Array2::<f64>::ones(shape).into_dyn());
    }
}

#[test]
fn bad_stencil_input_names_the_file_and_the_cause() {
    let folder = Folder::with("f.npy", &npy(&Array2::ones((3, 4))));
    folder.write("rhs.npy", &npy(&Array2::ones((4, 3))));
    folder.refuses(
        "stencil jacobi f.npy --rhs rhs.npy --sweeps 1 --out o.npy",
        &["rhs.npy", "[4, 3]", "[3, 4]"],
    );
    folder.refusal(
        "stencil jacobi f.npy --rhs f.npy --sweeps 1 --dy 0 --out o.npy",
        &["--dy", "positive"],
    );
    folder.refuses("stencil star f.npy --out o.npy", &["f.npy", "3 axes"]);
}
