use xifold_core::{Bytes, Control};
use xifold_kernels::{Batch, Features, Kernel, KernelError};
use xifold_structures::Dataset;

/// A kernel's features as compressed sparse rows, for other programs to learn from.
///
/// ```
/// use xifold_core::Control;
/// use xifold_kernels::Spectrum;
/// use xifold_pipeline::FeatureMatrix;
/// use xifold_structures::{Dataset, Sequences};
///
/// let train = Dataset::single(Sequences::from_strings(["abc"])?);
/// let test = Dataset::single(Sequences::from_strings(["xbcbc"])?);
/// let control = Control::default();
/// let matrix = FeatureMatrix::new(&Spectrum::new(2)?, &test, Some(&train), &control)?;
/// assert_eq!(matrix.names(&control)?, ["ab", "bc"]);
/// assert_eq!((matrix.indices, matrix.values), (vec![1], vec![2.0]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone)]
pub struct FeatureMatrix {
    /// The number of columns.
    pub columns: usize,
    /// Row i has the entries `bounds[i]..bounds[i + 1]`.
    pub bounds: Vec<usize>,
    /// Each entry's column, ascending within a row.
    pub indices: Vec<u32>,
    /// Each entry's value.
    pub values: Vec<f64>,
    /// The features of the data that defines the columns.
    source: Features,
}

impl FeatureMatrix {
    /// The features of `items`. With `like`, the columns are those that it would get itself, and
    /// other features are left out.
    pub fn new(
        kernel: &dyn Kernel,
        items: &Dataset,
        like: Option<&Dataset>,
        control: &Control,
    ) -> Result<Self, KernelError> {
        let source = kernel.features(&Batch::new(like.unwrap_or(items), control))?;
        let (mut bounds, mut entries) = (vec![0], (Vec::new(), Vec::new()));
        if let Some(like) = like {
            let joint = kernel.features(&Batch::joined(like, items, control)?)?;
            // Items that come later add features, but keep the order of the earlier ones.
            let mut columns = vec![None; joint.width()];
            for item in 0..like.len() {
                joint
                    .row(item)
                    .zip(source.row(item))
                    .for_each(|(it, own)| columns[it.0 as usize] = Some(own.0));
            }
            for item in like.len()..joint.items() {
                entries.extend(
                    joint.row(item).filter_map(|(at, value)| Some((columns[at as usize]?, value))),
                );
                bounds.push(entries.0.len());
            }
        } else {
            for item in 0..source.items() {
                entries.extend(source.row(item));
                bounds.push(entries.0.len());
            }
        }
        Ok(Self { columns: source.width(), bounds, indices: entries.0, values: entries.1, source })
    }

    /// Each column's name. One of over 300 characters is cut, and ends in `…#` and its number.
    pub fn names(&self, control: &Control) -> Result<Vec<String>, KernelError> {
        let (stage, mut names, mut size) = (control.stage("naming", self.columns), Vec::new(), 0);
        for column in 0..self.columns as u32 {
            let name = self.source.short_name(column);
            size += name.len() + size_of::<String>();
            control.reserve("naming the features", Bytes(size as u64))?;
            stage.advance(1)?;
            names.push(name);
        }
        Ok(names)
    }
}
