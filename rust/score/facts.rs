//! The answered facts, laid out for quads to find them.

use super::{Fault, MISSING};
use foldhash::HashMap;

#[derive(Clone, Copy)]
pub struct Row {
    pub subject: u32,
    pub element: u32,
    pub count: i64,
    pub answer: Option<i64>,
}

/// Only the order of counts matters, so each is held as its rank: half the size, and easier to
/// compare many at a time. Zero has rank `Facts::zero`.
#[derive(Clone, Copy)]
pub struct Ranks {
    pub count: i32,
    pub answer: i32,
}

/// The `count` of a slot that holds no fact, and the `answer` of an unreadable reply.
pub const NONE: i32 = -1;

pub struct Facts {
    pub subjects: usize,
    pub elements: usize,
    pub zero: i32,
    /// By slot. The last slot holds no fact.
    pub ranks: Vec<Ranks>,
    /// `None` where a fact's slot is `subject * elements + element`.
    sparse_slots: Option<HashMap<(u32, u32), u32>>,
}

impl Facts {
    pub fn new(subjects: usize, elements: usize, rows: &[Row]) -> Result<Self, Fault> {
        let numbers = rows
            .iter()
            .flat_map(|row| [row.count, row.answer.unwrap_or(0)]);
        let numbers = crate::ranks::Ranks::of(numbers.chain([0]));
        let rank = |number| numbers.rank(number) as i32;

        let pairs = subjects * elements;
        let is_sparse = pairs > (8 * rows.len() + 4096).min(MISSING as usize - 1);
        let slots = if is_sparse { rows.len() } else { pairs };
        let empty = Ranks {
            count: NONE,
            answer: NONE,
        };
        let mut ranks = vec![empty; slots + 1];
        let mut sparse_slots = is_sparse.then(HashMap::default);
        for (row, fact) in rows.iter().enumerate() {
            let (subject, element) = (fact.subject, fact.element);
            let slot = match &mut sparse_slots {
                Some(slots) => *slots.entry((subject, element)).or_insert(row as u32) as usize,
                None => subject as usize * elements + element as usize,
            };
            if ranks[slot].count != NONE {
                return Err(Fault::DuplicateFact(row));
            }
            ranks[slot] = Ranks {
                count: rank(fact.count),
                answer: fact.answer.map_or(NONE, rank),
            };
        }
        Ok(Self {
            subjects,
            elements,
            zero: rank(0),
            ranks,
            sparse_slots,
        })
    }

    #[inline(always)]
    pub fn find_slots(&self, subjects: &[u32], elements: &[u32], slots: &mut [u32]) {
        let (nowhere, width) = (self.ranks.len() as u32 - 1, self.elements as u32);
        let rows = slots.iter_mut().zip(subjects.iter().zip(elements));
        match &self.sparse_slots {
            Some(sparse) => rows.for_each(|(slot, (&subject, &element))| {
                *slot = sparse.get(&(subject, element)).copied().unwrap_or(nowhere);
            }),
            None => rows.for_each(|(slot, (&subject, &element))| {
                let dense = subject.wrapping_mul(width).wrapping_add(element);
                let is_named = (subject != MISSING) & (element != MISSING);
                *slot = if is_named { dense } else { nowhere };
            }),
        }
    }
}
