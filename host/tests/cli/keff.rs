//! `lanegrid keff`.

use crate::files::npy;
use crate::harness::{DEVICES, Folder, assert_near, column};
use ndarray::{Array2, array};
use std::collections::HashMap;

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
    let rows = table(&data.join("keff.csv"));
    for device in DEVICES {
        for axis in ["x", "y"] {
            let line = format!("keff k.npy --axis {axis} --dx 20 --dy 10 --device {device}");
            let found = column(&folder.json(&line, 0), "keff");
            assert_eq!((found.len(), rows.len()), (85, 85));
            for (found, row) in found.iter().zip(&rows) {
                let expected: f64 = row[&format!("keff_{axis}")].parse().unwrap();
                let error = found.as_f64().unwrap() / expected - 1.0;
                assert!(error.abs() <= 1e-6, "{line}: {found} against {expected}");
            }
        }
    }
}

/// The rows of a table of the real data, by their headings.
fn table(path: &std::path::Path) -> Vec<HashMap<String, String>> {
    let text = std::fs::read_to_string(path).unwrap();
    let fields = |line: &str| line.split(',').map(str::to_owned).collect::<Vec<_>>();
    let headings = fields(text.lines().next().unwrap());
    text.lines().skip(1).map(|line| headings.iter().cloned().zip(fields(line)).collect()).collect()
}

#[track_caller]
fn assert_row(folder: &Folder, line: &str, row: &HashMap<String, String>, axes: &[&str]) {
    let number = |heading: &str| row.get(heading).map_or(1.0, |text| text.parse::<f64>().unwrap());
    for (device, axis) in
        DEVICES.iter().flat_map(|device| axes.iter().map(move |axis| (device, axis)))
    {
        let lane = &folder.json(&format!("{line} --axis {axis} --device {device}"), 0)["lanes"][0];
        let (found, expected) = (lane["keff"].as_f64().unwrap(), number(&format!("keff_{axis}")));
        assert!((found - expected).abs() <= 1e-6 * expected, "{line} along {axis}: {lane}");
        if row.get("phase").is_none_or(|phase| phase != "two_phase") {
            let porosity = number("cells") / (number("nx") * number("ny") * number("nz"));
            assert_eq!(
                lane["porosity"].as_f64().map(|found| (found - porosity).abs() < 1e-15),
                Some(true)
            );
            assert_eq!(lane["tortuosity"].is_null(), expected == 0.0);
        }
    }
}

#[test]
fn rock_slices_match_a_direct_solver() {
    let Some(data) = lanegrid_tests::data_file("rock") else { return };
    let rows = table(&data.join("slices.csv"));
    assert_eq!(rows.len(), 9);
    for row in rows {
        let folder = Folder::with("rock.png", &std::fs::read(data.join(&row["file"])).unwrap());
        let phases = HashMap::from([
            ("pore", ""),
            ("grain", "--black 1 --white 0"),
            ("two_phase", "--black 0.001"),
        ]);
        assert_row(
            &folder,
            &format!("keff rock.png {}", phases[&*row["phase"]]),
            &row,
            &["x", "y"],
        );
    }
}

#[test]
fn a_cube_of_sandstone_matches_another_solver() {
    let Some(data) = lanegrid_tests::data_file("rock") else { return };
    let row = &table(&data.join("cube.csv"))[0];
    let folder = Folder::with("cube.npz", &std::fs::read(data.join(&row["file"])).unwrap());
    assert_row(&folder, "keff cube.npz --volume", row, &["x", "y", "z"]);
}

#[test]
fn a_winding_channel_has_its_tortuosity_and_its_picture() {
    let rows = ["####.", "...#.", ".###.", ".#...", ".####"];
    let k = Array2::from_shape_fn((5, 5), |(y, x)| 3.0 * f64::from(rows[y].as_bytes()[x] == b'#'));
    let folder = Folder::with("k.npy", &npy(&k));
    let lane = &folder.json("keff k.npy --png flow.png", 0)["lanes"][0];
    // A channel that is `L` times as long as the box has a tortuosity factor of `L²`.
    assert_near(
        &["porosity", "tortuosity"].map(|field| lane[field].as_f64().unwrap()),
        &[0.52, 2.6 * 2.6],
    );
    assert!(folder.colours("flow.png") > 20);

    folder.write("ky.npy", &npy(&(&k + 1.0)));
    assert!(folder.json("keff k.npy --ky ky.npy", 0)["lanes"][0].get("porosity").is_none());
    folder.write("k.npy", &npy(&(k + 1.0)));
    let lane = &folder.json("keff k.npy", 0)["lanes"][0];
    assert!(lane.get("porosity").is_none() && lane.get("tortuosity").is_none());
}

#[test]
fn a_volume_has_its_own_options() {
    let layers =
        ndarray::Array3::from_shape_fn((4, 3, 5), |(z, ..)| if z < 2 { 1.0 } else { 100.0 });
    let folder = Folder::with("k.npy", &npy(&layers));
    folder.write("kz.npy", &npy(&(&layers * 2.0)));
    folder.write("bad.npy", &npy(&-&layers));
    for (options, expected) in [
        ("--axis y", 50.5),
        ("--axis z --dz 3", 200.0 / 101.0),
        ("--axis z --kz kz.npy --png k.png", 400.0 / 101.0),
    ] {
        let report = folder.json(&format!("keff k.npy --volume {options}"), 0);
        assert_near(
            &column(&report, "keff").iter().flat_map(|keff| keff.as_f64()).collect::<Vec<_>>(),
            &[expected],
        );
    }
    folder.refuses("keff k.npy --axis z", &["--volume"]);
    folder.refuses("keff k.npy --volume --kz bad.npy", &["bad.npy", "kz is negative"]);
    folder.refuses("keff k.npy --black 1", &["k.npy", "for images"]);
}
