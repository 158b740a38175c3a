//! A knowledge base, in memory that follows its listed facts.

/// A subject's count of one element.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fact {
    pub element: u32,
    pub count: i64,
}

#[derive(Clone, Default)]
pub struct Subject {
    /// The facts with a count above zero, by element.
    pub has: Vec<Fact>,
    /// Sorted. Where unlisted pairs are zero, the elements that are *not* known zeros.
    /// Where they are unknown, the elements that are.
    pub exceptions: Vec<u32>,
}

/// Subjects and elements are numbered in the order of their names.
pub struct Base {
    pub subjects: Vec<Subject>,
    pub elements: u32,
    pub unlisted_is_zero: bool,
}

impl Base {
    /// `listed` holds `(subject, element, count)`, sorted and distinct. No count means unknown.
    pub fn new(
        subjects: u32,
        elements: u32,
        unlisted_is_zero: bool,
        listed: impl Iterator<Item = (u32, u32, Option<i64>)>,
    ) -> Self {
        let mut subjects = vec![Subject::default(); subjects as usize];
        for (subject, element, count) in listed {
            let subject = &mut subjects[subject as usize];
            if let Some(count @ 1..) = count {
                subject.has.push(Fact { element, count });
            }
            if (count == Some(0)) != unlisted_is_zero {
                subject.exceptions.push(element);
            }
        }
        Self {
            subjects,
            elements,
            unlisted_is_zero,
        }
    }

    /// How many of `among` elements are known zeros, if `exceptions` of them are exceptions.
    pub fn zeros(&self, among: u128, exceptions: u128) -> u128 {
        if self.unlisted_is_zero {
            among - exceptions
        } else {
            exceptions
        }
    }

    /// The subject's known facts, zeros included, among the sorted `elements`.
    pub fn known<'a>(
        &'a self,
        subject: &'a Subject,
        elements: &'a [u32],
    ) -> impl Iterator<Item = Fact> + 'a {
        let mut has = subject.has.iter().peekable();
        let mut exceptions = subject.exceptions.iter().peekable();
        elements.iter().filter_map(move |&element| {
            while has.next_if(|fact| fact.element < element).is_some() {}
            if let Some(fact) = has.next_if(|fact| fact.element == element) {
                return Some(*fact);
            }
            while exceptions.next_if(|&&other| other < element).is_some() {}
            let is_exception = exceptions.peek() == Some(&&element);
            (is_exception != self.unlisted_is_zero).then_some(Fact { element, count: 0 })
        })
    }

    pub fn largest_count(&self) -> i64 {
        let facts = self.subjects.iter().flat_map(|subject| &subject.has);
        facts.map(|fact| fact.count).max().unwrap_or(0)
    }
}
