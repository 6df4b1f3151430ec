//! Many short lists in one allocation.

use std::hash::BuildHasher;
use std::ops::Range;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

#[derive(Debug, Clone)]
pub(crate) struct Lists<T> {
    bounds: Vec<usize>,
    pub(crate) values: Vec<T>,
}

impl<T> Default for Lists<T> {
    fn default() -> Self {
        Self { bounds: vec![0], values: Vec::new() }
    }
}

impl<T> Lists<T> {
    pub(crate) fn push(&mut self, list: impl IntoIterator<Item = T>) {
        self.values.extend(list);
        self.bounds.push(self.values.len());
    }

    pub(crate) fn reserve(&mut self, lists: usize, values: usize) {
        self.bounds.reserve(lists);
        self.values.reserve(values);
    }

    pub(crate) fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    #[inline]
    pub(crate) fn range(&self, list: usize) -> Range<usize> {
        self.bounds[list]..self.bounds[list + 1]
    }

    #[inline]
    pub(crate) fn get(&self, list: usize) -> &[T] {
        &self.values[self.range(list)]
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &[T]> + Clone {
        (0..self.len()).map(|list| self.get(list))
    }
}

impl<T: Copy + Default> Lists<T> {
    /// Sorts `(list, value)` pairs into `lists` lists, keeping their order.
    pub(crate) fn grouped(lists: usize, pairs: impl Iterator<Item = (usize, T)> + Clone) -> Self {
        let mut bounds = vec![0; lists + 2];
        pairs.clone().for_each(|(list, _)| bounds[list + 2] += 1);
        (2..bounds.len()).for_each(|at| bounds[at] += bounds[at - 1]);
        let mut values = vec![T::default(); bounds[lists + 1]];
        pairs.for_each(|(list, value)| {
            values[bounds[list + 1]] = value;
            bounds[list + 1] += 1;
        });
        bounds.pop();
        Self { bounds, values }
    }
}

impl<T, L: IntoIterator<Item = T>> FromIterator<L> for Lists<T> {
    fn from_iter<I: IntoIterator<Item = L>>(lists: I) -> Self {
        let mut all = Self::default();
        lists.into_iter().for_each(|list| all.push(list));
        all
    }
}

/// Numbers distinct lists in the order of their first use.
#[derive(Default)]
pub(crate) struct Interner {
    pub(crate) keys: Lists<u32>,
    table: HashTable<u32>,
}

impl Interner {
    #[inline]
    pub(crate) fn intern(&mut self, key: &[u32]) -> u32 {
        let (keys, next) = (&self.keys, self.keys.len() as u32);
        let same = |&id: &u32| keys.get(id as usize) == key;
        let hash = |&id: &u32| FxBuildHasher.hash_one(keys.get(id as usize));
        let id = *self.table.entry(FxBuildHasher.hash_one(key), same, hash).or_insert(next).get();
        if id == next {
            self.keys.push(key.iter().copied());
        }
        id
    }
}
