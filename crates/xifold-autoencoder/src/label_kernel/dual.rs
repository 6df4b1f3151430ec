//! A truncated fit that never gives each node its coordinates, for labels that have many of them.
//!
//! Write S for the Ξ of the labels taken as symbols, and K for the kernel among the labels at each
//! route. Then ΞΞᵀ = S K Sᵀ, and with W = Sᵀ V Λ⁻¹, the rows of U at a route are those of W there,
//! combining the labels' coordinates. So A and B follow from W and K W.

use std::num::NonZeroUsize;

use faer::{Mat, MatMut, MatRef, Scale};
use rayon::prelude::*;
use xifold_core::{Bytes, Control};
use xifold_structures::{DenseLabels, Labels, Structures};
use xifold_svd::algebra::multiply;
use xifold_svd::{BLOCK, Operator, SymmetricOperator, eigen};
use xifold_xi::{Columns, Xi};

use crate::error::Result;
use crate::features::Features;
use crate::fit::pushes_of;
use crate::model::{Extent, Kind};
use crate::weights::{System, Weights, rows};
use crate::{Autoencoder, AutoencoderError, Settings};

/// The columns of one route, and the kernel among their labels.
struct Block {
    columns: Vec<u32>,
    /// The kernel matrix if that is square, and otherwise the narrower table of coordinates.
    values: Mat<f64>,
}

struct RowGram<'a> {
    symbols: &'a Xi<'a>,
    blocks: Vec<Block>,
}

impl Block {
    fn apply(&self, x: MatRef<'_, f64>) -> Mat<f64> {
        let (values, x) = (self.values.as_ref(), rows(x, &self.columns));
        let along = multiply(values.transpose(), x.as_ref());
        if values.nrows() == values.ncols() { along } else { multiply(values, along.as_ref()) }
    }
}

fn blocks(columns: &Columns, inputs: &Mat<f64>, control: &Control) -> Result<Vec<Block>> {
    let mut by_route = vec![Vec::new(); columns.routes()];
    (0..).zip(columns.keys()).for_each(|(column, key)| by_route[key.0.index()].push(column));
    let size: usize = by_route.iter().map(|it| it.len() * it.len().min(inputs.ncols())).sum();
    control.reserve("the kernel among each route's labels", Bytes::of::<f64>(size as f64))?;
    let (stage, by_labels) =
        (control.stage("comparing labels", columns.len()), inputs.transpose().to_owned());
    let block = |group: Vec<u32>| {
        let mut picked = Mat::zeros(inputs.ncols(), group.len());
        for (mut to, &column) in picked.col_iter_mut().zip(&group) {
            to.copy_from(by_labels.col(columns.keys()[column as usize].1 as usize));
        }
        let values = match group.len() > inputs.ncols() {
            true => picked.transpose().to_owned(),
            false => multiply(picked.transpose(), picked.as_ref()),
        };
        stage.advance(group.len())?;
        Ok(Block { columns: group, values })
    };
    by_route.into_par_iter().map(block).collect()
}

impl RowGram<'_> {
    /// Sᵀ `x` and K Sᵀ `x`, for a block of vectors.
    fn spread(&self, x: MatRef<'_, f64>) -> [Mat<f64>; 2] {
        let mut plain = Mat::zeros(self.symbols.shape().1, x.ncols());
        self.symbols.apply_transpose(x, plain.as_mut());
        let parts: Vec<_> =
            self.blocks.par_iter().map(|block| block.apply(plain.as_ref())).collect();
        let mut mixed = plain.clone();
        mixed.par_col_iter_mut().enumerate().for_each(|(lane, mut out)| {
            for (block, part) in self.blocks.iter().zip(&parts) {
                block
                    .columns
                    .iter()
                    .zip(part.col_as_slice(lane))
                    .for_each(|(&at, &value)| out[at as usize] = value);
            }
        });
        [plain, mixed]
    }
}

impl SymmetricOperator for RowGram<'_> {
    fn size(&self) -> usize {
        self.symbols.shape().0
    }

    fn multiply(&self, x: MatRef<'_, f64>, out: MatMut<'_, f64>) {
        self.symbols.apply(self.spread(x)[1].as_ref(), out);
    }
}

/// `symbols` is the data with each label replaced by the number of its row in `coordinates`.
pub(super) fn fit(
    settings: &Settings,
    count: usize,
    symbols: &Structures,
    coordinates: DenseLabels,
    control: &Control,
) -> Result<Autoencoder> {
    let (coordinates, horizon) =
        (Labels::from(coordinates), settings.horizon.and_then(NonZeroUsize::new));
    let features = Features::of(&coordinates, settings.presence)?;
    let (mut inputs, as_inputs) =
        (Mat::zeros(coordinates.len(), features.len()), features.inputs(&coordinates)?);
    for label in 0..coordinates.len() {
        as_inputs.of(label).for_each(|(input, value)| inputs[(label, input as usize)] = value);
    }
    // Ξ has the same norm when each label is replaced by its length.
    let lengths: Vec<f64> = inputs.row_iter().map(|row| row.norm_l2()).collect();
    let places = symbols.labels().as_symbols().map_or(&[][..], |it| it.symbols());
    let lengths = DenseLabels::new(1, places.iter().map(|&it| lengths[it as usize]).collect())?;
    let norm = Xi::new(&symbols.with_labels(lengths)?, horizon, control)?.norm();

    let xi = Xi::new(symbols, horizon, control)?;
    let (height, width) = xi.shape();
    control.reserve(
        &format!("a model of dimension {count}"),
        Bytes::of::<f64>(4.0 * width as f64 * count.min(height) as f64),
    )?;
    let gram = RowGram { symbols: &xi, blocks: blocks(xi.columns(), &inputs, control)? };
    let found = eigen(&gram, count, &settings.solver, control)?;
    let singular_values: Vec<f64> = found.values.iter().map(|value| value.sqrt()).collect();
    if singular_values.is_empty() {
        return Err(AutoencoderError::NoSignal);
    }

    let mut sides = [(); 2].map(|()| Mat::zeros(width, singular_values.len()));
    for (start, values) in (0..).step_by(BLOCK).zip(singular_values.chunks(BLOCK)) {
        let mut scaled = found.vectors.subcols(start, values.len()).to_owned();
        scaled
            .col_iter_mut()
            .zip(values)
            .for_each(|(mut column, value)| column *= Scale(value.recip()));
        for (side, part) in sides.iter_mut().zip(gram.spread(scaled.as_ref())) {
            side.subcols_mut(start, values.len()).copy_from(part);
        }
        control.check()?;
    }
    let (kind, columns) = (Kind::of(symbols), xi.columns());
    let vectors = sides.each_ref().map(Mat::as_ref);
    let mut system = System::new(
        vectors,
        columns,
        &pushes_of(columns, kind),
        inputs.nrows(),
        kind != Kind::Trees,
        control,
    )?;
    system.input = multiply(system.input.as_ref(), inputs.as_ref());
    let (extent, weights) = (Extent::of(columns, settings.horizon), Weights::System(system));
    Ok(Autoencoder {
        kind,
        features,
        extent,
        singular_values,
        norm,
        converged: found.converged,
        weights,
    })
}
