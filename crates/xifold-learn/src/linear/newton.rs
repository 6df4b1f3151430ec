//! The dual problem on few features, where coordinate descent crawls if they are badly scaled or C is large.
//!
//! A proximal step of length σ from the coefficients a is c = clamp(a + σ × residual), at the weights and
//! bias that minimise a piecewise quadratic. Newton's method finds those. Its matrix holds only the items
//! whose c is free, and they thin out as σ grows.

use rayon::prelude::*;
use xifold_core::{Control, Stop};
use xifold_svd::algebra::add_gram;
use xifold_svd::faer::linalg::solvers::Solve;
use xifold_svd::faer::{Col, ColRef, Mat, Side};

use super::FeatureRows;
use crate::smo::{Problem, Variable};

/// The most features, whose matrix takes 128 MiB.
const WIDEST: usize = 4096;
/// About the iterations that a solution takes, and the most that it gets.
const ITERATIONS: (usize, usize) = (40, 400);
/// How many times faster a dense product multiplies than coordinate descent does.
const DENSE_SPEED: usize = 60;
const GROWTH: f64 = 4.0;
/// Rows in one dense product.
const ROWS: usize = 512;

/// The steps of coordinate descent that take as long as [`solve`] would.
pub(super) fn cost(rows: &FeatureRows, items: usize) -> usize {
    let width = rows.width();
    if width > WIDEST {
        return usize::MAX;
    }
    let dense = width * width * (2 * items + ITERATIONS.0 * width / 3) / DENSE_SPEED;
    dense / rows.entries_per_item().max(32) + ITERATIONS.0 * items / 4
}

/// The coefficient after the proximal step, and whether it is free.
#[inline]
fn stepped(it: &Variable, residual: f64, (length, epsilon): (f64, f64)) -> (f64, bool) {
    let moved = it.coefficient + length * residual;
    let shrunk = (moved.abs() - length * epsilon).max(0.0).copysign(moved);
    let is_free = it.lower < shrunk && shrunk < it.upper && shrunk != 0.0;
    (shrunk.clamp(it.lower, it.upper), is_free)
}

/// Moves the coefficients until the duality gap is about `gap`, and returns the bias.
///
/// `weights` and the residuals are those of the coefficients and `bias`. The first step frees the items
/// within `margin` of moving.
pub(super) fn solve(
    problem: &mut Problem,
    rows: &FeatureRows,
    (weights, bias): (&[f64], f64),
    (margin, gap): (f64, f64),
    control: &Control,
) -> Result<f64, Stop> {
    let Problem { variables, epsilon, total, .. } = problem;
    let (epsilon, width, count) = (*epsilon, rows.width(), variables.len());
    let mut length =
        variables.iter().map(|it| it.upper - it.lower).sum::<f64>() / (count as f64 * margin);
    // The bias comes last.
    let mut point = Col::from_fn(width + 1, |at| weights.get(at).copied().unwrap_or(bias));
    let mut combined = Col::from_fn(width + 1, |at| weights.get(at).copied().unwrap_or(0.0));
    let mut current: Vec<_> = variables.iter().map(|it| (it.coefficient, false)).collect();
    let (mut products, mut slopes) = (Mat::zeros(width + 1, width + 1), vec![0.0; count]);
    let (mut scratch, mut was_full_step) = (Vec::new(), false);
    for _ in 0..ITERATIONS.1 {
        control.check()?;
        let (mut changes, mut entering, mut leaving) = (Vec::new(), Vec::new(), Vec::new());
        let (mut found_gap, mut moved, mut sum) = (0.0, 0.0, 0.0);
        for (it, current) in variables.iter().zip(&mut current) {
            let (new, is_free) = stepped(it, it.residual, (length, epsilon));
            changes.extend((new != current.0).then_some((it.item, new - current.0)));
            entering.extend((is_free && !current.1).then_some(it.item));
            leaving.extend((!is_free && current.1).then_some(it.item));
            found_gap += Variable { coefficient: new, ..*it }.gap(epsilon);
            moved += (new - it.coefficient).powi(2) / length;
            sum += new;
            *current = (new, is_free);
        }
        if was_full_step && entering.is_empty() && leaving.is_empty() && found_gap <= gap {
            break;
        }
        rows.combine(&changes, |&change| change, &mut scratch);
        scratch.iter().enumerate().for_each(|(at, change)| combined[at] += change);
        let free: Vec<_> =
            variables.iter().zip(&current).filter(|it| it.1.1).map(|it| it.0.item).collect();
        if free.len() <= entering.len() + leaving.len() {
            products = products_of(rows, &free, control)?;
        } else {
            products += products_of(rows, &entering, control)?;
            products -= products_of(rows, &leaving, control)?;
        }

        let mut descent = &combined - &point;
        descent[width] = sum - *total;
        let own = |at: usize| if at < width { 1.0 } else { 1e-9 * length };
        let entry = |i, j| length * products[(i, j)] + if i == j { own(i) } else { 0.0 };
        let Ok(factor) = Mat::from_fn(width + 1, width + 1, entry).llt(Side::Lower) else { break };
        let direction = factor.solve(&descent);
        let along: Vec<_> = direction.iter().copied().collect();
        rows.dots(variables, |it| it.item, &along, &mut slopes);
        slopes.iter_mut().for_each(|slope| *slope += along[width]);

        let dot = |a: ColRef<'_, f64>| (0..width).map(|at| a[at] * along[at]).sum::<f64>();
        let smooth = (dot(point.as_ref()) + *total * along[width], dot(direction.as_ref()));
        let step = line_search(variables, &slopes, smooth, (length, epsilon));
        point += step * &direction;
        variables.iter_mut().zip(&slopes).for_each(|(it, slope)| it.residual -= step * slope);
        was_full_step = (step - 1.0).abs() < 1e-6;

        let decrement: f64 = descent.iter().zip(&along).map(|(a, b)| a * b).sum();
        if decrement <= 0.1 * moved && found_gap > gap {
            variables
                .iter_mut()
                .for_each(|it| it.coefficient = stepped(it, it.residual, (length, epsilon)).0);
            (length, was_full_step) = (GROWTH * length, false);
        }
    }
    variables.iter_mut().zip(current).for_each(|(it, current)| it.coefficient = current.0);
    Ok(point[width])
}

/// The lower triangle of Σ xxᵀ over `items`, each with a last feature of 1.
fn products_of(rows: &FeatureRows, items: &[usize], control: &Control) -> Result<Mat<f64>, Stop> {
    let size = rows.width() + 1;
    let (mut products, mut block) =
        (Mat::zeros(size, size), Mat::zeros(size, ROWS.min(items.len())));
    for items in items.chunks(ROWS) {
        for (at, &item) in items.iter().enumerate() {
            let column = block.col_as_slice_mut(at);
            column.fill(0.0);
            column[size - 1] = 1.0;
            rows.row(item).add_to(1.0, column);
        }
        add_gram(products.as_mut(), block.subcols(0, items.len()).transpose());
        control.check()?;
    }
    Ok(products)
}

/// The step up to 1 at which the derivative is 0. It is piecewise linear, with the `smooth` part's value at 0
/// and slope.
fn line_search(
    variables: &[Variable],
    slopes: &[f64],
    smooth: (f64, f64),
    proximal: (f64, f64),
) -> f64 {
    let (mut low, mut high, mut step) = (0.0, 1.0, 1.0);
    for _ in 0..60 {
        let sums = |(variables, slopes): (&[Variable], &[f64])| {
            variables.iter().zip(slopes).fold([0.0; 2], |sums, (it, slope)| {
                let (new, is_free) = stepped(it, it.residual - step * slope, proximal);
                [sums[0] - new * slope, sums[1] + f64::from(is_free) * proximal.0 * slope * slope]
            })
        };
        let parts: Vec<_> =
            variables.par_chunks(1 << 14).zip(slopes.par_chunks(1 << 14)).map(sums).collect();
        let first = smooth.0 + step * smooth.1 + parts.iter().map(|it| it[0]).sum::<f64>();
        let second = smooth.1 + parts.iter().map(|it| it[1]).sum::<f64>();
        *(if first > 0.0 { &mut high } else { &mut low }) = step;
        let next = step - first / second;
        if low == 1.0 || (next - step).abs() <= 1e-3 * step {
            break;
        }
        step = if low < next && next < high { next } else { low.midpoint(high) };
    }
    step
}
