//! Whole lines from a reader, and words from a line.

use crate::Result;
use crate::sparse::MatrixError;
use memchr::{memchr2, memrchr2};
use std::io::Read;

/// The most bytes in a line, so that a file without line ends is refused in little memory.
pub(super) const MOST_LINE_BYTES: usize = 1 << 20;

/// Why a line is refused.
pub(super) type Parsed<T> = Result<T, String>;

/// A reader, cut into runs of whole lines.
pub(super) struct Source<R> {
    reader: R,
    buffer: Vec<u8>,
    /// How much of the buffer was handed out last.
    taken: usize,
}

impl<R: Read> Source<R> {
    pub fn new(reader: R) -> Self {
        Self { reader, buffer: Vec::new(), taken: 0 }
    }

    /// The lines in about the next `bytes` bytes, or nothing at the end. That is more than a line
    /// may have, so where there is no line end the parser finds the line too long.
    pub fn lines(&mut self, bytes: usize) -> Result<Text<'_>> {
        self.buffer.drain(..self.taken);
        let read = (&mut self.reader).take(bytes as u64).read_to_end(&mut self.buffer);
        self.taken = self.buffer.len();
        if read.map_err(MatrixError::from)? == bytes {
            // A last CR may be half of a line end.
            let sure = self.buffer.strip_suffix(b"\r").unwrap_or(&self.buffer);
            self.taken = memrchr2(b'\n', b'\r', sure).map_or(self.taken, |end| end + 1);
        }
        Ok(Text(&self.buffer[..self.taken]))
    }

    /// Has the next call start with the last `bytes` bytes of this one.
    pub fn put_back(&mut self, bytes: usize) {
        self.taken -= bytes;
    }
}

/// What is left of some lines. They end in LF, CRLF or CR, and `%` starts a comment.
///
/// The rare paths get a copy, so that the usual ones can keep it in registers.
#[derive(Clone, Copy)]
pub(super) struct Text<'a>(pub &'a [u8]);

impl<'a> Text<'a> {
    /// Splits off the lines that start in the next `bytes` bytes.
    pub fn split_off(&mut self, bytes: usize) -> Option<Self> {
        let all = self.0;
        self.0 = all.get(bytes..).unwrap_or_default();
        self.skip_line();
        (!all.is_empty()).then(|| Self(&all[..all.len() - self.0.len()]))
    }

    /// Hands the next line to `parse`, which takes all its words, and moves on past it.
    #[inline(always)]
    pub fn line<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let before = self.0.len();
        self.skip_blanks();
        let mut parsed = parse(self);
        if parsed.is_ok() && !self.at_line_end() {
            parsed = Err(self.expected("the end of the line"));
        }
        self.skip_line();
        if before - self.0.len() > MOST_LINE_BYTES {
            return Err(format!("the line has more than {MOST_LINE_BYTES} bytes"));
        }
        parsed
    }

    #[inline(always)]
    fn skip_line(&mut self) {
        let end = match self.0 {
            [b'\n' | b'\r', ..] => 0,
            text => memchr2(b'\n', b'\r', text).unwrap_or(text.len()),
        };
        self.0 = match &self.0[end..] {
            [b'\r', b'\n', rest @ ..] | [_, rest @ ..] | rest @ [] => rest,
        };
    }

    #[inline(always)]
    fn skip_blanks(&mut self) {
        while let [b' ' | b'\t', rest @ ..] = self.0 {
            self.0 = rest;
        }
    }

    /// Whether the line has no more words.
    #[inline(always)]
    pub fn at_line_end(&self) -> bool {
        matches!(self.0, [] | [b'\n' | b'\r' | b'%', ..])
    }

    /// Moves past the first `len` bytes and the blanks after them, if they are a whole word.
    #[inline(always)]
    fn take(&mut self, len: usize) -> bool {
        let is_word = len > 0 && self.0.get(len).is_none_or(|&next| ends_word(next));
        if is_word {
            self.0 = &self.0[len..];
            self.skip_blanks();
        }
        is_word
    }

    fn next_word(self) -> &'a [u8] {
        self.0.split(|&byte| ends_word(byte)).next().unwrap_or_default()
    }

    /// Takes the next word if it is this one, in either case.
    pub fn keyword(&mut self, word: &str) -> bool {
        self.next_word().eq_ignore_ascii_case(word.as_bytes()) && self.take(word.len())
    }

    /// Moves past the signs that start a comment.
    pub fn open_comment(&mut self) {
        while let [b'%', rest @ ..] = self.0 {
            self.0 = rest;
        }
        self.skip_blanks();
    }

    /// Takes a whole number from `least` to `most`. `what` is its role, for the message.
    #[inline(always)]
    pub fn integer(&mut self, what: &str, least: u64, most: u64) -> Parsed<u64> {
        let (mut value, mut len) = self.0.first_chunk().map_or((0, 0), leading_digits);
        while let Some(digit @ b'0'..=b'9') = self.0.get(len) {
            (value, len) = (value.wrapping_mul(10).wrapping_add((digit - b'0').into()), len + 1);
        }
        // Twenty digits may have wrapped around.
        if len < 20 && (least..=most).contains(&value) && self.take(len) {
            return Ok(value);
        }
        let (value, len) = self.unusual_integer(what, least, most)?;
        self.take(len);
        Ok(value)
    }

    /// A number with a sign or with many zeros before it, and its length.
    #[cold]
    fn unusual_integer(self, what: &str, least: u64, most: u64) -> Parsed<(u64, usize)> {
        match String::from_utf8_lossy(self.next_word()).parse() {
            Ok(value) if (least..=most).contains(&value) => Ok((value, self.next_word().len())),
            _ => Err(self.expected(&format!("{what} from {least} to {most}"))),
        }
    }

    /// Takes a real number, if the next word is one.
    #[inline(always)]
    pub fn real(&mut self) -> Option<f64> {
        match fast_float2::parse_partial(self.0) {
            Ok((value, len)) if self.take(len) => Some(value),
            _ => self.fortran_real().filter(|_| self.take(self.next_word().len())),
        }
    }

    /// A number such as `1.5D+03`.
    #[cold]
    fn fortran_real(self) -> Option<f64> {
        fast_float2::parse(String::from_utf8_lossy(self.next_word()).replace(['d', 'D'], "e")).ok()
    }

    /// Whether the next word has a digit, which `inf` and `nan` have not.
    pub fn has_digits(self) -> bool {
        self.next_word().iter().any(u8::is_ascii_digit)
    }

    /// Says that the next word should have been `what`.
    #[cold]
    pub fn expected(self, what: &str) -> String {
        match self.next_word() {
            [] => format!("expected {what}, found nothing"),
            word => {
                let shown = String::from_utf8_lossy(&word[..word.len().min(40)]);
                format!("expected {what}, found `{}`", shown.escape_debug())
            }
        }
    }
}

#[inline(always)]
fn ends_word(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b'\r' | b'%')
}

/// The value and the number of the digits with which eight bytes start, without a branch.
#[inline(always)]
fn leading_digits(bytes: &[u8; 8]) -> (u64, usize) {
    let each = |byte| u64::from_le_bytes([byte; 8]);
    let digits = u64::from_le_bytes(*bytes) ^ each(b'0');
    let others = (digits | digits.wrapping_add(each(0x80 - 10))) & each(0x80);
    let len = others.trailing_zeros() / 8;
    // Neighbours combine into numbers of two digits, then four, then eight.
    let ones = digits.unbounded_shl(64 - 8 * len);
    let twos = (ones * 10 + (ones >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (twos * 100 + (twos >> 16)) & 0x0000_ffff_0000_ffff;
    ((fours & 0xffff) * 10_000 + (fours >> 32), len as usize)
}
