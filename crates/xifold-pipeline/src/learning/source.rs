//! Kernel values for learners: computed as seldom as is sound, and kept as far as memory allows.

use std::borrow::Cow;
use std::sync::{Arc, Mutex};

use rayon::prelude::*;
use xifold_core::{Bytes, Control, KernelRows};
use xifold_kernels::{Gram, Matrix, Rows};
use xifold_learn::RowCache;
use xifold_structures::Dataset;

use super::Result;
use crate::{Expression, FittedKernel};

/// The most nodes on which several models are fitted at once.
const SMALL_FIT: usize = 200_000;

/// Matrices that are done with. Filling one again is several times faster than getting new pages.
#[derive(Clone, Default)]
pub(super) struct Spare(Arc<Mutex<Vec<Matrix>>>);

impl Spare {
    fn filled(&self, gram: &Gram, control: &Control) -> Result<Matrix> {
        let kept = self.0.lock().ok().and_then(|mut all| all.pop());
        Ok(match kept.filter(|matrix| matrix.shape() == gram.shape()) {
            Some(mut matrix) => gram.fill(matrix.values_mut(), control).map(|()| matrix)?,
            None => gram.matrix(control)?,
        })
    }
}

/// A kernel among the distinct items of a dataset.
pub(super) struct Values {
    matrix: Option<Matrix>,
    /// In place of the matrix.
    on_demand: Option<Rows>,
    /// Each item's row.
    pub(super) places: Vec<usize>,
    budget: Bytes,
    spare: Spare,
}

impl Drop for Values {
    fn drop(&mut self) {
        if let Ok(mut all) = self.spare.0.lock() {
            all.extend(self.matrix.take());
        }
    }
}

impl Values {
    /// The whole matrix if it fits in `budget`, and otherwise rows on demand.
    fn new(
        gram: &Gram,
        places: &[usize],
        (budget, spare): (Bytes, Spare),
        control: &Control,
    ) -> Result<Self> {
        let (distinct, places) = (gram.distinct().0, places.to_vec());
        let (matrix, on_demand, budget) = match budget.0.checked_sub(matrix_size(gram).0) {
            Some(left) => (Some(spare.filled(&distinct, control)?), None, Bytes(left)),
            None => {
                // The cache of rows needs the room.
                spare.0.lock().iter_mut().for_each(|all| all.clear());
                (None, Some(distinct.rows()?), budget)
            }
        };
        Ok(Self { matrix, on_demand, places, budget, spare })
    }

    /// The values of a kernel that is already fitted.
    pub(super) fn of(kernel: &FittedKernel, data: &Dataset, control: &Control) -> Result<Self> {
        let gram = Gram::new(kernel, data, control)?;
        Self::new(&gram, gram.distinct().1, (usable(control), Spare::default()), control)
    }

    /// For each row that one of `items` has, the first of them.
    pub(super) fn item_at(&self, items: &[usize]) -> Vec<usize> {
        let mut item_at = vec![0; self.places.len()];
        items.iter().rev().for_each(|&item| item_at[self.places[item]] = item);
        item_at
    }

    pub(super) fn cache(&self) -> RowCache<'_> {
        let whole = self.matrix.as_ref().map(|it| it as &dyn KernelRows);
        let rows = whole.or(self.on_demand.as_ref().map(|it| it as _));
        RowCache::new(rows.expect("there is one or the other"), self.budget)
    }
}

fn matrix_size(gram: &Gram) -> Bytes {
    Bytes::of::<f64>((gram.distinct().0.shape().0 as f64).powi(2))
}

/// The rest of the budget is for the data, the kernel's index and the solvers' state.
pub(super) fn usable(control: &Control) -> Bytes {
    Bytes(control.memory().0 / 4 * 3)
}

/// The values of kernels that share a [core](Expression::core).
pub(super) struct Source<'a> {
    data: &'a Dataset,
    /// Whether more than one kernel has this core.
    reused: bool,
    /// The core as it was fitted, with its values.
    cores: Vec<(Origin, Gram)>,
    /// The core as it was fitted ahead of its use, with the items that it learned from.
    fitted: Vec<(Vec<usize>, FittedKernel)>,
    /// The last kernel whose values depend on no fold.
    shared: Option<(Expression, usize, Arc<Values>)>,
    budget: Bytes,
    spare: Spare,
    control: &'a Control,
}

#[derive(PartialEq)]
enum Origin {
    /// An expression that says it all.
    Expression(Expression),
    /// A model learned from these items.
    Items(Vec<usize>),
}

impl<'a> Source<'a> {
    pub(super) fn new(data: &'a Dataset, reused: bool, spare: Spare, control: &'a Control) -> Self {
        Self {
            data,
            reused,
            cores: Vec::new(),
            fitted: Vec::new(),
            shared: None,
            budget: usable(control),
            spare,
            control,
        }
    }

    /// Fits what `kernel` learns on all `trainings` at once, where one fit is too small to share out.
    pub(super) fn prepare(&mut self, kernel: &Expression, trainings: &[&[usize]]) -> Result<()> {
        let nodes: usize = self.data.fields().iter().map(|it| it.structures.labels().len()).sum();
        if !kernel.core().is_learned() || nodes > SMALL_FIT {
            return Ok(());
        }
        let is_new =
            |items: &&&[usize]| !self.cores.iter().any(|it| it.0 == Origin::Items(items.to_vec()));
        let (data, control) = (self.data, &self.control.silent());
        let fitted =
            |items: &&[usize]| Ok((items.to_vec(), fit(kernel.core(), data, items, control)?));
        let new: Vec<_> = trainings.iter().filter(is_new).copied().collect();
        self.fitted = new.par_iter().with_max_len(1).map(fitted).collect::<Result<_>>()?;
        Ok(())
    }

    /// `kernel` on all the data, with whatever it learns learned from `training` alone. The caller
    /// holds `at_once` results at a time.
    pub(super) fn values(
        &mut self,
        kernel: &Expression,
        training: &[usize],
        at_once: usize,
    ) -> Result<Arc<Values>> {
        let per_fold = kernel.learns_from_values();
        let index = self.core(kernel.core(), training, per_fold)?;
        match &self.shared {
            Some((known, core, values)) if (known, *core) == (kernel, index) => {
                return Ok(Arc::clone(values));
            }
            _ => self.shared = None,
        }
        let (origin, core) = &self.cores[index];
        let shared = !per_fold && matches!(origin, Origin::Expression(_));
        let gram = kernel.over_core(&core.select(training, training), &self.control.silent())?;
        let budget = Bytes(self.budget.0 / if kernel.is_learned() { at_once as u64 } else { 1 });
        let values = Arc::new(Values::new(
            &gram,
            core.distinct().1,
            (budget, self.spare.clone()),
            self.control,
        )?);
        self.shared = shared.then(|| (kernel.clone(), index, Arc::clone(&values)));
        Ok(values)
    }

    fn core(&mut self, core: &Expression, training: &[usize], per_fold: bool) -> Result<usize> {
        let position =
            |cores: &[(Origin, Gram)], origin| cores.iter().position(|it| it.0 == origin);
        if let Some(index) = position(&self.cores, Origin::Items(training.to_vec())) {
            return Ok(index);
        }
        let fitted = match self.fitted.iter().position(|it| it.0 == training) {
            Some(at) => self.fitted.swap_remove(at).1,
            None => fit(core, self.data, training, self.control)?,
        };
        let fixed = !fitted.expression().is_learned();
        let origin = || match fixed {
            true => Origin::Expression(fitted.expression().clone()),
            false => Origin::Items(training.to_vec()),
        };
        if let Some(index) = position(&self.cores, origin()) {
            return Ok(index);
        }
        if !self.reused {
            (self.cores, self.shared) = (Vec::new(), None);
        }
        let mut gram = Gram::new(&fitted, self.data, self.control)?;
        let size = matrix_size(&gram);
        if !core.is_learned() && (self.reused || per_fold) && size.0 <= self.budget.0 / 4 {
            gram = gram.store(self.control)?;
            self.budget.0 -= size.0;
        }
        self.cores.push((origin(), gram));
        Ok(self.cores.len() - 1)
    }
}

/// `kernel`, fitted on the `training` items of `data`.
pub(super) fn fit(
    kernel: &Expression,
    data: &Dataset,
    training: &[usize],
    control: &Control,
) -> Result<FittedKernel> {
    let whole = !kernel.is_learned() || training.len() == data.len();
    let part = if whole { Cow::Borrowed(data) } else { Cow::Owned(data.select(training)?) };
    Ok(kernel.fit(&part, control)?)
}

/// `data` with only the fields that `kernels` name, if they all name some that it has.
pub(crate) fn used_fields<'a>(
    data: &'a Dataset,
    kernels: &[Expression],
) -> Result<Cow<'a, Dataset>> {
    let names: Vec<_> = kernels.iter().flat_map(Expression::fields).collect();
    let covered = !names.is_empty()
        && kernels.iter().all(Expression::names_its_fields)
        && names.iter().all(|name| data.field(name).is_some());
    Ok(match covered {
        true => Cow::Owned(data.clone().retain_fields(|field| names.contains(&&*field.name))?),
        false => Cow::Borrowed(data),
    })
}
