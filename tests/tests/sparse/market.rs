//! Matrix Market files.

use crate::matrices::{expected_triplets, times, triplets};
use lanegrid::sparse::{Matrix, MatrixError, Slicer};
use lanegrid::{Device, Error, Result};
use lanegrid_tests::seeded;
use nalgebra_sparse::{CooMatrix, CsrMatrix};
use proptest::prelude::*;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use std::fmt::Write;
use std::io::Read;

const GENERAL: &str = "%%MatrixMarket matrix coordinate real general\n";
const CLEAN: &str = "\
%%MatrixMarket matrix coordinate real symmetric
% A comment
3 3 3
1 1 1.5e1
3 1 -0.25
3 2 7
";
/// Each symmetry, and the factor of an entry's mirror image.
const MIRRORS: &[(&str, f64)] = &[("general", 0.0), ("symmetric", 1.0), ("skew-symmetric", -1.0)];

fn read(file: impl AsRef<[u8]>) -> Result<Matrix<'static, f64>> {
    Matrix::read_matrix_market(file.as_ref())
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, expected_line: u64, words: &str) {
    match result.map(drop) {
        Err(Error::Sparse(MatrixError::Malformed { line, cause })) => {
            assert!(line == expected_line && cause.contains(words), "line {line}: {cause}");
        }
        other => panic!("{other:?} does not say `{words}`"),
    }
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn every_kind_of_file_gives_nalgebras_matrix(
        is_array: bool,
        mirror in prop::sample::select(MIRRORS),
        side in prop_oneof![0..6_usize, 200..400_usize],
        seed: u64,
    ) {
        let (rng, (symmetry, sign)) = (&mut SmallRng::seed_from_u64(seed), mirror);
        let columns = if sign == 0.0 { side / 2 } else { side };
        let mut places = Vec::from_iter((0..columns).flat_map(|j| (0..side).map(move |i| (i, j))));
        places.retain(|(i, j)| sign == 0.0 || i > j || (i == j && sign > 0.0));
        let mut file = format!("%%MatrixMarket matrix array real {symmetry}\n{side} {columns}\n");
        if !is_array {
            places = places.iter().map(|_| places[rng.random_range(0..places.len())]).collect();
            file = format!("{} {}\n", file.replace("array", "coordinate").trim_end(), places.len());
        }
        let mut coo = CooMatrix::new(side, columns);
        for (i, j) in places {
            let value = f64::from(rng.random_range(-9999..9999)) / 64.0;
            if !is_array {
                write!(file, "{} {} ", i + 1, j + 1)?;
            }
            writeln!(file, "{value:e}")?;
            coo.push(i, j, value);
            if sign != 0.0 && i != j {
                coo.push(j, i, sign * value);
            }
        }
        let matrix = read(file)?;
        prop_assert_eq!(matrix.shape(), [side as u64, columns as u64]);
        prop_assert!(triplets(&matrix) == expected_triplets(&CsrMatrix::from(&coo)));
    }
}

#[test]
fn indices_of_every_length_are_read_exactly() -> Result<()> {
    let rng = &mut SmallRng::seed_from_u64(0);
    for side in [u32::MAX as usize, 1 << 32, i64::MAX as usize] {
        let mut index = || rng.random_range(0..side) >> rng.random_range(0..side.ilog2());
        let mut places = Vec::from_iter((0..500).map(|_| (index(), index(), 1.0)));
        places.push((side - 1, side - 1, 1.0));
        let lines =
            String::from_iter(places.iter().map(|(i, j, _)| format!("{} {} 1\n", i + 1, j + 1)));
        places.sort_by_key(|&(i, j, _)| (i, j));
        let same_places = places.chunk_by(|a, b| a == b);
        let summed = same_places.map(|same| (same[0].0, same[0].1, same.len() as f64));
        let matrix = read(format!("{GENERAL}{side} {side} 501\n{lines}"))?;
        assert_eq!(triplets(&matrix), Vec::from_iter(summed));
    }
    Ok(())
}

#[test]
fn files_as_people_save_them_give_the_clean_matrix() -> Result<()> {
    let expected = [(0, 0, 15.0), (0, 2, -0.25), (1, 2, 7.0), (2, 0, -0.25), (2, 1, 7.0)];
    let utf16 = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1 = CLEAN.bytes().map(|byte| if byte == b'A' { 0xc4 } else { byte }).collect();
    let texts = [
        CLEAN.to_owned(),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        format!("\u{feff}{CLEAN}"),
        format!("\n% A licence\n{CLEAN}"),
        CLEAN.to_uppercase(),
        CLEAN.trim_end().to_owned(),
        CLEAN.replace(' ', "\t"),
        CLEAN.replace('\n', " \n\n \t"),
        CLEAN.replace('\n', " % here\n% and there\n"),
        CLEAN.replace("e1", "D+01").replace("3 2 7", "+3 02 +7."),
        CLEAN.replace("3 1 -0", "1 3 -"),
        CLEAN.replace("real symmetric", "double hermitian"),
    ];
    for file in texts.map(String::into_bytes).into_iter().chain([utf16, latin1]) {
        assert_eq!(triplets(&read(&file)?), expected, "{}", file.escape_ascii());
    }
    let pattern =
        read("%%MatrixMarket matrix coordinate pattern general\r\n2 2 2\r\n2 1\r\n1 2\r\n")?;
    assert_eq!(triplets(&pattern), [(0, 1, 1.0), (1, 0, 1.0)]);
    let special = read(format!("{GENERAL}1 2 2\n1 1 -Inf\n1 2 nan\n"))?;
    assert!(special.values()[0] == f64::NEG_INFINITY && special.values()[1].is_nan());
    Ok(())
}

#[test]
fn a_refusal_names_the_line_and_the_cause() {
    for (from, to, line, words) in [
        (CLEAN, "", 1, "expected a banner"),
        ("%%MatrixMarket", "hello", 1, "found `hello`"),
        ("matrix", "vector", 1, "expected matrix"),
        ("real", "complex", 1, "complex"),
        (" symmetric", "", 1, "found nothing"),
        ("coordinate real", "array pattern", 1, "pattern"),
        ("3 3 3", "3 4 3", 3, "square"),
        ("3 3 3", "3 3 -3", 3, "a number of entries"),
        ("3 3 3", "3 3 2", 6, "more entries than the 2"),
        ("3 3 3", "3 3 9000000000000000000", 6, "ends after 3 of"),
        ("3 1 ", "4 1 ", 5, "a row from 1 to 3, found `4`"),
        ("3 1 ", "3 0 ", 5, "a column from 1 to 3"),
        ("3 1 ", "18446744073709551617 1 ", 5, "a row"),
        ("3 1 ", "3 1.0 ", 5, "found `1.0`"),
        ("-0.25", "-0,25", 5, "found `-0,25`"),
        ("-0.25", "", 5, "a number, found nothing"),
        ("-0.25", "1 2", 5, "the end of the line, found `2`"),
        ("-0.25", "1e999", 5, "f64 holds"),
        ("real", "integer", 5, "an integer"),
        ("real", "pattern", 4, "the end of the line"),
        ("symmetric", "skew-symmetric", 4, "diagonal"),
        ("3 2 7", "1 3 -0.25", 6, "one triangle"),
    ] {
        assert_refused(read(CLEAN.replace(from, to)), line, words);
    }
    let huge = "%%MatrixMarket matrix array real general\n4000000000 4000000000\n1\n";
    assert_refused(read(huge), 3, "ends after 1 of");
    assert_refused(read(huge.replace('4', "40")), 2, "no file holds");
    let single = Matrix::<f32>::read_matrix_market(CLEAN.replace("e1", "e40").as_bytes());
    assert_refused(single, 4, "f32 holds");
}

#[test]
fn lines_are_counted_exactly_through_a_large_file() -> Result<()> {
    // Lines of 9 bytes, so that the reader's cuts fall on each place of a line, CRLF included.
    let body = "1 2 0.5\r\n".repeat(1_000_000);
    assert_eq!(triplets(&read(format!("{GENERAL}2 2 1000000\n{body}"))?), [(0, 1, 500_000.0)]);
    assert_refused(read(format!("{GENERAL}2 2 700000\n{body}x")), 700_003, "more entries");
    for blanks in 0..9 {
        let file = format!("{GENERAL}2 2 1000001\n{:blanks$}{body}x", "");
        assert_refused(read(file), 1_000_003, "found `x`");
    }
    Ok(())
}

#[test]
fn an_endless_line_is_refused() {
    for (start, line) in [(String::new(), 1), (format!("{GENERAL}1 1 1\n"), 3)] {
        for byte in [0, b' ', b'%', b'1'] {
            let endless = start.as_bytes().chain(std::io::repeat(byte));
            assert_refused(Matrix::<f64>::read_matrix_market(endless), line, "more than 1048576");
        }
    }
}

#[test]
fn a_damaged_file_is_refused_or_runs_without_a_fault() -> Result<()> {
    let (rng, device, mut accepted) = (&mut SmallRng::seed_from_u64(0), Device::checked(), 0);
    let array = "%%MatrixMarket matrix array integer skew-symmetric\n3 3\n1\n2\n3\n";
    let words =
        ["0", "1", "9", "-", ".", "e", " ", "\n", "\r", "%", "\0", "é", "999999999999999999"];
    for round in 0..8000 {
        let mut file =
            [CLEAN, array, &CLEAN.replace("symmetric", "general")][round % 3].as_bytes().to_vec();
        for _ in 0..rng.random_range(1..4) {
            // Most rounds spare the banner, so that the damage reaches the entries.
            let start = rng.random_range(usize::from(round < 6000) * file.len() / 2..file.len());
            let end = file.len().min(start + rng.random_range(0..3));
            file.splice(start..end, words[rng.random_range(0..words.len())].bytes());
        }
        match read(&file) {
            Ok(matrix) => {
                accepted += 1;
                let rows = triplets(&matrix).into_iter().map(|(row, ..)| row as u64);
                assert!(Slicer::of(&device, &matrix)?.owners(..)?.to_vec()?.into_iter().eq(rows));
                let compact = matrix.compact();
                times(&device, &compact.matrix, &vec![1.0; compact.columns.len()])?;
            }
            Err(error) => assert!(matches!(error, Error::Sparse(MatrixError::Malformed { .. }))),
        }
    }
    assert!((100..3000).contains(&accepted), "{accepted} were accepted");
    Ok(())
}
