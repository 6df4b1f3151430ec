//! Feature maps made of other feature maps.

use std::sync::Arc;

use xifold_core::Bytes;

use super::sites::Spread;
use super::{Features, key};
use crate::lists::{Interner, Lists};
use crate::{Batch, KernelError, Result};

impl Features {
    /// The features of each of `parts`, one after another. `name` gets the part and its own name.
    pub(crate) fn side_by_side(
        batch: &Batch,
        parts: &[Self],
        name: fn(usize, String) -> String,
    ) -> Result<Self> {
        let mut starts = vec![0];
        parts.iter().for_each(|part| starts.push(starts[starts.len() - 1] + part.width as u32));
        let mut all = Self::collect(batch, starts[parts.len()] as usize, |item, row| {
            for (part, start) in parts.iter().zip(&starts) {
                row.extend(part.unweighted(item).map(|(at, value)| (start + at, value)));
            }
        })?;
        if parts.iter().any(|part| part.weights.is_some()) {
            let weights = parts.iter().flat_map(|it| (0..it.width as u32).map(|at| it.weight(at)));
            all.weights = Some(weights.collect());
        }
        let spreads: Option<Vec<_>> = parts
            .iter()
            .zip(&starts)
            .map(|(it, &start)| Some((it.spread.clone()?, start)))
            .collect();
        all.spread = spreads.map(|spreads| -> Spread {
            Arc::new(move |item, part, nodes| {
                spreads.iter().for_each(|(own, start)| own(item, &|at| part(start + at), nodes));
            })
        });
        let (names, keys): (Vec<_>, Vec<_>) =
            parts.iter().map(|part| (Arc::clone(&part.names), Arc::clone(&part.keys))).unzip();
        let source = move |at: u32| {
            let part = starts.partition_point(|&start| start <= at) - 1;
            (part, at - starts[part])
        };
        Ok(all.described(
            source,
            move |(part, at)| name(part, names[part](at)),
            move |(part, at)| key::mix(part as u64, keys[part](at)),
        ))
    }

    /// For each item of `batch`, the weighted sum of the rows that `parts` lists for it.
    pub(crate) fn summed(&self, batch: &Batch, parts: &Self) -> Result<Self> {
        let sums = Self::collect(batch, self.width, |item, row| {
            for (part, times) in parts.row(item) {
                row.extend(self.unweighted(part as usize).map(|(at, value)| (at, value * times)));
            }
        })?;
        let (names, keys) = (Arc::clone(&self.names), Arc::clone(&self.keys));
        Ok(Self { weights: self.weights.clone(), names, keys, ..sums })
    }

    /// Drops the features that no item has, and keeps the order of the rest.
    #[must_use]
    pub fn compacted(mut self) -> Self {
        let entries = &mut self.features.values;
        let mut used;
        if self.width > 16 * entries.len() {
            used = entries.clone();
            used.sort_unstable();
            used.dedup();
            entries.iter_mut().for_each(|at| *at = used.partition_point(|it| it < at) as u32);
        } else {
            let mut places = vec![0; self.width];
            entries.iter().for_each(|&at| places[at as usize] = 1);
            used = (0..self.width as u32).filter(|&at| places[at as usize] == 1).collect();
            if used.len() == self.width {
                return self;
            }
            used.iter().zip(0..).for_each(|(&at, place)| places[at as usize] = place);
            entries.iter_mut().for_each(|at| *at = places[*at as usize]);
        }
        let (used, names, keys) = (Arc::new(used), self.names.clone(), self.keys.clone());
        self.width = used.len();
        self.weights = self.weights.map(|all| used.iter().map(|&at| all[at as usize]).collect());
        self.spread = self.spread.map(|spread| -> Spread {
            let used = Arc::clone(&used);
            Arc::new(move |item, part, nodes| {
                let part = |at| used.binary_search(&at).map_or(0.0, |place| part(place as u32));
                spread(item, &part, nodes);
            })
        });
        self.described(move |at| used[at as usize], move |at| names(at), move |at| keys(at))
    }

    /// A feature of value 1 for each count that is reached, so that dot products are sums of minima.
    pub(crate) fn unary(self, batch: &Batch) -> Result<Self> {
        let are_counts = self.values.iter().all(|&it| it >= 1.0 && it.fract() == 0.0);
        if self.weights.is_some() || !are_counts {
            return Err(KernelError::NoFeatures);
        }
        let total = Bytes::of::<[u8; 48]>(self.values.iter().sum());
        batch.control().reserve("the feature matrix", total)?;
        let (mut known, mut rows, mut row) = (Interner::default(), Lists::default(), Vec::new());
        for item in 0..self.items() {
            for (at, count) in self.unweighted(item) {
                row.extend((1..=count as u32).map(|level| known.intern(&[at, level])));
            }
            rows.push(row.drain(..));
        }
        let known = Arc::new(known.keys);
        let mut levels = Self::collect(batch, known.len(), |item, row| {
            row.extend(rows.get(item).iter().map(|&at| (at, 1.0)));
        })?;
        levels.spread = self.spread.map(|spread| -> Spread {
            let known = Arc::clone(&known);
            Arc::new(move |item, part, nodes| {
                let (row, base) = (rows.get(item), |&at: &u32| known.get(at as usize)[0]);
                let all_levels = |feature| {
                    let own = row[row.partition_point(|it| base(it) < feature)..].iter();
                    own.take_while(|it| base(it) == feature).map(|&at| part(at)).sum()
                };
                spread(item, &all_levels, nodes);
            })
        });
        let Self { names, keys, .. } = self;
        Ok(levels.described(
            move |at| (known.get(at as usize)[0], known.get(at as usize)[1]),
            move |(at, level)| {
                if level > 1 { format!("{}≥{level}", names(at)) } else { names(at) }
            },
            move |(at, level)| key::mix(keys(at), level.into()),
        ))
    }
}
