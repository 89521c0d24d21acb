//! Finds the ends of JSON values and the white space between them, without parsing.
//!
//! Every reply passes through here, so it is read 64 bytes at a time, with one bit for each byte
//! (Langdale and Lemire, "Parsing Gigabytes of JSON per Second", 3.1). Nothing recurses.

use std::{borrow::Cow, iter};

use wide::u8x64;

use crate::base::json::string_length;

const WIDTH: usize = 64;

/// The length of the value that starts `text`, or `None` if none does or it has no end.
pub(super) fn value_length(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    match bytes.first()? {
        b'"' => string_length(bytes),
        b'[' | b'{' => container_length(bytes),
        b'-' | b'0'..=b'9' | b't' | b'f' | b'n' => {
            let is_end = |byte: &u8| matches!(byte, b',' | b']' | b'}' | ..=b' ');
            Some(bytes.iter().position(is_end).unwrap_or(bytes.len()))
        }
        _ => None,
    }
}

fn container_length(bytes: &[u8]) -> Option<usize> {
    let mut depth = 0;
    find_in_blocks(bytes, |start, block, outside_strings| {
        // The two kinds of bracket differ in this bit alone.
        let folded = block | u8x64::splat(0x20);
        let opening = bits(folded, b'{') & outside_strings;
        let closing = bits(folded, b'}') & outside_strings;
        let last = positions(opening | closing).find(|at| {
            depth += if opening >> at & 1 == 1 { 1_isize } else { -1 };
            depth == 0
        });
        last.map(|at| start + at + 1)
    })
}

/// `text` without the white space outside its strings.
pub(super) fn without_gaps(text: &str) -> Cow<'_, str> {
    let (mut out, mut copied) = (String::new(), 0);
    find_in_blocks(text.as_bytes(), |start, block, outside_strings| {
        let mut gaps = bits(block.max(u8x64::splat(b' ')), b' ') & outside_strings;
        while gaps != 0 {
            if copied == 0 {
                out.reserve(text.len());
            }
            let at = gaps.trailing_zeros();
            out.push_str(text.get(copied..start + at as usize).unwrap_or_default());
            copied = start + (at + (gaps >> at).trailing_ones()) as usize;
            // The carry clears the lowest run of ones.
            gaps &= gaps.wrapping_add(1 << at);
        }
        None::<()>
    });
    if copied == 0 { text.into() } else { (out + text.get(copied..).unwrap_or_default()).into() }
}

/// Gives `look` each block's position, its bytes, and which of them are outside strings.
fn find_in_blocks<T>(
    bytes: &[u8],
    mut look: impl FnMut(usize, u8x64, u64) -> Option<T>,
) -> Option<T> {
    let mut strings = Strings::default();
    for (number, chunk) in bytes.chunks(WIDTH).enumerate() {
        let block = match chunk.first_chunk() {
            Some(whole) => u8x64::new(*whole),
            None => {
                let mut padded = [b'_'; WIDTH];
                padded.get_mut(..chunk.len())?.copy_from_slice(chunk);
                u8x64::new(padded)
            }
        };
        if let Some(found) = look(number * WIDTH, block, !strings.next(block)) {
            return Some(found);
        }
    }
    None
}

/// What one block leaves open for the next.
#[derive(Default)]
struct Strings {
    is_open: bool,
    is_escaping: bool,
}

impl Strings {
    /// The bytes of `block` that are in a string.
    #[inline(always)]
    fn next(&mut self, block: u8x64) -> u64 {
        let mut escaped = u64::from(std::mem::take(&mut self.is_escaping));
        let mut backslashes = bits(block, b'\\') & !escaped;
        while backslashes != 0 {
            let first = 1_u64 << backslashes.trailing_zeros();
            escaped |= first << 1;
            self.is_escaping = first << 1 == 0;
            backslashes &= !(first | first << 1);
        }
        let quotes = (bits(block, b'"') & !escaped) ^ u64::from(self.is_open);
        // Each bit becomes the parity of the quotes up to it.
        let inside = [1, 2, 4, 8, 16, 32].iter().fold(quotes, |sum, shift| sum ^ sum << shift);
        self.is_open = inside >> (WIDTH - 1) == 1;
        inside
    }
}

/// A bit for each byte of `block` that is `byte`.
fn bits(block: u8x64, byte: u8) -> u64 {
    block.simd_eq(u8x64::splat(byte)).to_bitmask()
}

fn positions(mut bits: u64) -> impl Iterator<Item = usize> {
    iter::from_fn(move || {
        let at = (bits != 0).then(|| bits.trailing_zeros() as usize)?;
        bits &= bits - 1;
        Some(at)
    })
}
