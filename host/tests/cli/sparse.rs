//! `lanegrid sparse`.

use crate::files::{npy, npy_as};
use crate::harness::{DEVICES, Folder};
use lanegrid_tests::data_file;
use ndarray::{Array1, array};
use ndarray_npy::ReadNpyExt;

const BANNER: &str = "%%MatrixMarket matrix coordinate real general\n";

fn with_matrix(lines: &str) -> Folder {
    Folder::with("a.mtx", format!("{BANNER}{lines}").as_bytes())
}

fn owners(folder: &Folder, device: &str) -> Vec<i64> {
    folder.text(&format!("sparse owners a.mtx --out rows.npy --device {device}"), 0);
    Array1::read_npy(&folder.read("rows.npy")[..]).unwrap().to_vec()
}

#[test]
fn real_files_give_their_known_sums() {
    let Some(table) = data_file("mtx/expected.csv") else { return };
    let text = std::fs::read_to_string(&table).unwrap();
    assert!(text.lines().count() > 1);
    for line in text.lines().skip(1) {
        let (name, numbers) = line.split_once(',').unwrap();
        let numbers = Vec::from_iter(numbers.split(',').map(|word| word.parse::<f64>().unwrap()));
        let [rows, columns, entries, sum, magnitude] = numbers[..] else { panic!("{line}") };
        let folder = Folder::with("a.mtx", &std::fs::read(table.with_file_name(name)).unwrap());
        let x = Array1::from_shape_fn(columns as usize, |j| (1 + j % 7) as f64);
        folder.write("x.npy", &npy(&x));
        for device in DEVICES {
            let command = format!("sparse spmv a.mtx --x x.npy --out y.npy --device {device}");
            assert_eq!(folder.json(&command, 0)["entries"], entries as u64, "{name}");
            let (y, owners) = (folder.array("y.npy"), owners(&folder, device));
            assert_eq!([y.len(), owners.len()], [rows as usize, entries as usize], "{name}");
            assert!((y.sum() - sum).abs() <= 1e-12 * magnitude, "{name}");
            assert!((y.abs().sum() - magnitude).abs() <= 1e-12 * magnitude, "{name}");
        }
    }
}

#[test]
fn the_product_keeps_float32_and_the_form_of_x() {
    let folder = with_matrix("3 2 4\n3 2 0.5\n1 1 2\n3 2 0.25\n1 2 1\n");
    folder.write("single.npy", &npy_as(&array![1.0, 4.0], ">f4", false));
    folder.write("column.npy", &npy_as(&array![[1.0], [4.0]], "<i2", false));
    for device in DEVICES {
        let line = |x| format!("sparse spmv a.mtx --x {x}.npy --out y.npy --device {device}");
        assert_eq!(folder.json(&line("single"), 0)["device"], *device);
        let y = Array1::<f32>::read_npy(&folder.read("y.npy")[..]).unwrap();
        assert_eq!(y, array![6.0, 0.0, 3.0]);
        folder.text(&line("column"), 0);
        assert_eq!(folder.array("y.npy"), array![[6.0], [0.0], [3.0]].into_dyn());
        assert_eq!(owners(&folder, device), [0, 0, 2]);
    }
}

#[test]
fn a_hypersparse_matrix_has_owners_but_no_dense_product() {
    let folder = with_matrix("1099511627776 2 3\n1099511627776 1 1\n6 1 1\n1099511627776 2 1\n");
    for device in DEVICES {
        assert_eq!(owners(&folder, device), [5, (1 << 40) - 1, (1 << 40) - 1]);
    }
    folder.write("x.npy", &npy(&array![1.0, 1.0]));
    folder.refuses("sparse spmv a.mtx --x x.npy --out y.npy", &["a.mtx", "too many rows"]);
}

#[test]
fn bad_sparse_input_names_the_file_and_leaves_the_old_output() {
    let folder = with_matrix("2 2 1\n1 2 1\n");
    folder.write("x.npy", &npy(&array![1.0, 1.0, 1.0]));
    folder.write("cut.mtx", format!("{BANNER}2 2 2\n1 2 1\n").as_bytes());
    folder.write("complex.mtx", BANNER.replace("real", "complex").as_bytes());
    folder.write("out.npy", b"old");
    for (arguments, words) in [
        ("spmv a.mtx --x x.npy", ["x.npy", "2 columns"]),
        ("owners cut.mtx", ["cut.mtx: line 3", "1 of its 2"]),
        ("owners complex.mtx", ["complex.mtx: line 1", "is complex"]),
        ("owners x.npy", ["x.npy: line 1", "banner"]),
        ("owners absent.mtx", ["absent.mtx", "os error"]),
    ] {
        folder.refuses(&format!("sparse {arguments} --out out.npy"), &words);
    }
    assert_eq!((folder.read("out.npy"), folder.file_count()), (b"old".to_vec(), 5));
}

#[test]
fn the_help_has_an_example_of_each_job() {
    for job in ["spmv", "owners"] {
        for help in ["--help", "sparse --help", &format!("sparse {job} --help")] {
            assert!(Folder::new().text(help, 0).contains(&format!("\n  lanegrid sparse {job}")));
        }
    }
}
