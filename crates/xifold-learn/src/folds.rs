use std::cmp::Reverse;
use std::collections::BTreeMap;

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use crate::error::require;
use crate::{LearnError, Result};

/// A division of items into folds for cross-validation. No fold is empty.
///
/// ```
/// use xifold_learn::Folds;
///
/// let classes = [0, 0, 0, 0, 1, 1];
/// let (train, held_out) = Folds::stratified(&classes, 2, 0)?.split(0);
/// assert_eq!(train.len(), 3);
/// assert_eq!(held_out.iter().map(|&item| classes[item]).collect::<Vec<_>>(), [0, 0, 1]);
/// # Ok::<(), xifold_learn::LearnError>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Folds {
    fold_of: Vec<usize>,
    count: usize,
}

impl Folds {
    /// Shuffled folds whose sizes, and whose shares of each stratum, differ by one item at most.
    pub fn stratified(strata: &[usize], count: usize, seed: u64) -> Result<Self> {
        let mut order = shuffled(strata.len(), "items", count, seed)?;
        order.sort_by_key(|&item| strata[item]);
        let mut fold_of = vec![0; strata.len()];
        order.iter().enumerate().for_each(|(at, &item)| fold_of[item] = at % count);
        Ok(Self { fold_of, count })
    }

    /// Folds that keep each group whole. From the largest group down, each joins the fold that has
    /// least of its strata. With a fold per group, the folds are the groups.
    ///
    /// Panics unless there is a stratum for every item.
    pub fn grouped(groups: &[usize], strata: &[usize], count: usize, seed: u64) -> Result<Self> {
        let mut members = BTreeMap::<usize, Vec<usize>>::new();
        groups
            .iter()
            .enumerate()
            .for_each(|(item, &group)| members.entry(group).or_default().push(item));
        let members: Vec<_> = members.into_values().collect();
        let mut order = shuffled(members.len(), "groups", count, seed)?;
        order.sort_by_key(|&group| Reverse(members[group].len()));
        let mut held = vec![vec![0_usize; strata.iter().max().map_or(0, |last| last + 1)]; count];
        let (mut sizes, mut fold_of) = (vec![0; count], vec![0; groups.len()]);
        for group in order.into_iter().map(|group| &members[group]) {
            let crowding = |&fold: &usize| {
                (group.iter().map(|&item| held[fold][strata[item]]).sum::<usize>(), sizes[fold])
            };
            let fold = (0..count).min_by_key(crowding).unwrap_or(0);
            sizes[fold] += group.len();
            for &item in group {
                fold_of[item] = fold;
                held[fold][strata[item]] += 1;
            }
        }
        Ok(Self { fold_of, count })
    }

    /// Strata for numeric targets: ten bands of equal size, from the least values to the greatest.
    pub fn bands(values: &[f64]) -> Vec<usize> {
        let mut order: Vec<_> = (0..values.len()).collect();
        order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
        let mut bands = vec![0; values.len()];
        order.iter().enumerate().for_each(|(rank, &item)| bands[item] = rank * 10 / values.len());
        bands
    }

    /// About `size` random items, ascending, with each stratum's share rounded up.
    pub fn sample(strata: &[usize], size: usize, seed: u64) -> Vec<usize> {
        let mut order = permutation(strata.len(), seed);
        order.sort_by_key(|&item| strata[item]);
        let share = |members: &[usize]| (members.len() * size).div_ceil(strata.len());
        let members = order.chunk_by(|&a, &b| strata[a] == strata[b]);
        let mut kept: Vec<_> = members.flat_map(|it| it.iter().copied().take(share(it))).collect();
        kept.sort_unstable();
        kept
    }

    /// The number of folds.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The items outside `fold`, and those in it, both ascending.
    pub fn split(&self, fold: usize) -> (Vec<usize>, Vec<usize>) {
        (0..self.fold_of.len()).partition(|&item| self.fold_of[item] != fold)
    }
}

fn shuffled(found: usize, things: &'static str, folds: usize, seed: u64) -> Result<Vec<usize>> {
    require(folds >= 2, "the number of folds", "2 or more", folds as f64)?;
    if found < folds {
        return Err(LearnError::TooFew { wanted: folds, parts: "folds", things, found });
    }
    Ok(permutation(found, seed))
}

fn permutation(count: usize, seed: u64) -> Vec<usize> {
    let mut order: Vec<_> = (0..count).collect();
    order.shuffle(&mut ChaCha8Rng::seed_from_u64(seed));
    order
}
