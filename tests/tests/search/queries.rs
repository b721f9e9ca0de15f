//! Seeds, patterns and areas as users write them.

use lanegrid::search::{ALL_SEEDS, Area, Keep, Mask, Pattern, QueryError, Search, parse_seed};
use lanegrid::{Error, Result};
use lanegrid_tests::seeded;
use proptest::prelude::*;

#[track_caller]
fn refusal<T: std::fmt::Debug>(result: Result<T>) -> QueryError {
    match result {
        Err(Error::Search(error)) => error,
        other => panic!("{other:?} is no refusal"),
    }
}

#[test]
fn seeds_are_read_as_the_game_reads_them() {
    for (text, seed) in [
        ("0", 0),
        (" +17\t", 17),
        ("-9223372036854775808", i64::MIN),
        ("Glacier", 1_772_835_215),
        ("gargamel", -1_623_774_494),
        ("polygenelubricants", i32::MIN.into()),
        ("1.5", (49 * 31 + 46) * 31 + 53),
        ("-", 45),
        ("é", 0xE9),
        ("😀", 0xD83D * 31 + 0xDE00),
    ] {
        assert_eq!(parse_seed(text), Ok(seed), "{text}");
    }
    assert!(i32::try_from(parse_seed("9223372036854775808").unwrap()).is_ok());
    assert_eq!(refusal(parse_seed(" ")), QueryError::BlankSeed);
    assert_eq!(refusal(parse_seed("-１２")), QueryError::ForeignDigits("-１２".to_owned()));
}

#[test]
fn patterns_are_read_however_they_were_saved() {
    for text in [
        "#.?\n##.",
        "\u{feff}#.?\r\n##.\r\n",
        "#.?\r##.\r",
        "#.?\r\r\n##.\r\r\n",
        "\n\n  # . ? \n\t# # .\n \n\n",
        "#.?/##.",
    ] {
        assert_eq!(text.parse::<Pattern>().unwrap().to_string(), "#.?/##.", "{text:?}");
    }
}

#[test]
fn malformed_patterns_are_refused_with_their_place() {
    let ragged = |line, found| QueryError::RaggedPattern { line, found, expected: 2 };
    for (text, error) in [
        ("\r\n##\r\n#x", QueryError::PatternCharacter { line: 3, column: 2, found: 'x' }),
        ("##\n###", ragged(2, 3)),
        ("##\n\n##", ragged(2, 0)),
        ("", QueryError::EmptyPattern),
        ("??/??", QueryError::EmptyPattern),
        (&"#".repeat(65), QueryError::LargePattern),
        (&"#\n".repeat(65), QueryError::LargePattern),
    ] {
        assert_eq!(refusal(text.parse::<Pattern>()), error, "{text:?}");
    }
    let largest: Pattern = format!("{}\n", "#".repeat(64)).repeat(64).parse().unwrap();
    assert_eq!((largest.width(), largest.height()), (64, 64));
}

#[test]
fn queries_out_of_range_are_refused() {
    let beyond = |axis, reached| QueryError::Coordinate { axis, reached };
    assert_eq!(refusal(Pattern::square(0)), QueryError::Side(0));
    assert_eq!(refusal(Pattern::square(9)), QueryError::Side(9));
    assert_eq!(refusal(Area::new(0, 0, 5, 0)), QueryError::EmptyArea);
    assert_eq!(refusal(Area::new(1, 0, u64::MAX, 1)), beyond('x', u64::MAX.into()));

    let corner = Area::new(i32::MIN + 7, i32::MAX - 1, 1, 1).unwrap();
    let squares = |side, seeds| Search::pattern(Pattern::square(side).unwrap(), 0, seeds, corner);
    assert!(squares(2, ALL_SEEDS).is_ok());
    assert_eq!(refusal(squares(3, 1)), beyond('z', 1 << 31));
    assert_eq!(refusal(squares(2, 0)), QueryError::SeedCount(0));
    assert_eq!(refusal(squares(2, ALL_SEEDS + 1)), QueryError::SeedCount(ALL_SEEDS + 1));

    let clusters = |keep| refusal(Search::clusters(Mask::Ring, keep, 0, corner));
    assert_eq!(clusters(Keep::Best(1)), beyond('x', -(1 << 31) - 1));
    assert_eq!(clusters(Keep::Best(0)), QueryError::BestCount(0));
    assert_eq!(clusters(Keep::AtLeast(193)), QueryError::Threshold { found: 193, chunks: 192 });
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn any_text_is_refused_or_keeps_its_cells(text in "(\u{feff}|[ \r\n]{2})?([#.?]{2}[ \t]?(\r?\n|/)|[#.?/ \r\n]|\\PC){0,5}") {
        if let Ok(pattern) = text.parse::<Pattern>() {
            let cells = |text: &str| text.replace(|c| !"#.?".contains(c), "");
            prop_assert_eq!(cells(&pattern.to_string()), cells(&text));
            prop_assert_eq!(pattern.to_string().parse(), Ok(pattern));
        }
    }

    #[test]
    fn any_seed_is_refused_or_its_number_or_a_hash(text in "[ +-]?[0-9]{0,21}\\PC{0,2}") {
        match (parse_seed(&text), text.trim_matches(' ').parse::<i64>()) {
            (seed, Ok(number)) => prop_assert_eq!(seed, Ok(number)),
            (Ok(hash), _) => prop_assert!(i32::try_from(hash).is_ok()),
            (Err(_), _) => prop_assert!(!text.is_ascii() || text.trim().is_empty()),
        }
    }
}
