//! The README and the pages under `docs/`, and their fenced blocks.

macro_rules! pages {
    ($($path:literal)*) => {
        [$(($path, include_str!(concat!("../../../", $path)))),*]
    };
}

/// Each page's path and text. They are compiled in, since a bundle has no source tree.
const PAGES: &[(&str, &str)] = &pages!(
    "README.md" "docs/architecture.md" "docs/cli.md" "docs/levels.md" "docs/models.md"
    "docs/mpi.md" "docs/multigrid.md" "docs/performance.md" "docs/precision.md" "docs/search.md"
    "docs/solver.md" "docs/sparse.md" "docs/stencils.md"
);

pub const README: &str = PAGES[0].1;

pub struct Block {
    pub page: &'static str,
    pub language: &'static str,
    pub text: &'static str,
}

fn all_blocks() -> impl Iterator<Item = Block> {
    PAGES.iter().flat_map(|&(page, text)| {
        text.split("```").skip(1).step_by(2).map(move |block| {
            let (language, text) = block.split_once('\n').unwrap();
            Block { page, language, text }
        })
    })
}

/// The blocks in a language, of which there must be some.
pub fn blocks(language: &str) -> Vec<Block> {
    let blocks: Vec<_> = all_blocks().filter(|block| block.language == language).collect();
    assert!(!blocks.is_empty(), "the manual has no {language} block");
    blocks
}

#[test]
fn every_page_that_the_readme_links_is_read() {
    let links = README.split("](").skip(1).filter_map(|link| link.split([')', '#']).next());
    for path in links.filter(|path| path.starts_with("docs/") && path.ends_with(".md")) {
        assert!(PAGES.iter().any(|page| page.0 == path), "PAGES lacks {path}");
    }
}

#[test]
fn every_block_is_of_a_kind_that_is_tested() {
    let doctests = include_str!("../../../tests/src/lib.rs");
    for Block { page, language, .. } in all_blocks() {
        let is_tested = match language {
            "rust" => doctests.contains(&format!("include_str!(\"../../{page}\")")),
            // `text` is for formulas, outlines and the contents of files.
            _ => ["sh", "python", "json", "rust,ignore", "text"].contains(&language),
        };
        assert!(is_tested, "no test runs the `{language}` block of {page}");
    }
}

/// A doctest cannot depend on a feature, so these run as examples.
#[test]
fn rust_that_needs_a_gpu_is_the_text_of_an_example() {
    let example = include_str!("../../examples/own_stream.rs");
    let (_header, program) = example.split_once("\n\n").unwrap();
    for block in blocks("rust,ignore") {
        assert_eq!(block.text, program, "{}", block.page);
    }
}
