//! A metric's share, and the variances that core/intervals.py turns into its interval.
//!
//! Each variance is a sum, over clusters, of the squared sum of the cluster's weighted residuals.
//! A quad belongs to the clusters of all its facts, so all but the first two count it repeatedly.

use super::ledger::{FLAGS, Sums, add};
use super::{Facts, Row};

#[derive(Clone, Copy, Debug, Default)]
pub struct Share {
    pub quads: u64,
    pub weight: f64,
    pub value: f64,
    pub by_quad: f64,
    /// A quad and its mirror form one cluster.
    pub by_pair: f64,
    pub by_fact: f64,
    /// As the jackknife has it, which leaves out one subject at a time.
    pub by_subject: f64,
    /// The quads of a measure or a year lie within one element, and are counted once.
    pub by_element: f64,
    /// Effective numbers, given that some are in more quads than others.
    pub facts: f64,
    pub subjects: f64,
    pub elements: f64,
    /// How often `by_fact`, `by_subject` and `by_element` count a quad, on average.
    pub facts_per_quad: f64,
    pub subjects_per_quad: f64,
    pub elements_per_quad: f64,
}

/// What the ledger holds for one group of quads.
pub struct Group {
    /// Each fact's slot and sums, in the order of the slots.
    pub facts: Vec<(usize, Sums<f64>)>,
    /// How many facts a quad has.
    pub sides: f64,
    /// The number of quads and the sums of their squared weights, unless all weights are 1.
    pub squares: Option<(u64, Sums<f64>)>,
    /// The sums of each pair of facts, if they are known.
    pub pairs: Option<Vec<Sums<f64>>>,
}

impl Group {
    pub fn shares(&self, facts: &Facts) -> [Share; FLAGS] {
        let by_fact = || self.facts.iter().map(|(_, sums)| sums);
        let mut totals = Sums::default();
        by_fact().for_each(|sums| add(&mut totals, sums.map(|sum| sum / self.sides)));
        let weight = totals[FLAGS];
        let (quads, squares) = self.squares.unwrap_or((weight.round() as u64, totals));

        let mut subjects = self.clusters(facts, |row| (row.subject, 1.0));
        // A subject that is in every quad cannot be left out, and explains no variation.
        subjects.retain(|sums| sums[FLAGS] < weight * (1.0 - 1e-9));
        let part = |row: &Row| if row.is_count { 1.0 } else { 1.0 / self.sides };
        let elements = self.clusters(facts, |row| (row.element, part(row)));
        let total = |clusters: &[Sums<f64>]| clusters.iter().map(|sums| sums[FLAGS]).sum::<f64>();
        let (subject_weight, element_weight) = (total(&subjects), total(&elements));
        let common = Share {
            quads,
            weight,
            facts: effective_number(by_fact()),
            subjects: effective_number(subjects.iter()),
            elements: effective_number(elements.iter()),
            facts_per_quad: self.sides,
            subjects_per_quad: subject_weight / weight,
            elements_per_quad: element_weight / weight,
            ..Share::default()
        };

        let values = totals.map(|total| total / weight);
        let jackknife = |own: f64| (1.0 - own / subject_weight) / (1.0 - own / weight).powi(2);
        let centring = |own: f64| 1.0 / (1.0 - own / element_weight).max(1e-9);
        let by_pair = (self.pairs.as_ref()).map(|pairs| squared(pairs.iter(), &values, |_| 1.0));
        let by_fact = squared(by_fact(), &values, |_| 1.0);
        let by_subject = squared(subjects.iter(), &values, jackknife);
        let by_element = squared(elements.iter(), &values, centring);
        std::array::from_fn(|i| {
            let (value, scale) = (values[i], weight * weight);
            let by_quad = squares[i] * (1.0 - 2.0 * value) + value * value * squares[FLAGS];
            Share {
                value,
                by_quad: by_quad / scale,
                by_pair: by_pair.map_or(by_quad, |sums| sums[i]) / scale,
                by_fact: by_fact[i] / scale,
                by_subject: by_subject[i] / scale,
                by_element: by_element[i] / scale,
                ..common
            }
        })
    }

    /// The facts' sums, added up by a key and times a factor.
    fn clusters(&self, facts: &Facts, key: impl Fn(&Row) -> (u32, f64)) -> Vec<Sums<f64>> {
        let (mut places, mut clusters) = (foldhash::HashMap::default(), Vec::new());
        for (slot, sums) in &self.facts {
            let (key, factor) = key(&facts.rows[facts.positions[*slot] as usize]);
            let place = *places.entry(key).or_insert(clusters.len());
            clusters.resize(clusters.len().max(place + 1), Sums::default());
            add(&mut clusters[place], sums.map(|sum| sum * factor));
        }
        clusters
    }
}

/// For each flag, the sum of the clusters' squared residuals, each scaled by its own weight.
fn squared<'a>(
    clusters: impl Iterator<Item = &'a Sums<f64>>,
    values: &Sums<f64>,
    scale: impl Fn(f64) -> f64,
) -> Sums<f64> {
    let mut total = Sums::default();
    for sums in clusters {
        let scale = scale(sums[FLAGS]);
        let square = |i: usize| (sums[i] - values[i] * sums[FLAGS]).powi(2) * scale;
        add(&mut total, std::array::from_fn(square));
    }
    total
}

/// Kish's: as many equal clusters as would concentrate the weight as much.
fn effective_number<'a>(clusters: impl Iterator<Item = &'a Sums<f64>>) -> f64 {
    let weights = clusters.map(|sums| sums[FLAGS]);
    let (sum, squares) = weights.fold((0.0, 0.0), |(sum, squares), w| (sum + w, squares + w * w));
    if sum > 0.0 { sum * sum / squares } else { 0.0 }
}
