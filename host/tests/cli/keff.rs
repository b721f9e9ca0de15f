use crate::files::npy;
use crate::harness::{DEVICES, Folder, assert_near, column};
use ndarray::{Array2, array};

#[test]
fn the_axis_and_ky_choose_the_faces_that_carry_the_flow() {
    let layers = Array2::from_shape_fn((4, 4), |(_, x)| if x < 2 { 1.0 } else { 100.0 });
    let folder = Folder::with("k.npy", &npy(&layers));
    folder.write("ky.npy", &npy(&(layers * 2.0)));
    let cases = [
        ("", 200.0 / 101.0),
        ("--axis y --dx 3", 50.5),
        ("--axis x --ky ky.npy", 200.0 / 101.0),
        ("--axis y --ky ky.npy", 101.0),
    ];
    for device in DEVICES {
        for (options, expected) in cases {
            let report = folder.json(&format!("keff k.npy --device {device} {options}"), 0);
            assert_eq!(report["device"], *device);
            assert_near(&report["lanes"][0]["keff"].as_f64(), &[expected]);
        }
    }
    assert!(folder.text("keff k.npy", 0).contains(" 1.9801980 "));
}

#[test]
fn each_lane_has_its_own_status() {
    let folder =
        Folder::with("k.npy", &npy(&array![[[2.0, 2.0]], [[1.0, 0.0]], [[f64::NAN, 1.0]]]));
    for device in DEVICES {
        let report = folder.json(&format!("keff k.npy --device {device}"), 1);
        assert_eq!(column(&report, "status"), ["converged", "converged", "non_finite"]);
        assert_near(&report["lanes"][0]["keff"].as_f64(), &[2.0]);
        assert_eq!(column(&report, "keff")[1..], [0.0.into(), serde_json::Value::Null]);

        let report = folder.json(&format!("keff k.npy --device {device} --tol 1e-20"), 1);
        assert_eq!(column(&report, "status"), ["not_converged", "converged", "non_finite"]);
    }
}

#[test]
fn all_layers_of_spe10_match_a_direct_solver() {
    let Some(data) = lanegrid_tests::data_file("spe10") else { return };
    let folder = Folder::with("k.npy", &std::fs::read(data.join("model2_kx.npy")).unwrap());
    let table = std::fs::read_to_string(data.join("keff.csv")).unwrap();
    for device in DEVICES {
        for (axis, field) in [("x", 1), ("y", 2)] {
            let line = format!("keff k.npy --axis {axis} --dx 20 --dy 10 --device {device}");
            let found = column(&folder.json(&line, 0), "keff");
            assert_eq!((found.len(), table.lines().count()), (85, 86));
            for (found, row) in found.iter().zip(table.lines().skip(1)) {
                let expected: f64 = row.split(',').nth(field).unwrap().parse().unwrap();
                let error = found.as_f64().unwrap() / expected - 1.0;
                assert!(error.abs() <= 1e-6, "{line}: {found} against {row}");
            }
        }
    }
}
