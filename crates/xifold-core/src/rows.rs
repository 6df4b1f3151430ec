/// A symmetric kernel matrix, seen one row at a time. All values are finite.
///
/// ```
/// use xifold_core::KernelRows;
///
/// struct Products(Vec<f64>);
///
/// impl KernelRows for Products {
///     fn items(&self) -> usize {
///         self.0.len()
///     }
///     fn diagonal(&self) -> Vec<f64> {
///         self.0.iter().map(|x| x * x).collect()
///     }
///     fn fill_row(&self, item: usize, row: &mut [f64]) {
///         row.iter_mut().zip(&self.0).for_each(|(value, x)| *value = x * self.0[item]);
///     }
/// }
///
/// let mut row = [0.0; 2];
/// Products(vec![2.0, 3.0]).fill_row(1, &mut row);
/// assert_eq!(row, [6.0, 9.0]);
/// ```
pub trait KernelRows: Sync {
    /// The number of rows, and of columns.
    fn items(&self) -> usize;

    /// k(x, x) for every item.
    fn diagonal(&self) -> Vec<f64>;

    /// Writes the values of `item` against every item into `row`.
    fn fill_row(&self, item: usize, row: &mut [f64]);

    /// All rows, one after another, if they are already in memory, which spares a learner its cache.
    fn stored(&self) -> Option<&[f64]> {
        None
    }
}
