//! Counting the numbers seen so far that lie below a given one.

/// An integer that orders as the value does, and is 0 for 0.
pub fn order_key(value: f64) -> i64 {
    let magnitude = value.abs().to_bits() as i64;
    if value < 0.0 { -magnitude } else { magnitude }
}

/// The distinct numbers, in order. A number's position is its rank.
pub struct Ranks(Vec<i64>);

impl Ranks {
    pub fn of(numbers: impl Iterator<Item = i64>) -> Self {
        let mut numbers: Vec<i64> = numbers.collect();
        numbers.sort_unstable();
        numbers.dedup();
        Self(numbers)
    }

    pub fn rank(&self, number: i64) -> usize {
        self.0.partition_point(|&other| other < number)
    }
}

/// A Fenwick tree over ranks.
pub struct Seen {
    ranks: Ranks,
    tree: Vec<u64>,
}

impl Seen {
    /// Only numbers that have a rank may be added.
    pub fn new(ranks: Ranks) -> Self {
        let tree = vec![0; ranks.0.len() + 1];
        Self { ranks, tree }
    }

    pub fn add(&mut self, number: i64) {
        let mut node = self.ranks.rank(number) + 1;
        while node < self.tree.len() {
            self.tree[node] += 1;
            node += node & node.wrapping_neg();
        }
    }

    pub fn below(&self, number: i64) -> u128 {
        let (mut node, mut sum) = (self.ranks.rank(number), 0);
        while node > 0 {
            sum += self.tree[node];
            node &= node - 1;
        }
        sum.into()
    }
}
