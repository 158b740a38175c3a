//! Writing any stretch of the space, block by block.

use super::{Pieces, Space, size::block_size};
use crate::base::{Fact, Subject};
use crate::relation::Relation;
use foldhash::HashMap;
use rayon::prelude::*;

/// Below this many quads, waking a second thread costs more than it saves.
const SMALLEST_TASK: usize = 1 << 16;

/// The columns that become Enums.
#[derive(Default)]
pub struct Names {
    pub subject_a: Pieces,
    pub element_a: Pieces,
    pub subject_b: Pieces,
    pub element_b: Pieces,
    pub relation: Pieces,
}

/// An integer type that holds the base's largest count.
pub trait Count: Copy + Default + Send + TryFrom<i64> {}
impl<T: Copy + Default + Send + TryFrom<i64>> Count for T {}

fn narrow<T: Count>(count: i64) -> T {
    T::try_from(count).unwrap_or_default()
}

impl Space {
    /// Writes the quads from `offset` on, as many as the two equally long slices hold.
    pub fn fill<T: Count>(&self, offset: u128, count_a: &mut [T], count_b: &mut [T]) -> Names {
        let share = count_a.len().div_ceil(rayon::current_num_threads());
        let share = share.max(SMALLEST_TASK);
        let tasks = count_a
            .par_chunks_mut(share)
            .zip(count_b.par_chunks_mut(share));
        let parts = tasks.enumerate().map(|(task, (count_a, count_b))| {
            let mut writer = Writer {
                names: Names::default(),
                count_a,
                count_b,
                written: 0,
            };
            self.walk(offset + (task * share) as u128, &mut writer);
            writer.names
        });
        parts.reduce_with(Names::joined).unwrap_or_default()
    }

    fn walk<T: Count>(&self, offset: u128, writer: &mut Writer<T>) {
        let (base, design) = (&*self.base, self.design);
        let first = self.starts.partition_point(|&start| start <= offset) - 1;
        let mut skip = offset - self.starts[first];
        let mut block = Block::<T>::default();
        if design.double_null {
            block.elements.extend(0..base.elements);
        }
        for a in (first..base.subjects.len()).filter(|&a| self.starts[a] < self.starts[a + 1]) {
            for b in design.partners(a, base.subjects.len()) {
                let pair = (&base.subjects[a], &base.subjects[b]);
                if skip > 0 {
                    let size = block_size(base, design, pair.0, pair.1);
                    if size <= skip {
                        skip -= size;
                        continue;
                    }
                }
                block.load(self, pair.0, pair.1);
                let quads = writer.write(&mut block, std::mem::take(&mut skip) as usize);
                writer.names.subject_a.push_run(a as u32, quads);
                writer.names.subject_b.push_run(b as u32, quads);
                if writer.room() == 0 {
                    return;
                }
            }
        }
    }
}

impl Names {
    fn joined(mut self, next: Self) -> Self {
        self.subject_a.append(&next.subject_a);
        self.element_a.append(&next.element_a);
        self.subject_b.append(&next.subject_b);
        self.element_b.append(&next.element_b);
        self.relation.append(&next.relation);
        self
    }
}

/// Subject b's side of a block.
#[derive(Default)]
struct Columns<T> {
    facts: Vec<Fact>,
    counts: Vec<T>,
    /// The pieces that whole rows of this block have pooled so far.
    element_piece: Option<u32>,
    relation_pieces: HashMap<i64, u32>,
}

impl<T: Count> Columns<T> {
    fn load(&mut self, facts: impl Iterator<Item = Fact>) {
        self.facts.clear();
        self.facts.extend(facts);
        self.counts.clear();
        self.counts
            .extend(self.facts.iter().map(|fact| narrow::<T>(fact.count)));
        self.element_piece = None;
        self.relation_pieces.clear();
    }
}

#[derive(Default)]
struct Block<T> {
    elements: Vec<u32>,
    rows: Vec<Fact>,
    columns: Columns<T>,
    /// What a row with a count of zero meets instead, where zero ties are left out.
    columns_for_zero: Option<Columns<T>>,
}

impl<T: Count> Block<T> {
    fn load(&mut self, space: &Space, a: &Subject, b: &Subject) {
        if !space.design.double_null {
            union(&a.has, &b.has, &mut self.elements);
        }
        self.rows.clear();
        self.rows.extend(space.base.known(a, &self.elements));
        self.columns.load(space.base.known(b, &self.elements));
        if !space.design.zero_ties {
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

struct Writer<'a, T> {
    names: Names,
    count_a: &'a mut [T],
    count_b: &'a mut [T],
    written: usize,
}

impl<T: Count> Writer<'_, T> {
    fn room(&self) -> usize {
        self.count_a.len() - self.written
    }

    /// Writes a block's quads after the first `skip`, and returns how many there was room for.
    fn write(&mut self, block: &mut Block<T>, mut skip: usize) -> usize {
        let before = self.written;
        for &row in &block.rows {
            let columns = match &mut block.columns_for_zero {
                Some(columns) if row.count == 0 => columns,
                _ => &mut block.columns,
            };
            let width = columns.facts.len();
            let start = skip.min(width);
            skip -= start;
            let end = width.min(start + self.room());
            if start == end {
                continue;
            }
            if end - start == width {
                self.write_row(row, columns);
            } else {
                let mut part = Columns::default();
                part.load(columns.facts[start..end].iter().copied());
                self.write_row(row, &mut part);
            }
        }
        self.written - before
    }

    fn write_row(&mut self, row: Fact, columns: &mut Columns<T>) {
        let (names, facts) = (&mut self.names, &columns.facts);
        let place = self.written..self.written + facts.len();
        self.written = place.end;
        self.count_a[place.clone()].fill(narrow(row.count));
        self.count_b[place].copy_from_slice(&columns.counts);
        names.element_a.push_run(row.element, facts.len());

        let elements = facts.iter().map(|fact| fact.element);
        let piece = &mut columns.element_piece;
        let piece = *piece.get_or_insert_with(|| names.element_b.pool(elements));
        names.element_b.picks.push(piece);

        let relations = facts
            .iter()
            .map(|fact| Relation::between(row.count, fact.count) as u32);
        let piece = columns.relation_pieces.entry(row.count);
        let piece = *piece.or_insert_with(|| names.relation.pool(relations));
        names.relation.picks.push(piece);
    }
}
