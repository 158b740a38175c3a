//! Rule 1, first part: what a model wrote for itself does not count.

use regex::Regex;
use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

/// The marks that open and close a thinking block, in any case.
const BLOCKS: [(&str, &str); 19] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<thoughts>", "</thoughts>"),
    ("<reasoning>", "</reasoning>"),
    ("<analysis>", "</analysis>"),
    ("<reflection>", "</reflection>"),
    ("<scratchpad>", "</scratchpad>"),
    ("<seed:think>", "</seed:think>"),
    ("<inner_monologue>", "</inner_monologue>"),
    ("<|think|>", "<|/think|>"),
    ("[think]", "[/think]"),
    ("◁think▷", "◁/think▷"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|start_thinking|>", "<|end_thinking|>"),
    ("<|inner_prefix|>", "<|inner_suffix|>"),
    ("<|channel>thought", "<channel|>"),
    ("<|channel|>analysis", "<|channel|>final<|message|>"),
    ("<unused94>", "<unused95>"),
];

/// Marks in plain words, which open a block only at the very start of a reply.
const WORDED_BLOCKS: [(&str, &str); 4] = [
    ("```thinking", "\n```"),
    ("analysis", "assistantfinal"),
    ("Thinking...\n", "...done thinking."),
    ("Here is my thought process:", "Here is my response:"),
];

static MARKS: LazyLock<Regex> = LazyLock::new(|| {
    let marks = BLOCKS
        .iter()
        .flat_map(|(open, close)| [open, close].map(|mark| regex::escape(mark)));
    Regex::new(&format!("(?i-u){}", marks.collect::<Vec<_>>().join("|")))
        .expect("the marks are escaped")
});

/// The reply with its thinking blanked out, so that the rest keeps its offsets.
/// A block that never closes runs to the end.
pub fn spoken(reply: &str) -> Cow<'_, str> {
    let mut blocks: Vec<Range<usize>> = worded_block(reply).into_iter().collect();
    let mut opened: Option<(usize, &str)> = None;
    let may_have_marks = memchr::memchr3(b'<', b'[', "◁".as_bytes()[0], reply.as_bytes()).is_some();
    for mark in may_have_marks
        .then(|| MARKS.find_iter(reply))
        .into_iter()
        .flatten()
    {
        let spells = |own: &str| mark.as_str().eq_ignore_ascii_case(own);
        match (opened, BLOCKS.iter().find(|(open, _)| spells(open))) {
            (None, Some((_, close))) => opened = Some((mark.start(), close)),
            (Some(_), Some(_)) => {}
            (Some((start, close)), None) => {
                // Models mix up `</think>` and `</thinking>`, but a block may also hold another.
                if spells(close) || mark.as_str().contains("think") {
                    blocks.push(start..mark.end());
                    opened = None;
                }
            }
            // A chat template may have opened the first block, so that only its end is here.
            (None, None) if blocks.is_empty() => {
                let is_last = reply[mark.end()..].trim_start().is_empty();
                let answer = closing_answer(&reply[..mark.start()]).filter(|_| is_last);
                blocks.push(0..answer.unwrap_or(mark.end()));
            }
            (None, None) => blocks.push(mark.range()),
        }
    }
    // One that is left open in mid-line was only mentioned.
    let opens_line = |&(start, _): &(usize, &str)| {
        let before = reply[..start].trim_end_matches(' ');
        before.is_empty() || before.ends_with(['\n', '>', '.'])
    };
    blocks.extend(
        opened
            .filter(opens_line)
            .map(|(start, _)| start..closing_answer(reply).unwrap_or(reply.len()).max(start)),
    );
    blanked(reply, blocks)
}

fn worded_block(reply: &str) -> Option<Range<usize>> {
    let (open, close) = WORDED_BLOCKS
        .iter()
        .find(|(open, _)| reply.trim_ascii_start().starts_with(open))?;
    let is_ordinary_word =
        reply.trim_ascii_start()[open.len()..].starts_with([' ', ':']) && !open.contains(' ');
    match reply.find(close) {
        Some(end) => Some(0..end + close.len()),
        None => (!is_ordinary_word).then(|| 0..closing_answer(reply).unwrap_or(reply.len())),
    }
}

/// Where the answer tag that ends a reply opens. It also ends a block that was left open.
fn closing_answer(reply: &str) -> Option<usize> {
    reply
        .trim_end()
        .strip_suffix("</answer>")?
        .rfind("<answer>")
}

/// The text with spaces in place of these ranges.
pub fn blanked(text: &str, ranges: impl IntoIterator<Item = Range<usize>>) -> Cow<'_, str> {
    let mut ranges = ranges.into_iter().peekable();
    if ranges.peek().is_none() {
        return text.into();
    }
    let mut bytes = text.as_bytes().to_vec();
    for range in ranges {
        bytes[range].fill(b' ');
    }
    String::from_utf8(bytes)
        .expect("ranges hold whole characters")
        .into()
}
