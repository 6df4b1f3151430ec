//! A weighted sum of kernel values, taken apart into what each fragment of an item adds.

use crate::trees::{SubsetFunction, SubsetIndex};
use crate::{Batch, Features, Result};

/// A fragment as people write it, with its weight.
#[derive(Debug, Clone, PartialEq)]
pub struct Part {
    /// A k-mer, a tree in brackets, a node's neighbourhood or the name of any other feature.
    pub fragment: String,
    /// What it adds to a score, or its weight in a model.
    pub weight: f64,
}

impl Part {
    /// Keeps the `top` of greatest absolute weight, in that order, and drops those of none.
    pub fn rank<T>(parts: &mut Vec<T>, top: usize, weight: impl Fn(&T) -> f64) {
        parts.retain(|part| weight(part) != 0.0);
        let order = |a: &T, b: &T| weight(b).abs().total_cmp(&weight(a).abs());
        if top < parts.len() / 16 {
            parts.select_nth_unstable_by(top, order);
            parts.truncate(top);
        }
        parts.sort_by(order);
        parts.truncate(top);
    }
}

/// What a [`Function`] makes of one item.
#[derive(Debug, Clone, PartialEq)]
pub struct Attribution {
    /// The fragments that add or take away most.
    pub parts: Vec<Part>,
    /// A weight per node, which add up to the function's value; `None` if the fragments have no places.
    /// A window's weight is shared among its positions, and any other fragment's lies on its root.
    pub nodes: Option<Vec<f64>>,
}

/// A kernel on one [`Batch`] as a sum over fragments; see [`Kernel::decompose`](crate::Kernel::decompose).
///
/// ```
/// use xifold_core::Control;
/// use xifold_kernels::{Batch, Kernel, Spectrum};
/// use xifold_structures::{Sequences, Structures};
///
/// let known = Structures::from(Sequences::from_strings(["abab", "cc"])?);
/// let new = Structures::from(Sequences::from_strings(["abcc"])?);
/// let batch = Batch::joined(&known, &new, &Control::default())?.explained();
/// let decomposition = Spectrum::new(2)?.decompose(&batch)?;
/// let found = decomposition.function(&[(0, 1.0), (1, -1.0)]).explain(2, 1);
/// assert_eq!((&*found.parts[0].fragment, found.parts[0].weight), ("ab", 2.0));
/// assert_eq!(found.nodes, Some(vec![1.0, 1.0, -0.5, -0.5]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Decomposition {
    terms: Vec<Term>,
}

struct Term {
    source: Source,
    /// Each item's number of nodes, unless there are several fields.
    sizes: Option<Vec<usize>>,
    /// The logarithm of a factor on each item's fragments.
    logs: Vec<f64>,
    prefix: String,
}

pub(crate) enum Source {
    Features(Features),
    Trees(Box<SubsetIndex>),
}

impl Decomposition {
    /// The decomposition of a feature map. `batch` is the one that the features came from.
    pub fn of(features: Features, batch: &Batch) -> Self {
        Self::single(Source::Features(features), batch)
    }

    pub(crate) fn single(source: Source, batch: &Batch) -> Self {
        let sizes = batch.structures().ok();
        let sizes = sizes.map(|all| (0..all.len()).map(|item| all.nodes(item).len()).collect());
        let logs = vec![0.0; batch.items()];
        Self { terms: vec![Term { source, sizes, logs, prefix: String::new() }] }
    }

    pub(crate) fn sum(parts: impl Iterator<Item = Result<Self>>, batch: &Batch) -> Result<Self> {
        let mut terms = Vec::new();
        for (number, part) in (1..).zip(parts) {
            terms.extend(part?.terms.into_iter().map(|term| Term {
                prefix: format!("{number}:{}", term.prefix),
                sizes: term.sizes.filter(|_| batch.structures().is_ok()),
                ..term
            }));
        }
        Ok(Self { terms })
    }

    pub(crate) fn scaled(mut self, by: f64) -> Self {
        self.terms.iter_mut().flat_map(|term| &mut term.logs).for_each(|it| *it += by.ln() / 2.0);
        self
    }

    pub(crate) fn normalized(mut self) -> Self {
        let log_length = |item| {
            let logs: Vec<_> = self.terms.iter().map(|term| term.log_own(item)).collect();
            let most = logs.iter().copied().fold(f64::MIN, f64::max);
            let sum: f64 = logs.iter().map(|log| (log - most).exp()).sum();
            if sum > 0.0 { most.midpoint(sum.ln()) } else { 0.0 }
        };
        let lengths = crate::kernel::per_item(self.terms[0].logs.len(), log_length);
        for term in &mut self.terms {
            term.logs.iter_mut().zip(&lengths).for_each(|(log, length)| *log -= length);
        }
        self
    }

    /// Σ coefficient × k(column, ·). Takes time linear in the batch.
    pub fn function<'a>(&'a self, coefficients: &[(usize, f64)]) -> Function<'a> {
        let weigh = |term: &'a Term| {
            let Term { source, logs, .. } = term;
            match source {
                Source::Trees(index) => Weighted::Trees(index.function(coefficients, logs)),
                Source::Features(features) => {
                    let mut weights = vec![0.0; features.width()];
                    for &(item, coefficient) in coefficients {
                        let by = coefficient * logs[item].exp();
                        features.row(item).for_each(|it| weights[it.0 as usize] += by * it.1);
                    }
                    Weighted::Features(features, weights)
                }
            }
        };
        Function(self.terms.iter().map(|term| (term, weigh(term))).collect())
    }

    /// The dot product with a weight per feature, if this came from [`of`](Self::of).
    pub fn dot_product(&self, weights: Vec<f64>) -> Option<Function<'_>> {
        match &self.terms[..] {
            [term @ Term { source: Source::Features(it), .. }] if it.width() == weights.len() => {
                Some(Function(vec![(term, Weighted::Features(it, weights))]))
            }
            _ => None,
        }
    }
}

impl Term {
    fn log_own(&self, item: usize) -> f64 {
        2.0 * self.logs[item]
            + match &self.source {
                Source::Features(features) => 2.0 * features.length(item).ln(),
                Source::Trees(index) => index.log_own(item),
            }
    }

    fn named(&self, parts: Vec<(String, f64)>) -> impl Iterator<Item = Part> {
        parts
            .into_iter()
            .map(|(name, weight)| Part { fragment: self.prefix.clone() + &name, weight })
    }
}

/// A linear function of the items of a [`Decomposition`].
pub struct Function<'a>(Vec<(&'a Term, Weighted<'a>)>);

enum Weighted<'a> {
    Features(&'a Features, Vec<f64>),
    Trees(SubsetFunction<'a>),
}

fn top_features(features: &Features, mut all: Vec<(u32, f64)>, top: usize) -> Vec<(String, f64)> {
    Part::rank(&mut all, top, |part| part.1);
    all.into_iter().map(|(at, weight)| (features.short_name(at), weight)).collect()
}

impl Function<'_> {
    /// The `top` fragments of `item`, which is not a column, and the weights of its nodes.
    ///
    /// Subset trees are too many to list, so they are searched best first, which gives up after a few
    /// million steps. That takes a decay near 1; the weights are exact all the same.
    pub fn explain(&self, item: usize, top: usize) -> Attribution {
        let sizes = self.0[0].0.sizes.as_ref();
        let (mut nodes, mut parts) = (sizes.map(|sizes| vec![0.0; sizes[item]]), Vec::new());
        for (term, weighted) in &self.0 {
            parts.extend(term.named(match weighted {
                Weighted::Trees(function) => function.explain(item, top, nodes.as_deref_mut()),
                Weighted::Features(features, weights) => {
                    let by = term.logs[item].exp();
                    let part = |(at, value): (u32, f64)| (at, by * value * weights[at as usize]);
                    let all: Vec<_> = features.row(item).map(part).collect();
                    nodes.take_if(|nodes| !features.spread(item, &all, nodes));
                    top_features(features, all, top)
                }
            }));
        }
        Part::rank(&mut parts, top, |part| part.weight);
        Attribution { parts, nodes }
    }

    /// The `top` entries of the weight vector, by absolute value.
    pub fn strongest(&self, top: usize) -> Vec<Part> {
        let mut parts = Vec::new();
        for (term, weighted) in &self.0 {
            parts.extend(term.named(match weighted {
                Weighted::Trees(function) => function.strongest(top),
                Weighted::Features(features, weights) => {
                    top_features(features, (0..).zip(weights.iter().copied()).collect(), top)
                }
            }));
        }
        Part::rank(&mut parts, top, |part| part.weight);
        parts
    }
}
