//! Answers that a reply encloses in tags or in `\boxed{}`.

use super::lexicon::{Classes, ENCLOSED, TAGGED};
use regex::Regex;
use std::ops::Range;
use std::sync::LazyLock;

/// How far the end of a box, or of a tag that never closes, is sought.
const LONGEST: usize = 300;

pub struct Enclosure {
    pub content: Range<usize>,
    pub end: usize,
    pub classes: Classes,
}

static TAG: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"(?:final[_ -]?answer|answer|ans|final|result)";
    Regex::new(&format!(r"(?i-u)(?:<|&lt;) ?([/\\])? ?{name} ?(?:\\?>|&gt;|$)|\[(/)?answer\]|<\|(?:begin|(end))_of_box\|>"))
        .expect("the pattern is valid")
});

/// The enclosure that opens at `start`, if one does.
pub fn at(text: &str, start: usize) -> Option<Enclosure> {
    match text.as_bytes()[start] {
        b'\\' => boxed(text, start),
        b'<' | b'[' | b'&' => tagged(text, start),
        _ => None,
    }
}

fn boxed(text: &str, start: usize) -> Option<Enclosure> {
    let opening = ["\\boxed{", "\\boxed {", "\\fbox{"]
        .iter()
        .find(|own| text[start..].starts_with(**own))?;
    let from = start + opening.len();
    let mut depth = 1;
    let length = text[from..].bytes().take(LONGEST).position(|byte| {
        depth += i32::from(byte == b'{') - i32::from(byte == b'}');
        depth == 0
    })?;
    Some(Enclosure {
        content: from..from + length,
        end: from + length + 1,
        classes: ENCLOSED,
    })
}

fn tagged(text: &str, start: usize) -> Option<Enclosure> {
    // Most brackets open something else, such as a mask.
    let first_letter = text[start + 1..]
        .bytes()
        .take(4)
        .find(u8::is_ascii_alphabetic)?;
    if !b"afrlb".contains(&first_letter.to_ascii_lowercase()) {
        return None;
    }
    let opening = TAG
        .captures(within(&text[start..], 24))
        .filter(|tag| !closes(tag))?;
    let from = start + opening.get(0).filter(|tag| tag.start() == 0)?.end();
    let next = TAG.captures_at(text, from);
    let next_tag = next.as_ref().and_then(|tag| tag.get(0));
    let (to, end) = match next_tag {
        Some(tag) if next.as_ref().is_some_and(closes) => (tag.start(), tag.end()),
        // Left open, it holds the rest of the reply if that is one short line. Otherwise the tag
        // was only mentioned.
        _ => {
            let (to, end) =
                next_tag.map_or((text.len(), text.len()), |tag| (tag.start(), tag.end()));
            let content = text[from..to].trim();
            let is_last = text[end..].trim_start().is_empty();
            let is_line = content.len() < LONGEST && !content.contains('\n');
            (is_last && is_line && !content.starts_with("tag")).then_some((to, end))?
        }
    };
    Some(Enclosure {
        content: from..to,
        end,
        classes: ENCLOSED | TAGGED,
    })
}

fn closes(tag: &regex::Captures) -> bool {
    tag.iter().skip(1).any(|mark| mark.is_some())
}

/// At most so many bytes of the text.
pub fn within(text: &str, bytes: usize) -> &str {
    let end = (0..=bytes.min(text.len()))
        .rev()
        .find(|&end| text.is_char_boundary(end));
    &text[..end.unwrap_or(0)]
}
