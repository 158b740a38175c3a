//! Leaving out what a model wrote for itself.

use std::borrow::Cow;

/// The marks that open and close a thinking block.
const BLOCKS: [(&str, &str); 7] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
    ("[THINK]", "[/THINK]"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|channel|>analysis", "<|channel|>final<|message|>"),
];

/// The reply without its thinking blocks. One that never closes runs to the end.
pub fn spoken(reply: &str) -> Cow<'_, str> {
    let bytes = reply.as_bytes();
    let mut spoken = String::new();
    let (mut start, mut is_thinking) = (0, false);
    for at in memchr::memchr2_iter(b'<', b'[', bytes) {
        let stands_here = |mark: &str| {
            let text = bytes[at..].get(..mark.len());
            text.is_some_and(|text| {
                text[2] | 0x20 == mark.as_bytes()[2] | 0x20
                    && text.eq_ignore_ascii_case(mark.as_bytes())
            })
        };
        if at < start {
            continue;
        }
        if !is_thinking && BLOCKS.iter().any(|(open, _)| stands_here(open)) {
            spoken.extend([&reply[start..at], "\n"]);
            is_thinking = true;
        } else if let Some((_, close)) = BLOCKS.iter().find(|(_, close)| stands_here(close)) {
            // A chat template may have opened the first block, so that only its end is here.
            if is_thinking || start == 0 {
                (start, is_thinking) = (at + close.len(), false);
            }
        }
    }
    match (is_thinking, spoken.is_empty()) {
        (true, _) => spoken.into(),
        (false, true) => reply[start..].into(),
        (false, false) => (spoken + &reply[start..]).into(),
    }
}
