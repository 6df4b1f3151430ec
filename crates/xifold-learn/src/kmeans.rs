use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use xifold_core::{Bytes, Control};

use crate::error::require;
use crate::example::{items_and_weights, merged};
use crate::{Example, LearnError, Machine, Machines, Result, RowCache};

const MAX_SWEEPS: usize = 300;

/// Kernel k-means: k-means++ seeds, then Hartigan's rule of moving any item whose move lowers the
/// sum of squared distances to the centres. The best of several starts is kept.
///
/// A start costs one pass over the rows, and one more row per move.
///
/// ```
/// use xifold_core::{Bytes, Control};
/// use xifold_learn::{Clusters, DotProducts, Example, KMeans, RowCache};
///
/// let (points, control) = (DotProducts::new(&[0.0, 2.0, 9.0, 8.0], 1)?, Control::default());
/// let rows = RowCache::new(&points, Bytes(1 << 20));
/// let found = KMeans::new(2).fit(&rows, &Example::each([(); 3]), &control)?;
/// assert_eq!((found.assignments, found.inertia), (vec![0, 0, 1], 2.0));
/// assert_eq!(Clusters::nearest(&found.machines.score_items(&rows, &[3], &control)?), 1);
/// # Ok::<(), xifold_learn::LearnError>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct KMeans {
    /// The number of clusters.
    pub clusters: usize,
    /// The number of starts.
    pub starts: usize,
    /// Seeds the starts.
    pub seed: u64,
}

/// The result of [`KMeans::fit`]. Clusters are numbered from the heaviest down.
#[derive(Debug, Clone, PartialEq)]
pub struct Clusters {
    /// A machine per cluster, whose score is k(x, x) less the squared distance to the centre.
    pub machines: Machines,
    /// Each example's cluster.
    pub assignments: Vec<usize>,
    /// The weighted sum of squared distances to the centres.
    pub inertia: f64,
    /// Whether no item was left to move.
    pub converged: bool,
}

impl Clusters {
    /// The cluster of an item with these scores.
    pub fn nearest(scores: &[f64]) -> usize {
        (0..scores.len())
            .fold(0, |best, next| if scores[next] > scores[best] { next } else { best })
    }
}

impl KMeans {
    /// `clusters` clusters from ten starts.
    pub fn new(clusters: usize) -> Self {
        Self { clusters, starts: 10, seed: 0 }
    }

    /// Clusters `examples`. Fails if the kernel tells fewer items apart than there are clusters.
    pub fn fit(
        &self,
        rows: &RowCache<'_>,
        examples: &[Example],
        control: &Control,
    ) -> Result<Clusters> {
        require(self.clusters > 0, "the number of clusters", "1 or more", 0.0)?;
        let (items, weights) = items_and_weights(&merged(examples, rows.items())?);
        let values = (self.clusters.min(items.len()) * items.len()) as f64;
        control
            .reserve("k-means", Bytes::of::<f64>(values * rayon::current_num_threads() as f64))?;
        let own = items.iter().map(|&item| rows.diagonal()[item]).collect();
        let points = Points { rows, items, weights, own };
        let stage = control.stage("clustering", self.starts.max(1));
        let run = |start: usize| {
            let mut random = ChaCha8Rng::seed_from_u64(self.seed);
            random.set_stream(start as u64);
            let partition =
                points.improve(points.seed(self.clusters, &mut random)?, self.clusters, control)?;
            stage.advance(1)?;
            Ok(partition)
        };
        let found: Vec<_> =
            (0..self.starts.max(1)).into_par_iter().map(run).collect::<Result<_>>()?;
        let best = found.into_iter().min_by(|a, b| a.inertia.total_cmp(&b.inertia));
        let Partition { labels, masses, squares, inertia, converged } = best.expect("one start");

        let mut order: Vec<_> = (0..self.clusters).collect();
        order.sort_by(|&a, &b| masses[b].total_cmp(&masses[a]));
        let machine = |&cluster: &usize| {
            let share =
                |(&label, weight)| f64::from(label == cluster) * 2.0 * weight / masses[cluster];
            let bias = -squares[cluster] / masses[cluster].powi(2);
            Machine::over(&points.items, labels.iter().zip(&points.weights).map(share), bias)
        };
        let machines = Machines::new(order.iter().map(machine).collect())?;
        let mut rank = vec![0; self.clusters];
        order.iter().enumerate().for_each(|(at, &cluster)| rank[cluster] = at);
        let assign = |example: &Example| match points.items.binary_search(&example.item) {
            Ok(at) => Ok(rank[labels[at]]),
            Err(_) => {
                Ok(Clusters::nearest(&machines.score_items(rows, &[example.item], control)?))
            }
        };
        let assignments = examples.iter().map(assign).collect::<Result<_>>()?;
        Ok(Clusters { machines, assignments, inertia, converged })
    }
}

struct Points<'a> {
    rows: &'a RowCache<'a>,
    items: Vec<usize>,
    weights: Vec<f64>,
    own: Vec<f64>,
}

struct Partition {
    labels: Vec<usize>,
    /// Each cluster's weight, and the squared length of its weighted sum.
    masses: Vec<f64>,
    squares: Vec<f64>,
    inertia: f64,
    converged: bool,
}

impl Points<'_> {
    /// Draws each seed with odds of its squared distance to the others, and labels by the nearest.
    fn seed(&self, clusters: usize, random: &mut ChaCha8Rng) -> Result<Vec<usize>> {
        let size = self.items.len();
        let (mut labels, mut nearest) = (vec![0; size], vec![f64::INFINITY; size]);
        let (mut odds, mut row) = (self.weights.clone(), vec![0.0; size]);
        for cluster in 0..clusters {
            let mut left = random.random::<f64>() * odds.iter().sum::<f64>();
            let mut open = (0..size).filter(|&at| odds[at] > 0.0);
            let drawn = open.clone().find(|&at| {
                left -= odds[at];
                left <= 0.0
            });
            let Some(seed) = drawn.or_else(|| open.next_back()) else {
                let things = "items that the kernel tells apart";
                return Err(LearnError::TooFew {
                    wanted: clusters,
                    parts: "clusters",
                    things,
                    found: cluster,
                });
            };
            self.rows.gather(self.items[seed], &self.items, &mut row);
            for at in 0..size {
                let lengths = self.own[at] + self.own[seed];
                let square = lengths - 2.0 * row[at];
                let square = if at != seed && square > 1e-14 * lengths { square } else { 0.0 };
                if square < nearest[at] {
                    (labels[at], nearest[at], odds[at]) =
                        (cluster, square, square * self.weights[at]);
                }
            }
        }
        Ok(labels)
    }

    fn improve(
        &self,
        mut labels: Vec<usize>,
        clusters: usize,
        control: &Control,
    ) -> Result<Partition> {
        let size = self.items.len();
        // For each cluster, every item's product with its weighted sum.
        let mut products = vec![vec![0.0; size]; clusters];
        let (mut masses, mut squares) = (vec![0.0; clusters], vec![0.0; clusters]);
        let (mut counts, mut row) = (vec![0_usize; clusters], vec![0.0; size]);
        let mut placed = vec![false; size];
        let mut converged = false;
        for _ in 0..MAX_SWEEPS {
            converged = true;
            for at in 0..size {
                let (from, weight, own) = (labels[at], self.weights[at], self.own[at]);
                // What the item adds to the inertia of a cluster that it joins, or is already in.
                let cost = |cluster: usize, change: f64| {
                    let mass: f64 = masses[cluster];
                    let square =
                        own + (squares[cluster] / mass - 2.0 * products[cluster][at]) / mass;
                    square * mass / (mass + change)
                };
                let mut to = from;
                if placed[at] {
                    let mut least = cost(from, -weight) - 1e-13 * own;
                    for other in (0..clusters).filter(|&other| other != from && counts[from] > 1) {
                        if cost(other, weight) < least {
                            (to, least) = (other, cost(other, weight));
                        }
                    }
                    if to == from {
                        continue;
                    }
                }
                control.check()?;
                self.rows.gather(self.items[at], &self.items, &mut row);
                let leaving = placed[at].then_some((from, -weight));
                for (cluster, change) in leaving.into_iter().chain([(to, weight)]) {
                    squares[cluster] += change * (2.0 * products[cluster][at] + change * own);
                    masses[cluster] += change;
                    counts[cluster] = counts[cluster].wrapping_add_signed(change.signum() as isize);
                    products[cluster]
                        .iter_mut()
                        .zip(&row)
                        .for_each(|(sum, it)| *sum += change * it);
                }
                (labels[at], placed[at], converged) = (to, true, false);
            }
            if converged {
                break;
            }
        }
        let trace: f64 = self.weights.iter().zip(&self.own).map(|(weight, own)| weight * own).sum();
        let inertia = trace - squares.iter().zip(&masses).map(|(it, mass)| it / mass).sum::<f64>();
        Ok(Partition { labels, masses, squares, inertia: inertia.max(0.0), converged })
    }
}
