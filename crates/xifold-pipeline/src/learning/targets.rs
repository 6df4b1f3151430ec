//! What is to be learned: the task, and each item's class or value.

use std::collections::BTreeMap;
use std::fmt;

use xifold_learn::Folds;
use xifold_structures::Dataset;

use super::{Result, TrainError, picked};

/// Whole numbers with no more distinct values than this may be classes, whichever they are.
const FEW_VALUES: usize = 20;

/// What a model predicts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Task {
    /// A class.
    Classify,
    /// A number.
    Regress,
    /// Whether an item is like the training items. Targets are ignored.
    Novelty,
}

impl fmt::Display for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Classify => "classify",
            Self::Regress => "regress",
            Self::Novelty => "novelty",
        })
    }
}

impl Task {
    /// The task that the targets suggest.
    ///
    /// Words are classes, and so are two numbers. So are whole numbers that occur twice each on
    /// average, if there are at most 20 or they count up from 0 or 1. Other numbers are values.
    pub fn guess(data: &Dataset) -> Result<Self> {
        let texts: Vec<_> = data.targets().ok_or(TrainError::NoTargets)?.iter().flatten().collect();
        let names = Classes::new(texts.iter().map(|text| text.as_str())).names;
        let numbers: Vec<_> = names.iter().filter_map(|name| number(name)).collect();
        let repeated = texts.len() >= 2 * names.len();
        let whole = numbers.iter().all(|value| value.fract() == 0.0);
        if numbers.len() < names.len() {
            if numbers.len() > FEW_VALUES.max(4 * (names.len() - numbers.len())) {
                // A stray word among measurements must not turn each of them into a class.
                values(data, true)?;
            }
            if !repeated && names.len() > FEW_VALUES {
                return Err(TrainError::TooManyClasses {
                    items: texts.len(),
                    classes: names.len(),
                });
            }
            return Ok(Self::Classify);
        }
        let (first, last) = (numbers[0], numbers[numbers.len() - 1]);
        let counting = (first == 0.0 || first == 1.0) && last - first + 1.0 == numbers.len() as f64;
        let classes =
            numbers.len() <= 2 || whole && repeated && (numbers.len() <= FEW_VALUES || counting);
        Ok(if classes { Self::Classify } else { Self::Regress })
    }
}

fn number(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|value: &f64| value.is_finite())
}

/// The value of each item that has a target.
pub(super) fn values(data: &Dataset, guessed: bool) -> Result<Vec<f64>> {
    let value = |(item, target): (usize, &Option<String>)| {
        let target = target.as_ref()?;
        let fault =
            || TrainError::NotANumber { id: data.id(item).into(), target: target.clone(), guessed };
        Some(number(target).ok_or_else(fault))
    };
    data.targets().ok_or(TrainError::NoTargets)?.iter().enumerate().filter_map(value).collect()
}

/// Class names in ascending order, numbers first. `1`, `+1` and `1.0` are one class.
#[derive(Debug, Clone)]
pub(super) struct Classes {
    pub(super) names: Vec<String>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Key<'a> {
    /// Other numbers stay text, since `1.1` and `1.10` may be different codes.
    Whole(i128),
    Text(&'a str),
}

fn key(name: &str) -> Key<'_> {
    let digits = name.split_once('.').filter(|it| it.1.bytes().all(|byte| byte == b'0'));
    let whole = digits.map_or(name, |it| it.0).parse().ok();
    let scientific = || {
        number(name)
            .filter(|it| name.contains(['e', 'E']) && name.contains('.') && it.fract() == 0.0)
    };
    whole.or_else(|| scientific().map(|it| it as i128)).map_or(Key::Text(name), Key::Whole)
}

impl Classes {
    pub(super) fn new<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let mut spellings = BTreeMap::new();
        for text in texts {
            spellings.entry(key(text)).or_insert(text);
        }
        let mut names: Vec<_> = spellings.into_values().map(str::to_owned).collect();
        let rank = |name: &String| number(name).unwrap_or(f64::INFINITY);
        names.sort_by(|a, b| rank(a).total_cmp(&rank(b)));
        Self { names }
    }

    /// The position of each of `texts`, all of which must be classes.
    pub(super) fn positions<'a>(
        &self,
        texts: impl IntoIterator<Item = &'a str>,
    ) -> Result<Vec<usize>> {
        let known: BTreeMap<_, _> = self.names.iter().map(|name| key(name)).zip(0..).collect();
        let unknown = |name: &str| TrainError::UnknownClass {
            name: name.into(),
            classes: self.names.clone(),
        };
        texts
            .into_iter()
            .map(|text| known.get(&key(text)).copied().ok_or_else(|| unknown(text)))
            .collect()
    }
}

/// The targets of data in which every item has one, if the task needs any.
pub(super) enum Targets {
    Classes(Classes, Vec<usize>),
    Values(Vec<f64>),
    None,
}

/// The targets that are present.
pub(super) fn texts(data: &Dataset) -> impl Iterator<Item = &str> {
    data.targets().into_iter().flatten().flatten().map(String::as_str)
}

/// The items that have a target; there is at least one.
pub(super) fn labelled(data: &Dataset) -> Result<Vec<usize>> {
    let targets = data.targets().ok_or(TrainError::NoTargets)?;
    Ok((0..data.len()).filter(|&item| targets[item].is_some()).collect())
}

/// The items of each class; none unless the targets look like classes.
pub(crate) fn items_by_class(data: &Dataset) -> Vec<Vec<usize>> {
    let grouped = || {
        let classes = Classes::new(texts(data));
        let mut groups = vec![Vec::new(); classes.names.len()];
        for (item, class) in labelled(data)?.into_iter().zip(classes.positions(texts(data))?) {
            groups[class].push(item);
        }
        Ok::<_, TrainError>(groups)
    };
    match Task::guess(data) {
        Ok(Task::Classify) => grouped().unwrap_or_default(),
        _ => Vec::new(),
    }
}

impl Targets {
    pub(super) fn new(data: &Dataset, task: Task) -> Result<Self> {
        Ok(match task {
            Task::Novelty => Self::None,
            Task::Regress => Self::Values(values(data, false)?),
            Task::Classify => {
                let classes = Classes::new(texts(data));
                if let [only] = &classes.names[..] {
                    return Err(TrainError::OneClass(only.clone()));
                }
                let positions = classes.positions(texts(data))?;
                Self::Classes(classes, positions)
            }
        })
    }

    pub(super) fn select(&self, items: &[usize]) -> Self {
        match self {
            Self::Classes(names, classes) => Self::Classes(names.clone(), picked(classes, items)),
            Self::Values(values) => Self::Values(picked(values, items)),
            Self::None => Self::None,
        }
    }

    /// What folds should share evenly among `items`.
    pub(super) fn strata(&self, items: &[usize]) -> Vec<usize> {
        match self {
            Self::Classes(_, classes) => picked(classes, items),
            Self::Values(values) => Folds::bands(&picked(values, items)),
            Self::None => vec![0; items.len()],
        }
    }

    /// The class of `items`, if they have just one.
    pub(super) fn only_class(&self, items: &[usize]) -> Option<usize> {
        let Self::Classes(_, classes) = self else { return None };
        let first = classes[*items.first()?];
        items.iter().all(|&item| classes[item] == first).then_some(first)
    }
}
