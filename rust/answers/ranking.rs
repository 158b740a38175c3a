//! Choosing among a reply's candidates: rules 2, 3, 4 and 6.

use super::candidate::{Candidate, Fit, Standing};

/// What a reply says about its own course, at a byte offset.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cue {
    /// `Let's count`, `Step 1`
    Working,
    /// The reply opens by thinking aloud: `Okay, the user asks`.
    Musing,
    /// `Wait`, `Actually`: what follows may replace what went before.
    Doubt,
    /// `That was wrong`: what went before no longer counts.
    Retraction,
}

/// Both lists are in the order of the reply.
#[derive(Default)]
pub struct Offers {
    pub candidates: Vec<Candidate>,
    pub cues: Vec<(usize, Cue)>,
}

impl Offers {
    pub fn answer(&self) -> Option<Candidate> {
        let explicit = explicit(&self.candidates);
        if let Some(corrected) = self.corrected(explicit.as_ref()) {
            return corrected;
        }
        explicit
            .or_else(|| self.opening())
            .or_else(|| conclusion(&self.candidates))
    }

    /// Rule 2: a correction outranks all before it. `Some(None)` if it only takes an answer back.
    fn corrected(&self, explicit: Option<&Candidate>) -> Option<Option<Candidate>> {
        let first =
            explicit.or_else(|| self.candidates.iter().find(|own| own.fit >= Fit::Loose))?;
        let corrections = self
            .cues
            .iter()
            .filter(|(_, cue)| matches!(cue, Cue::Doubt | Cue::Retraction));
        let least = if first.standing >= Standing::Final {
            Fit::Sure
        } else {
            Fit::Likely
        };
        let mut unread = &self.candidates[..];
        for &(at, cue) in corrections
            .rev()
            .take_while(|(at, _)| *at > first.span.start)
        {
            let later;
            (unread, later) = unread.split_at(unread.partition_point(|own| own.span.start < at));
            match conclusion(later) {
                replacement if cue == Cue::Retraction => return Some(replacement),
                Some(replacement)
                    if replacement.fit >= least
                        || (replacement.fit == Fit::Likely
                            && replacement.standing > Standing::Stated) =>
                {
                    return Some(Some(replacement));
                }
                _ => {}
            }
        }
        None
    }

    /// Rule 3: an answer at the start outranks its explanation.
    fn opening(&self) -> Option<Candidate> {
        let at = self
            .candidates
            .iter()
            .position(|own| own.fit >= Fit::Likely)?;
        let (first, later) = (&self.candidates[at], &self.candidates[at + 1..]);
        let follows_working =
            self.cues.iter().any(|&(at, cue)| {
                at < first.span.start && matches!(cue, Cue::Working | Cue::Musing)
            }) || self.candidates[..at].iter().any(|own| own.fit == Fit::Part);
        if follows_working {
            return None;
        }
        // Unless it stands on its own, it may yet turn out to be the first step of some working.
        let mut rivals = later
            .iter()
            .filter(|own| own.fit >= Fit::Likely && own.reading != first.reading);
        match first.fit {
            Fit::Direct => return Some(first.clone()),
            Fit::Likely => return rivals.next().is_none().then(|| first.clone()),
            _ => {}
        }
        let concludes_sentence =
            |own: &Candidate| own.sentence == first.sentence && own.standing >= Standing::Concluded;
        match rivals.rfind(|own| {
            concludes_sentence(own) || (own.fit >= Fit::Sure && own.standing > Standing::Stated)
        }) {
            Some(rival) if concludes_sentence(rival) || rival.standing == Standing::Totalled => {
                None
            }
            rival => Some(first.unless_denied_by(rival.unwrap_or(first))),
        }
    }

    /// Rule 6: a reply that was cut off counts only if it had already committed.
    pub fn is_committed_to(&self, answer: &Candidate) -> bool {
        let has_cue = |wanted: &[Cue], from: usize| {
            self.cues
                .iter()
                .any(|(at, cue)| *at >= from && wanted.contains(cue))
        };
        let is_doubted = has_cue(&[Cue::Doubt, Cue::Retraction], answer.span.end);
        let is_thinking = has_cue(&[Cue::Musing, Cue::Doubt], 0);
        !is_doubted
            && match answer.standing {
                Standing::Final | Standing::Tagged => true,
                Standing::Marked => !is_thinking,
                _ => {
                    !is_thinking
                        && answer.fit >= Fit::Sure
                        && self.opening().is_some_and(|own| own.span == answer.span)
                }
            }
    }
}

/// Rule 2: an explicit final answer outranks all before it. After a tag, only another tag does.
fn explicit(candidates: &[Candidate]) -> Option<Candidate> {
    let last = |standing| candidates.iter().rfind(|own| own.standing == standing);
    last(Standing::Tagged)
        .or(last(Standing::Final))
        .or(last(Standing::Marked))
        .cloned()
}

/// Rule 4: the conclusion of the working counts: the total and not its parts, the `so` and not
/// the steps. With no conclusion, the values that fit best must agree.
pub fn conclusion(candidates: &[Candidate]) -> Option<Candidate> {
    let concludes = |own: &Candidate| {
        own.fit == Fit::Direct || (own.fit >= Fit::Likely && own.standing > Standing::Stated)
    };
    if let Some(at) = candidates.iter().rposition(concludes) {
        let last = &candidates[at];
        let restated = candidates[at + 1..]
            .iter()
            .rfind(|own| own.fit == Fit::Sure);
        // `So it has 12 edges. Check: 8 - 12 + 6 = 2.`
        let surer = candidates[..at].iter().rfind(|own| {
            concludes(own)
                && own.fit >= Fit::Sure
                && last.fit < Fit::Sure
                && own.sentence != last.sentence
        });
        return Some(last.unless_denied_by(restated.or(surer).unwrap_or(last)));
    }
    let best = [Fit::Sure, Fit::Likely, Fit::Loose]
        .into_iter()
        .find(|&fit| candidates.iter().any(|own| own.fit == fit))?;
    let is_unfinished = best == Fit::Loose && candidates.iter().any(|own| own.fit == Fit::Part);
    let fitting = candidates
        .iter()
        .filter(|own| own.fit == best && !is_unfinished)
        .cloned();
    fitting.reduce(|first, other| first.unless_denied_by(&other))
}
