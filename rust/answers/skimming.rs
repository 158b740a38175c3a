//! Passing over the sentences of a long reply that have no bearing on a relation.
//! Looking at three letters of each word is six times as fast as reading it.

use super::lexicon::{self, LEXICON, Tag};
use super::words::letters_at;
use std::sync::LazyLock;
use wide::u8x16;

/// While no answer is awaited and no other question is open, a sentence changes nothing unless it
/// has one of these.
#[rustfmt::skip]
pub const BEARING: [Tag; 9] = [
    // It may offer a relation,
    Tag::Comparative, Tag::Multiplier, Tag::Many,
    // announce one or open another turn,
    Tag::Answer, Tag::Correct, Tag::Colon,
    // or pose another question.
    Tag::Mask, Tag::Typical, Tag::Amount,
];

/// The last bytes of the signs that count as a colon.
const COLONS: [u8; 4] = [b':', b'=', "：".as_bytes()[2], "→".as_bytes()[2]];
const BLOCK: usize = 64;

/// By `opening`: whether some word that has a bearing begins so.
static OPENINGS: LazyLock<Box<[bool; 1 << 15]>> = LazyLock::new(|| {
    let mut openings = Box::new([false; 1 << 15]);
    for key in lexicon::keys_of(&BEARING) {
        openings[opening(key as u32)] = true;
    }
    openings
});

/// The first three letters, in either case.
#[inline(always)]
fn opening(bytes: u32) -> usize {
    (bytes & 31 | bytes >> 3 & 31 << 5 | bytes >> 6 & 31 << 10) as usize
}

/// A position from `at` on, before which nothing has a bearing.
pub fn idle_until(bytes: &[u8], mut at: usize) -> usize {
    let (openings, mut follows_letter) = (&**OPENINGS, false);
    while let Some(block) = bytes[at..].first_chunk::<{ BLOCK + 4 }>() {
        let (letters, colons) = letters_and_colons(block);
        let mut starts = letters & !(letters << 1 | u64::from(follows_letter));
        let (mut suspects, mut found) = (0, colons);
        while starts != 0 {
            let i = starts.trailing_zeros() as usize % BLOCK;
            let first = u32::from_le_bytes(std::array::from_fn(|j| block[i + j]));
            suspects |= u64::from(openings[opening(first)]) << i;
            starts &= starts - 1;
        }
        while suspects != 0 {
            let i = suspects.trailing_zeros();
            found |= u64::from(has_bearing(bytes, at + i as usize)) << i;
            suspects &= suspects - 1;
        }
        if found != 0 {
            return at + found.trailing_zeros() as usize;
        }
        (at, follows_letter) = (at + BLOCK, letters >> (BLOCK - 1) == 1);
    }
    at
}

/// The last place up to `end` at which a sentence surely starts, or else `start`.
pub fn sentence_start(bytes: &[u8], start: usize, end: usize) -> usize {
    let follows_end = |&i: &usize| matches!(bytes[i - 1..=i], [b'\n', _] | [b'.' | b'!', b' ']);
    (start + 1..end).rev().find(follows_end).unwrap_or(start)
}

/// A bit for each byte of the block.
#[inline(always)]
fn letters_and_colons(block: &[u8; BLOCK + 4]) -> (u64, u64) {
    let (mut letters, mut colons) = (0, 0);
    for (i, &part) in block.as_chunks::<16>().0.iter().enumerate() {
        let part = u8x16::new(part);
        let place = (part | u8x16::splat(0x20)) - u8x16::splat(b'a');
        let is_letter = place.min(u8x16::splat(25)).cmp_eq(place);
        let is_sign = COLONS.map(|sign| part.cmp_eq(u8x16::splat(sign)));
        let is_colon = is_sign.into_iter().fold(u8x16::splat(0), |a, b| a | b);
        letters |= (is_letter.move_mask() as u64) << (16 * i);
        colons |= (is_colon.move_mask() as u64) << (16 * i);
    }
    (letters, colons)
}

fn has_bearing(bytes: &[u8], at: usize) -> bool {
    let (key, len, _) = letters_at(bytes, at);
    BEARING.contains(&LEXICON.look_up(key, len).0)
}
