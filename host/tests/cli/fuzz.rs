//! Damaged files end in a result or in one message, never in a panic.
//!
//! `LANEGRID_FUZZ_ROUNDS` lengthens the run.

use crate::files::{Problem, npy_as, npz, png, speckled};
use crate::harness::Folder;
use crate::images::tiff;
use ndarray::{Axis, Ix3};
use tiff::encoder::Compression;

/// Overwrites, drops or repeats a few bytes.
fn damage(bytes: &mut Vec<u8>, rng: &mut fastrand::Rng) {
    for _ in 0..rng.u32(1..4) {
        let at = rng.usize(..bytes.len());
        match rng.u32(..8) {
            0 => bytes.truncate(at + 1),
            1 => bytes.insert(at, bytes[at]),
            2 => bytes[at] = rng.u8(b'0'..=b'9'),
            3 => bytes[at] = 0,
            4 => bytes[at] = 0xff,
            _ => bytes[at] ^= 1 << rng.u32(..8),
        }
    }
}

/// Makes the checksums of a PNG's chunks right again, so that the damage gets past them.
fn reseal(png: &mut [u8]) {
    let mut start = 8;
    while let Some(&length) = png.get(start..).and_then(|rest| rest.first_chunk()) {
        let end = start + 8 + u32::from_be_bytes(length) as usize;
        if end + 4 > png.len() {
            return;
        }
        let checksum = crc32fast::hash(&png[start + 4..end]);
        png[end..end + 4].copy_from_slice(&checksum.to_be_bytes());
        start = end + 4;
    }
}

#[test]
fn damaged_files_never_crash_the_command() {
    let k = speckled(&[3, 4, 5]).into_dimensionality::<Ix3>().unwrap();
    let seeds = [
        ("keff input", npy_as(&k, ">f2", true)),
        ("keff input --volume", npz([("k", npy_as(&k, "|u1", false))], true)),
        ("solve input --out x.npy", Problem::pockets().npz()),
        ("keff input", png(k.index_axis(Axis(0), 0))),
        ("keff input --volume", tiff(&k, Compression::Uncompressed)),
        ("keff input", tiff(&k, Compression::Lzw)),
    ];
    let rounds = std::env::var("LANEGRID_FUZZ_ROUNDS").map_or(50, |rounds| rounds.parse().unwrap());
    let (folder, mut rng, mut refusals) = (Folder::new(), fastrand::Rng::with_seed(0), 0);
    for (round, (line, seed)) in seeds.iter().cycle().take(rounds * seeds.len()).enumerate() {
        let mut bytes = seed.clone();
        damage(&mut bytes, &mut rng);
        if bytes.starts_with(b"\x89PNG") {
            reseal(&mut bytes);
        }
        folder.write("input", &bytes);
        let output = folder.command(&format!("{line} --device cpu")).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        let is_refusal = message.lines().count() == 1 && message.starts_with("error: input");
        let is_orderly = match output.status.code() {
            Some(0 | 1) => message.is_empty(),
            status => status == Some(2) && is_refusal,
        };
        assert!(is_orderly, "round {round}, {line}: {}, {message}", output.status);
        refusals += usize::from(is_refusal);
    }
    assert!((rounds..rounds * seeds.len()).contains(&refusals), "{refusals} refusals");
}
