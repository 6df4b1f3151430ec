//! The autoencoder with a kernel on labels.

mod dual;

use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::{Mat, MatRef};
use serde::{Deserialize, Serialize};
use xifold_core::{Bytes, Control};
use xifold_kernels::{Gram, Kernel};
use xifold_structures::{DenseLabels, Labels, Sequences, Structures, SymbolLabels, Vocabulary};
use xifold_svd::LowRank;
use xifold_svd::algebra::{multiply, threads_for};

use crate::decode::Codebook;
use crate::error::Result;
use crate::features::Features;
use crate::model::Kind;
use crate::weights::Weights;
use crate::{Autoencoder, AutoencoderError, Codec, Dimension, Pool, Settings, States};

/// The share of the largest k(x, x) by which the coordinates may miss a kernel value.
const TOLERANCE: f64 = 1e-12;

/// Up to this many coordinates are cheap enough to give to every node.
const FEW_COORDINATES: usize = 64;

/// What a label is to the kernel.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum LabelView {
    /// A sequence of one step: a plain vector, or a single symbol.
    Whole,
    /// A symbol is the string of its characters. Vectors are taken whole.
    Spelled,
}

impl LabelView {
    /// The distinct labels of `data` as items, which is what a kernel that learns should be fitted on.
    pub fn items(self, data: &Structures) -> Result<Structures> {
        self.as_items(&distinct(data.labels())?.0)
    }

    fn as_items(self, labels: &Labels) -> Result<Structures> {
        Ok(Structures::Sequences(match (self, labels.as_symbols()) {
            (Self::Spelled, Some(words)) => {
                Sequences::from_strings((0..labels.len()).map(|it| words.text(it)))?
            }
            _ => Sequences::from_vectors(labels.clone())?,
        }))
    }
}

/// The distinct labels, and which of them each node has.
fn distinct(labels: &Labels) -> Result<(Labels, Vec<usize>)> {
    let mut places = Structures::from(Sequences::from_vectors(labels.clone())?).first_equal();
    let mut firsts = Vec::new();
    for node in 0..places.len() {
        if places[node] == node {
            places[node] = firsts.len();
            firsts.push(node);
        } else {
            places[node] = places[places[node]];
        }
    }
    Ok((labels.select(firsts)?, places))
}

/// `data` with each label replaced by a symbol of the number at its place.
fn as_symbols(data: &Structures, places: &[usize]) -> Result<Structures> {
    let count = places.iter().max().map_or(0, |last| last + 1);
    let names: Vocabulary = (0..count).map(|place| place.to_string()).collect();
    let symbols = places.iter().map(|&place| place as u32).collect();
    Ok(data.with_labels(SymbolLabels::new(names, symbols)?)?)
}

/// An autoencoder whose labels are compared by a kernel in place of the dot product.
///
/// Labels are replaced by coordinates whose dot products are the kernel's values, on the span of the
/// training labels. So a new label resembles the known ones as far as the kernel says, and a node
/// decodes to the training label that is nearest in the kernel's feature space. For L distinct labels
/// whose kernel matrix has rank r, the coordinates take O(Lr²) time. A fit of a fixed dimension on
/// trees or symbols then works on the labels as symbols; any other gives each node r values.
///
/// ```
/// use xifold_autoencoder::{Codec, Dimension, KernelAutoencoder, LabelView, Pool, Settings};
/// use xifold_core::Control;
/// use xifold_kernels::{KernelExt, Spectrum};
/// use xifold_structures::{Sequences, Structures};
///
/// let phrase = |words: [&str; 2]| Sequences::from_tokens([words]).map(Structures::from);
/// let (known, control) = (phrase(["folding", "paper"])?, Control::default());
/// let (kernel, settings) = (Spectrum::new(2)?.normalize(), Settings::new(Dimension::Exact));
/// let model = KernelAutoencoder::fit(kernel, LabelView::Spelled, &settings, &known, &control)?;
/// let states = model.fold(&phrase(["foldings", "papers"])?, Some(Pool::Root), &control)?;
/// assert_eq!(model.unfold(&states, None, &control)?, known);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Stored<K>")]
pub struct KernelAutoencoder<K> {
    kernel: K,
    view: LabelView,
    /// The distinct training labels. The first r span the rest.
    labels: Labels,
    /// The coordinates of those r, a lower triangle, row after row.
    triangle: DenseLabels,
    /// Whether every label is far enough from zero to be told from no node.
    labels_mark_nodes: bool,
    system: Autoencoder,
}

#[derive(Deserialize)]
struct Stored<K> {
    kernel: K,
    view: LabelView,
    labels: Labels,
    triangle: DenseLabels,
    labels_mark_nodes: bool,
    system: Autoencoder,
}

impl<K> TryFrom<Stored<K>> for KernelAutoencoder<K> {
    type Error = &'static str;

    fn try_from(stored: Stored<K>) -> std::result::Result<Self, Self::Error> {
        let Stored { kernel, view, labels, triangle, labels_mark_nodes, system } = stored;
        let rank = triangle.width();
        let fits = triangle.values().len() / rank == rank
            && rank <= labels.len()
            && matches!(system.label_template(), Labels::Dense(it) if it.width() == rank)
            && matches!(system.weights, Weights::System(_));
        let model = Self { kernel, view, labels, triangle, labels_mark_nodes, system };
        fits.then_some(model).ok_or("the label coordinates do not fit the autoencoder")
    }
}

impl<K: Kernel> KernelAutoencoder<K> {
    /// Fits the coordinates to the labels of `data`, and then the autoencoder.
    pub fn fit(
        kernel: K,
        view: LabelView,
        settings: &Settings,
        data: &Structures,
        control: &Control,
    ) -> Result<Self> {
        if let Structures::Graphs(_) = data {
            let expected = "sequences or trees, if it has a kernel on labels".to_owned();
            return Err(AutoencoderError::WrongKind { expected, found: data.kind() });
        }
        let (dimension, _) = settings.checked()?;
        let (labels, places) = distinct(data.labels())?;
        let gram = Gram::new(&kernel, &view.as_items(&labels)?, control)?;
        let diagonal = gram.diagonal()?;
        let largest = diagonal.iter().copied().fold(0.0, f64::max);
        let labels_mark_nodes = diagonal.iter().all(|&own| own >= 1e-3 * largest);
        let entries = |rows: &[usize], columns: &[usize]| -> Result<Mat<f64>> {
            let block = gram.select(rows, columns).matrix(&control.silent())?;
            Ok(MatRef::from_row_major_slice(block.values(), rows.len(), columns.len()).to_owned())
        };
        let LowRank { factor, pivots } =
            LowRank::factorise(diagonal, &entries, TOLERANCE, control)?;
        if pivots.is_empty() {
            return Err(AutoencoderError::NoSignal);
        }

        let triangle = rows_as_labels(factor.as_ref(), &pivots, control)?;
        // Series of vectors repeat no label, and their own products are the faster.
        let repeats = matches!(data, Structures::Trees(_)) || labels.as_symbols().is_some();
        let system = match dimension {
            Dimension::Fixed(count) if repeats && pivots.len() > FEW_COORDINATES => {
                let coordinates =
                    rows_as_labels(factor.as_ref(), &Vec::from_iter(0..labels.len()), control)?;
                drop(factor);
                dual::fit(settings, count, &as_symbols(data, &places)?, coordinates, control)?
            }
            _ => {
                let coordinates =
                    data.with_labels(rows_as_labels(factor.as_ref(), &places, control)?)?;
                drop(factor);
                settings.fit_in_form(&coordinates, false, control)?
            }
        };
        let mut is_pivot = vec![false; labels.len()];
        pivots.iter().for_each(|&pivot| is_pivot[pivot] = true);
        let labels = labels
            .select(pivots.into_iter().chain((0..labels.len()).filter(|&it| !is_pivot[it])))?;
        Ok(Self { kernel, view, labels, triangle, labels_mark_nodes, system })
    }

    /// The kernel on labels.
    pub fn kernel(&self) -> &K {
        &self.kernel
    }

    /// A row per label: its coordinates, and then any presence channel.
    fn inputs(&self, labels: &Labels, control: &Control) -> Result<Mat<f64>> {
        let rank = self.triangle.width();
        let [rows, pivots] =
            [labels, &self.labels.select(0..rank)?].map(|it| self.view.as_items(it));
        let values = Gram::between(&self.kernel, &rows?, &pivots?, control)?.matrix(control)?;
        let mut rows = MatRef::from_row_major_slice(values.values(), labels.len(), rank).to_owned();
        let triangle = MatRef::from_row_major_slice(self.triangle.values(), rank, rank);
        solve_lower_triangular_in_place(
            triangle,
            rows.transpose_mut(),
            threads_for(rank * rank * labels.len()),
        );
        if let Some(presence) = self.system.presence() {
            rows.resize_with(labels.len(), rank + 1, |_, _| presence);
        }
        Ok(rows)
    }
}

impl Autoencoder {
    /// The same system for `symbols`, each of which stands for a row of `inputs`.
    fn with_inputs(&self, symbols: &Labels, inputs: MatRef<'_, f64>) -> Result<Self> {
        let mut model = Self { features: Features::of(symbols, false)?, ..self.clone() };
        if let Weights::System(system) = &mut model.weights {
            system.input = multiply(system.input.as_ref(), inputs.transpose());
        }
        Ok(model)
    }
}

fn rows_as_labels(
    matrix: MatRef<'_, f64>,
    rows: &[usize],
    control: &Control,
) -> Result<DenseLabels> {
    let work =
        format!("a table of {} coordinates for each of {} nodes", matrix.ncols(), rows.len());
    control.reserve(&work, Bytes::of::<f64>(2.0 * rows.len() as f64 * matrix.ncols() as f64))?;
    let by_rows = matrix.transpose().to_owned();
    let values = rows.iter().flat_map(|&row| by_rows.col_as_slice(row)).copied();
    Ok(DenseLabels::new(matrix.ncols(), values.collect())?)
}

impl<K: Kernel> Codec for KernelAutoencoder<K> {
    fn system(&self) -> &Autoencoder {
        &self.system
    }

    fn kind(&self) -> String {
        self.system.kind.describe(&self.labels)
    }

    fn decodes_shapes(&self) -> bool {
        self.labels_mark_nodes || self.system.decodes_shapes()
    }

    fn fold(&self, data: &Structures, pool: Option<Pool>, control: &Control) -> Result<States> {
        let symbols = |labels: &Labels| labels.as_symbols().is_some();
        if self.system.check_structure(data).is_err()
            || symbols(data.labels()) != symbols(&self.labels)
        {
            return Err(AutoencoderError::WrongKind { expected: self.kind(), found: data.kind() });
        }
        let (labels, places) = distinct(data.labels())?;
        // As symbols, the distinct labels go through A once each.
        let data = as_symbols(data, &places)?;
        let system =
            self.system.with_inputs(data.labels(), self.inputs(&labels, control)?.as_ref())?;
        system.encode_as(&data, pool, control)
    }

    fn unfold(
        &self,
        states: &States,
        shapes: Option<&Structures>,
        control: &Control,
    ) -> Result<Structures> {
        if shapes.is_none() && !self.decodes_shapes() {
            return Err(AutoencoderError::NeedsShapes);
        }
        let inputs = self.inputs(&self.labels, control)?;
        let codebook = Codebook {
            labels: &self.labels,
            inputs,
            always_one: self.system.kind == Kind::Vectors,
        };
        self.system.decode_as(states, shapes, Some(&codebook), control)
    }
}
