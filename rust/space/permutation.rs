//! A seeded shuffle of more numbers than memory holds. It is written out here, and not taken from
//! a library, because a seed must give the same quads in every release.

const ROUNDS: u64 = 5;
/// A Feistel network over fewer bits shuffles unevenly.
const FEWEST_BITS: u32 = 8;

/// SplitMix64's output function.
pub fn scramble(key: u64, value: u64) -> u64 {
    let mut x = key.wrapping_add(value.wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15));
    x = (x ^ (x >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    x = (x ^ (x >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    x ^ (x >> 31)
}

/// Of the numbers below a power of two.
pub struct Permutation {
    keys: [[u64; 2]; ROUNDS as usize],
    bits: [u32; 2],
}

/// The first `n` of the numbers below `size`, in a random order.
pub fn shuffled(size: u64, n: usize, seed: u64) -> Vec<u64> {
    let permutation = Permutation::covering(size.into(), seed);
    let numbers = (0..permutation.size()).map(|position| permutation.at(position) as u64);
    numbers.filter(|&number| number < size).take(n).collect()
}

impl Permutation {
    pub fn covering(numbers: u128, seed: u64) -> Self {
        let bits = numbers.next_power_of_two().ilog2().max(FEWEST_BITS);
        let keys = std::array::from_fn(|i| [0, ROUNDS].map(|half| scramble(seed, half + i as u64)));
        let bits = [bits / 2, bits - bits / 2];
        Self { keys, bits }
    }

    pub fn size(&self) -> u128 {
        1 << (self.bits[0] + self.bits[1])
    }

    pub fn at(&self, position: u128) -> u128 {
        let [low_bits, high_bits] = self.bits;
        let mut low = (position & ((1 << low_bits) - 1)) as u64;
        let mut high = (position >> low_bits) as u64;
        for [first, second] in self.keys {
            high ^= scramble(first, low) >> (64 - high_bits);
            low ^= scramble(second, high) >> (64 - low_bits);
        }
        u128::from(high) << low_bits | u128::from(low)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_number_comes_once() {
        let permutation = Permutation::covering(300, 7);
        let mut numbers: Vec<_> = (0..512).map(|i| permutation.at(i)).collect();
        numbers.sort_unstable();
        assert!(numbers.into_iter().eq(0..permutation.size()));
    }
}
