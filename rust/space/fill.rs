//! Writing any range of the space, block by block.

use super::{Design, Pieces, Space, size::block_size};
use crate::base::{Counts, Fact, Subject};
use rayon::prelude::*;

/// Below this many quads, waking a second thread costs more than it saves.
const SMALLEST_TASK: usize = 1 << 16;

/// Consecutive quads, in the forms that Polars takes most cheaply.
#[derive(Default)]
pub struct Quads<T> {
    pub subject_a: Pieces,
    pub element_a: Pieces,
    pub count_a: Vec<T>,
    pub subject_b: Pieces,
    pub element_b: Pieces,
    pub count_b: Vec<T>,
    /// The `Relation` codes. Empty for counts, which Polars compares quickly enough.
    pub relation: Vec<u8>,
}

impl<T: Default> Quads<T> {
    fn with_capacity(rows: usize) -> Self {
        Self {
            count_a: Vec::with_capacity(rows),
            count_b: Vec::with_capacity(rows),
            ..Self::default()
        }
    }
}

/// An integer type that holds the base's largest count.
pub trait Count: Copy + Default + Send + TryFrom<i64> {}
impl<T: Copy + Default + Send + TryFrom<i64>> Count for T {}

fn narrow<T: Count>(count: i64) -> T {
    T::try_from(count).unwrap_or_default()
}

/// A block, and the index of its first quad.
#[derive(Clone, Copy, Default)]
pub struct Bookmark {
    a: usize,
    b: usize,
    start: u128,
}

impl Space {
    /// The quads of each `(offset, length)` in turn, in at least one part.
    /// They must lie within the space.
    pub fn quads<T: Count>(&self, stretches: &[(u128, usize)]) -> Vec<Quads<T>> {
        let total: usize = stretches.iter().map(|&(_, length)| length).sum();
        let share = total.div_ceil(rayon::current_num_threads());
        let share = share.max(SMALLEST_TASK);
        let bookmark = self
            .bookmark
            .lock()
            .map_or(Bookmark::default(), |mark| *mark);
        let part = |first: usize| {
            let mut writer = Writer::new(share.min(total - first));
            let mut start = 0;
            for &(offset, length) in stretches {
                let (from, to) = (first.max(start), (first + share).min(start + length));
                if from < to {
                    writer.room = to - from;
                    let reached = self.walk(offset + (from - start) as u128, bookmark, &mut writer);
                    if let Ok(mut bookmark) = self.bookmark.lock() {
                        *bookmark = reached;
                    }
                }
                start += length;
            }
            writer.quads
        };
        let firsts = (0..total.max(1)).into_par_iter().step_by(share);
        firsts.map(part).collect()
    }

    /// The quads of measures and years, counted from the first of those, in at least one part.
    pub fn quads_of_pairs(&self, offset: u128, length: usize) -> Vec<Quads<f64>> {
        let both_orders = self.design.both_orders;
        let share = length
            .div_ceil(rayon::current_num_threads())
            .max(SMALLEST_TASK);
        let part = |first: usize| {
            let room = share.min(length - first);
            let (from, mut start) = (offset + first as u128, 0);
            let mut quads = Quads::with_capacity(room);
            quads.relation.reserve(room);
            for pairs in &*self.pairs {
                let end = start + pairs.size(both_orders);
                let own = from.max(start)..end.min(from + room as u128);
                if !own.is_empty() {
                    pairs.write(own.start - start..own.end - start, both_orders, &mut quads);
                }
                start = end;
            }
            quads
        };
        let firsts = (0..length.max(1)).into_par_iter().step_by(share);
        firsts.map(part).collect()
    }

    /// Fills the writer's room from `offset` on, and returns the last block that it came to.
    fn walk<T: Count>(&self, offset: u128, known: Bookmark, writer: &mut Writer<T>) -> Bookmark {
        let (base, design) = (&*self.base, self.design);
        let first = self.starts.partition_point(|&start| start <= offset) - 1;
        let (mut partner, mut at) = match known.a == first && known.start <= offset {
            true => (known.b, known.start),
            false => (0, self.starts[first]),
        };
        let mut reached = known;
        let mut block = Block::<T>::default();
        let mut counts = [Counts::new(base), Counts::new(base)];
        if design.double_null {
            block.elements.extend(0..base.elements);
        }
        for a in (first..base.subjects.len()).filter(|&a| self.starts[a] < self.starts[a + 1]) {
            let room_before = writer.room;
            for b in design.partners(a, std::mem::take(&mut partner)..base.subjects.len()) {
                let pair = (&base.subjects[a], &base.subjects[b]);
                if at < offset {
                    let size: u128 = block_size(base, design, pair.0, pair.1).iter().sum();
                    if at + size <= offset {
                        at += size;
                        continue;
                    }
                }
                reached = Bookmark { a, b, start: at };
                block.load(design, pair, &mut counts);
                let quads = writer.write(&mut block, offset.saturating_sub(at) as usize);
                at = at.max(offset) + quads as u128;
                writer.quads.subject_b.push_run(b as u32, quads);
                if writer.room == 0 {
                    break;
                }
            }
            let quads = room_before - writer.room;
            writer.quads.subject_a.push_run(a as u32, quads);
            if writer.room == 0 {
                break;
            }
        }
        reached
    }
}

/// Subject b's side of a block.
#[derive(Default)]
struct Columns<T> {
    elements: Vec<u32>,
    counts: Vec<T>,
    /// The elements' piece, once a row has needed it.
    piece: Option<u32>,
}

impl<T: Count> Columns<T> {
    fn load(&mut self, facts: impl Iterator<Item = Fact>) {
        self.elements.clear();
        self.counts.clear();
        self.piece = None;
        for fact in facts {
            self.elements.push(fact.element);
            self.counts.push(narrow(fact.count));
        }
    }
}

#[derive(Default)]
struct Block<T> {
    elements: Vec<u32>,
    rows: Vec<Fact>,
    columns: Columns<T>,
    /// The columns for a row whose count is zero, if zero ties are left out.
    columns_for_zero: Option<Columns<T>>,
}

impl<T: Count> Block<T> {
    fn load<'a>(
        &mut self,
        design: Design,
        (a, b): (&'a Subject, &'a Subject),
        counts: &mut [Counts<'a>; 2],
    ) {
        if !design.double_null {
            union(&a.has, &b.has, &mut self.elements);
        }
        self.rows.clear();
        self.rows.extend(counts[0].known(a, &self.elements));
        self.columns.load(counts[1].known(b, &self.elements));
        if !design.zero_ties {
            let columns = self.columns_for_zero.get_or_insert_default();
            columns.load(b.has.iter().copied());
        }
    }
}

fn union(a: &[Fact], b: &[Fact], elements: &mut Vec<u32>) {
    elements.clear();
    let (mut i, mut j) = (0, 0);
    while let (Some(left), Some(right)) = (a.get(i), b.get(j)) {
        elements.push(left.element.min(right.element));
        i += usize::from(left.element <= right.element);
        j += usize::from(right.element <= left.element);
    }
    elements.extend(a[i..].iter().chain(&b[j..]).map(|fact| fact.element));
}

struct Writer<T> {
    quads: Quads<T>,
    room: usize,
}

impl<T: Count> Writer<T> {
    fn new(room: usize) -> Self {
        let quads = Quads::with_capacity(room);
        Self { quads, room }
    }

    /// Writes a block's quads after the first `skip`, and returns how many there was room for.
    fn write(&mut self, block: &mut Block<T>, mut skip: usize) -> usize {
        let (quads, room_before) = (&mut self.quads, self.room);
        for &row in &block.rows {
            let columns = match &mut block.columns_for_zero {
                Some(columns) if row.count == 0 => columns,
                _ => &mut block.columns,
            };
            let width = columns.counts.len();
            let start = skip.min(width);
            let length = self.room.min(width - start);
            (skip, self.room) = (skip - start, self.room - length);
            if length == 0 {
                continue;
            }
            let count = narrow::<T>(row.count);
            quads.count_a.extend(std::iter::repeat_n(count, length));
            quads.count_b.extend(&columns.counts[start..][..length]);
            quads.element_a.push_run(row.element, length);
            let mut pool = || quads.element_b.pool(&columns.elements[start..][..length]);
            let piece = match length == width {
                true => *columns.piece.get_or_insert_with(pool),
                false => pool(),
            };
            quads.element_b.picks.push(piece);
        }
        room_before - self.room
    }
}
