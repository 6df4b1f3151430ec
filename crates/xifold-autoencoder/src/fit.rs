use std::num::NonZeroUsize;

use faer::Mat;
use xifold_core::{Bytes, Control};
use xifold_structures::Structures;
use xifold_svd::algebra::{completed, multiply};
use xifold_svd::{Operator, Options, Spectrum, Wanted, svd};
use xifold_xi::{Columns, Push, Xi};

use crate::error::Result;
use crate::features::Features;
use crate::model::{Extent, Kind};
use crate::weights::{Basis, System, Weights};
use crate::{Autoencoder, AutoencoderError};

/// How large a state is. None exceeds what an exact fit needs.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Dimension {
    /// This many values, or the rank of Ξ if that is less.
    Fixed(usize),
    /// The fewest that keep this share of the energy: above 0, and at most 1, which is exact.
    Energy(f64),
    /// As many as it takes for every training structure to decode exactly.
    Exact,
}

/// What to fit.
///
/// ```
/// use xifold_autoencoder::{Dimension, Settings};
/// use xifold_core::Control;
/// use xifold_structures::Sequences;
///
/// let wave: Vec<f64> = (0..5000).map(|step| (step as f64 / 10.0).sin()).collect();
/// let data = Sequences::from_series(1, [wave])?.into();
/// let settings = Settings { horizon: Some(64), ..Settings::new(Dimension::Energy(0.99)) };
/// // A sine wave has two degrees of freedom.
/// assert_eq!(settings.fit(&data, &Control::default())?.dimension(), 2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Settings {
    /// The size of a state.
    pub dimension: Dimension,
    /// Fit only the top levels under each node: for sequences, this many steps back. At least 1.
    pub horizon: Option<usize>,
    /// Adds a constant channel to vector labels, so that decoding can tell a zero label from no node.
    pub presence: bool,
    /// The solver's tolerance, seed and method.
    pub solver: Options,
}

impl Settings {
    /// No horizon, no presence channel, and the default solver.
    pub fn new(dimension: Dimension) -> Self {
        Self { dimension, horizon: None, presence: false, solver: Options::default() }
    }

    /// Fits the autoencoder. The data is not centred.
    ///
    /// With n the shorter side of Ξ, a truncated fit takes about 4p products with Ξ and O(np²) time
    /// beside them, and an exact fit O(n³). One that would exceed the memory budget is refused.
    pub fn fit(&self, data: &Structures, control: &Control) -> Result<Autoencoder> {
        self.fit_in_form(data, true, control)
    }

    /// Unless `may_keep_basis`, the model holds A and B even where U would be smaller.
    pub(crate) fn fit_in_form(
        &self,
        data: &Structures,
        may_keep_basis: bool,
        control: &Control,
    ) -> Result<Autoencoder> {
        let (dimension, horizon) = self.checked()?;
        if let Structures::Graphs(graphs) = data {
            return crate::graphs::fit(self, graphs, control);
        }
        let kind = Kind::of(data);
        let features = Features::of(data.labels(), self.presence)?;
        let training = features.training_data(data)?;
        let xi = Xi::new(&training, horizon, control)?;
        let (rows, width) = xi.shape();
        if width == 0 {
            return Err(AutoencoderError::NoSignal);
        }
        let norm = xi.norm();
        let wanted = match dimension {
            Dimension::Fixed(count) => {
                let count = count.min(rows).min(width);
                // No position's B takes more than p² values, nor all of them more than twice U.
                let positions =
                    if let Structures::Trees(forest) = data { forest.widest() } else { 1 };
                let columns = features.len() + positions.saturating_mul(count).min(2 * width);
                reserve(width, count, count as f64 * columns as f64, control)?;
                Wanted::Count(count)
            }
            Dimension::Energy(share) => Wanted::Norm(norm * share.sqrt()),
            Dimension::Exact => Wanted::Rank,
        };
        let mut spectrum = svd(&xi, wanted, &self.solver, control)?;

        let exact = dimension == Dimension::Exact;
        if exact
            && spectrum.values.len() < width
            && horizon.is_some_and(|it| it.get() < depth(data))
        {
            let span = |(columns, part)| {
                Ok((columns, svd(&part, Wanted::Rank, &self.solver, &control.silent())?.vectors))
            };
            spectrum = span_cut_rows(xi.levels().map(span), spectrum, control)?;
        }
        let solved = Solved { kind, features, columns: xi.into_columns(), spectrum, norm };
        solved.into_model(self.horizon, exact && may_keep_basis, control)
    }

    pub(crate) fn checked(&self) -> Result<(Dimension, Option<NonZeroUsize>)> {
        let refuse = |range| Err(AutoencoderError::Setting(range));
        match (self.dimension, self.horizon) {
            (_, Some(0)) => refuse("the horizon must be at least 1"),
            (Dimension::Fixed(0), _) => refuse("the dimension must be at least 1"),
            (Dimension::Energy(share), _) if !(share > 0.0 && share <= 1.0) => {
                refuse("the share of energy must be above 0 and at most 1")
            }
            (Dimension::Energy(1.0), horizon) => {
                Ok((Dimension::Exact, horizon.and_then(NonZeroUsize::new)))
            }
            (dimension, horizon) => Ok((dimension, horizon.and_then(NonZeroUsize::new))),
        }
    }
}

/// The spectrum of a Ξ, and what its columns stand for.
pub(crate) struct Solved {
    pub(crate) kind: Kind,
    pub(crate) features: Features,
    pub(crate) columns: Columns,
    pub(crate) spectrum: Spectrum,
    pub(crate) norm: f64,
}

impl Solved {
    pub(crate) fn into_model(
        self,
        horizon: Option<usize>,
        may_keep_basis: bool,
        control: &Control,
    ) -> Result<Autoencoder> {
        let Self { kind, features, columns, spectrum, norm } = self;
        let Spectrum { values, vectors, converged } = spectrum;
        if values.is_empty() || !norm.is_normal() {
            return Err(xifold_svd::SvdError::NotFinite.into());
        }
        let (pushes, extent) = (pushes_of(&columns, kind), Extent::of(&columns, horizon));
        let system_size = System::size(&pushes, features.len(), values.len());
        reserve(columns.len(), values.len(), system_size, control)?;
        let basis_is_smaller = ((columns.len() * values.len()) as f64) < system_size;
        let weights = if kind == Kind::Trees && may_keep_basis && basis_is_smaller {
            Weights::Basis(Basis { columns, states: vectors.transpose().to_owned() })
        } else {
            let (sides, dense) = ([vectors.as_ref(); 2], kind != Kind::Trees);
            Weights::System(System::new(sides, &columns, &pushes, features.len(), dense, control)?)
        };
        Ok(Autoencoder {
            kind,
            features,
            extent,
            singular_values: values,
            norm,
            converged,
            weights,
        })
    }
}

/// Asks for the memory of U, and of so many values `beside` it.
fn reserve(width: usize, dimension: usize, beside: f64, control: &Control) -> Result<()> {
    let needed = Bytes::of::<f64>(width as f64 * dimension as f64 + beside);
    Ok(control.reserve(&format!("a model of dimension {dimension}"), needed)?)
}

/// Under a horizon, decoding passes through rows cut at every lesser depth, so an exact basis
/// must span those too. Their differences lie in single levels, so the span is the sum of the
/// levels' `spans`, each with its columns. It is rotated to start with Ξ's own singular vectors.
pub(crate) fn span_cut_rows(
    spans: impl Iterator<Item = Result<(Vec<u32>, Mat<f64>)>>,
    own: Spectrum,
    control: &Control,
) -> Result<Spectrum> {
    let width = own.vectors.nrows();
    let mut levels = Vec::new();
    let stage = control.stage("spanning the levels", width);
    for level in spans {
        let level = level?;
        stage.advance(level.0.len())?;
        levels.push(level);
    }
    let count: usize = levels.iter().map(|level| level.1.ncols()).sum();
    let needed = Bytes::of::<f64>(3.0 * (width + count) as f64 * count as f64);
    control.reserve(&format!("a model of dimension {count}"), needed)?;

    let (mut span, mut start) = (Mat::zeros(width, count), 0);
    for (columns, vectors) in levels {
        for (&column, row) in columns.iter().zip(vectors.row_iter()) {
            span.row_mut(column as usize).subcols_mut(start, row.ncols()).copy_from(row);
        }
        start += vectors.ncols();
    }
    let rotation = completed(multiply(span.transpose(), own.vectors.as_ref()).as_ref());
    let mut values = own.values;
    values.resize(count, 0.0);
    Ok(Spectrum { values, vectors: multiply(span.as_ref(), rotation.as_ref()), ..own })
}

/// The most levels of any structure.
fn depth(data: &Structures) -> usize {
    match data {
        Structures::Sequences(sequences) => sequences.longest(),
        Structures::Graphs(graphs) => graphs.vertices().longest(),
        Structures::Trees(forest) => {
            forest.depths().into_iter().max().map_or(0, |it| it as usize + 1)
        }
    }
}

/// The push maps. Sequences have exactly one, even if it is empty.
pub(crate) fn pushes_of(columns: &Columns, kind: Kind) -> Vec<Push> {
    let mut pushes = columns.pushes();
    if kind != Kind::Trees {
        pushes.resize(1, Push::default());
    }
    pushes
}
