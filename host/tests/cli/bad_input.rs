//! Bad input gets exit status 2 and one message that names the file and the cause.

use crate::files::{Problem, header, npy, npz, npz_claiming, png_claiming, png_with};
use crate::harness::{DEVICES, Folder};
use ndarray::{Array1, Array2, Array3, array};

#[test]
fn bad_arrays_are_refused_in_files_and_in_archives() {
    let good = npy(&Array2::ones((4, 4)));
    let with_data = |header: Vec<u8>| [header, vec![0; 64]].concat();
    let cases = [
        (good[..good.len() - 1].to_vec(), "truncated"),
        (good[..20].to_vec(), "header is truncated"),
        ([&good[..], b"more"].concat(), "damaged"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff{".to_vec(), "header is truncated"),
        (with_data(header("<f8", false, &[1 << 20, 1 << 20])), "truncated"),
        (with_data(header("<f8", false, &[1 << 62, 1 << 62, 1 << 62])), "truncated"),
        (header("<f8", false, &[0, 1 << 62]), "empty"),
        (with_data(header("<c16", false, &[2, 2])), "complex"),
        (with_data(header("<f16", false, &[2, 2])), "long double"),
        (with_data(header("|O", false, &[2, 4])), "expected a real"),
        (npy(&Array1::ones(4)), "shape [4]"),
    ];
    for (bytes, cause) in cases {
        let folder = Folder::with("k.npy", &bytes);
        folder.refuses("keff k.npy", &["k.npy", cause]);
        folder.write("k.npz", &npz([("field", bytes)], true));
        folder.refuses("keff k.npz", &["k.npz: field", cause]);
    }
}

#[test]
fn bad_files_are_refused() {
    let k = npy(&Array2::ones((20, 20)));
    let archive = npz([("k", k.clone())], false);
    let mut flipped = archive.clone();
    flipped[archive.len() / 2] ^= 1;
    let cases = [
        (Vec::new(), "empty"),
        (b"1,2\n3,4\n".to_vec(), "not a NumPy"),
        (archive[..archive.len() / 2].to_vec(), "truncated"),
        (flipped, "damaged"),
        (npz([("kx", k.clone()), ("ky", k.clone())], false), "expected one array"),
    ];
    for (bytes, cause) in cases {
        Folder::with("input", &bytes).refuses("keff input", &["input", cause]);
    }
    let folder = Folder::with("k.npy", &k);
    folder.refuses("keff absent.npy", &["absent.npy", "os error 2"]);
    folder.refuses("keff .", &["holds no .png"]);
    folder.refuses("solve . --out x.npy", &["not a regular file"]);
    folder.refuses("solve k.npy --out x.npy", &["k.npy", "expected an .npz"]);
}

#[test]
fn an_archive_that_promises_more_than_it_can_hold_is_refused() {
    let bytes = header("<f8", false, &[20_000, 20_000]);
    for compress in [false, true] {
        let archive = npz_claiming(bytes.clone(), bytes.len() + 20_000 * 20_000 * 8, compress);
        Folder::with("k.npz", &archive).refuses("keff k.npz", &["k.npz", "damaged"]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn files_that_promise_or_unpack_to_too_much_take_little_time_and_memory() {
    const MEMORY: usize = 256 << 20;
    let small = npy(&Array2::ones((4, 4)));
    let padded = [&small[..], &vec![0; MEMORY]].concat();
    let vast = header("<f8", false, &[20_000, 20_000]);
    let blank = png_with([1 << 14; 2], &vec![0; MEMORY], |_| {});
    let matrix = "%%MatrixMarket matrix coordinate real general\n9 9 9000000000\n1 1 1\n";
    let cases = [
        ("keff", vast.clone(), 2, "truncated"),
        ("keff", npz_claiming(vast.clone(), vast.len() + 20_000 * 20_000 * 8, true), 2, "damaged"),
        ("keff", npz([("k", padded.clone())], true), 2, "damaged"),
        ("keff", npz_claiming(padded, small.len(), true), 2, "damaged"),
        ("keff", png_claiming(png_with([1, 1], &[0], |_| {}), 25_000), 2, "cannot hold"),
        ("keff", blank.clone(), 2, "memory"),
        // What follows a PNG's last row is passed over.
        ("keff", png_claiming(blank, 4), 0, ""),
        ("sparse owners --out rows.npy", matrix.into(), 2, "ends after 1 of"),
    ];
    for (job, bytes, status, cause) in cases {
        let limits = format!("ulimit -v {}; ulimit -t 2", MEMORY >> 10);
        let folder = Folder::with("input", &bytes);
        let mut shell = folder.shell(&format!("{limits}; exec \"$0\" {job} input --device cpu"));
        let output = shell.env("RAYON_NUM_THREADS", "1").output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(status), "{cause}: {message}");
        assert!(message.contains(cause) && message.contains("input") == (status == 2), "{message}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn valid_files_whose_arrays_together_exceed_the_memory_are_refused() {
    // Each of these has 48 Mi cells of one byte, so 384 MiB as float64.
    let zeros = |shape: &[usize]| [header("|u1", false, shape), vec![0; 48 << 20]].concat();
    let (batch, lane) = (zeros(&[768, 256, 256]), npy(&Array2::zeros((256, 256))));
    let coefficients = ["ae", "aw", "an", "as_", "ap"].map(|name| (name, lane.clone()));
    let problem = npz(coefficients.into_iter().chain([("b", batch.clone())]), true);
    let folder = Folder::with("p.npz", &problem);
    folder.write("k.npz", &npz([("k", batch)], true));
    folder.write("f.npz", &npz([("f", zeros(&[6144, 8192]))], true));
    let image = png_with([256, 256], &[0; 256 * 256], |_| {});
    std::fs::create_dir(folder.path("slices")).unwrap();
    (0..768).for_each(|slice| folder.write(&format!("slices/{slice}.png"), &image));

    let cases = [
        ("solve p.npz --out x.npy", "p.npz", 771, 512),
        ("solve p.npz --out x.npy --guess k.npz", "p.npz", 1155, 1024),
        ("keff k.npz --ky k.npz", "k.npz: k", 384, 320),
        ("keff slices --black 2", "slices", 432, 400),
        ("stencil jacobi f.npz --rhs f.npz --sweeps 1 --out x.npy", "f.npz: f", 1152, 1024),
        ("stencil star k.npz --out x.npy", "k.npz: k", 762, 512),
    ];
    for (line, label, needed, available) in cases {
        let script = format!("ulimit -v {}; exec \"$0\" {line} --device cpu", available << 10);
        let output = folder.shell(&script).env("RAYON_NUM_THREADS", "1").output().unwrap();
        let expected = format!(
            "error: {label}: the arrays need {needed} MiB of host memory, \
             but {available} MiB are available\n"
        );
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!((output.status.code(), message), (Some(2), expected), "{line}");
    }
}

#[test]
fn a_bad_problem_is_refused_and_the_old_output_survives() {
    let good = || Problem::closed_box(1, 4);
    let mut without_ap = good();
    without_ap.0.remove("ap");
    let cases = [
        (without_ap, "no array `ap`"),
        (good().with("at", Array2::zeros((1, 4))), "no array `ab`"),
        (good().with("b", Array2::zeros((4, 1))), "b has shape [4, 1]"),
        (good().with("b", Array1::zeros(4)), "b has shape [4]"),
        (good().scaled("ap", &[1.0; 2]).scaled("b", &[1.0; 3]), "b has shape [3, 1, 4]"),
        (good().with("mask", array![[1.0, f64::NAN, 1.0, 1.0]]), "mask: holds a NaN"),
        (good().with("ae", array![[1.0, 0.5, 1.0, 0.0]]), "asymmetric"),
        (good().scaled("ap", &[1.0, 0.5]), "lane 1, cell [0, 0]"),
    ];
    for (problem, cause) in cases {
        let folder = Folder::with("p.npz", &problem.npz());
        folder.write("x.npy", b"old");
        for device in DEVICES {
            let line = format!("solve p.npz --out x.npy --json --device {device}");
            folder.refuses(&line, &["p.npz", cause]);
        }
        assert_eq!((folder.read("x.npy"), folder.file_count()), (b"old".to_vec(), 2));
    }
}

#[cfg(unix)]
#[test]
fn the_old_output_survives_a_write_that_fails_half_way() {
    let folder = Folder::with("p.npz", &Problem::closed_box(40, 48).npz());
    folder.write("x.npy", b"old");
    let script = "trap '' XFSZ; ulimit -f 4; exec \"$0\" solve p.npz --out x.npy --device cpu";
    let output = folder.shell(script).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8(output.stderr).unwrap().contains("x.npy: cannot write"));
    assert_eq!((folder.read("x.npy"), folder.file_count()), (b"old".to_vec(), 2));
}

#[cfg(target_os = "linux")]
#[test]
fn the_old_output_survives_a_kill_half_way_through_the_write() {
    let folder = Folder::with("p.npz", &Problem::closed_box(40, 48).npz());
    folder.write("x.npy", b"old");
    // The system kills a process whose file outgrows the limit, unless it ignores that signal.
    let script = "ulimit -c 0; ulimit -f 4; \
        exec env --default-signal=XFSZ \"$0\" solve p.npz --out x.npy --device cpu";
    assert_eq!(folder.shell(script).output().unwrap().status.code(), None);
    assert_eq!(folder.read("x.npy"), b"old");
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    let folder = Folder::with("p.npz", &Problem::closed_box(4, 4).npz());
    folder.refuses("solve p.npz --out /dev/full", &["/dev/full: cannot write", "os error 28"]);
}

#[test]
fn an_unwritable_output_is_found_before_the_input_is_read() {
    let folder = Folder::new();
    for out in ["absent/x.npy", "absent/", "."] {
        folder.refuses(&format!("solve absent.npz --out {out}"), &[out, "cannot write"]);
        folder.refuses(&format!("demo --out {out}"), &[out, "cannot write"]);
    }
}

#[test]
fn keff_names_the_field_at_fault() {
    let mut negative = Array3::ones((2, 3, 4));
    let folder = Folder::with("good.npy", &npy(&negative));
    negative[[1, 2, 0]] = -1.0;
    folder.write("negative.npy", &npy(&negative));
    folder.write("small.npy", &npy(&Array2::ones((2, 2))));
    let place = "negative.npy: lane 1, cell [2, 0]";
    folder.refuses("keff negative.npy --ky good.npy", &[place, "k is negative"]);
    folder.refuses("keff good.npy --ky negative.npy", &[place, "ky is negative"]);
    folder.refuses("keff good.npy --ky small.npy", &["small.npy", "shape [2, 2]"]);
}

#[test]
fn bad_options_are_refused() {
    let folder = Folder::new();
    for value in ["nan", "inf", "0", "-1", "small"] {
        for start in ["solve p --out x --tol", "keff k --tol", "keff k --dx", "keff k --dy"] {
            folder.refusal(&format!("{start} {value}"), &[value, "positive"]);
        }
    }
    folder.refusal("solve p --out x --repeat 0", &["--repeat"]);
    folder.refusal("solve p", &["--out"]);
    folder.refusal("keff k --axis z", &["--axis"]);
    folder.refusal("demo --device tpu", &["--device"]);
}
