//! `project --map`: the nodes of trees on a topographic map.

use std::f64::consts::SQRT_2;
use std::path::Path;

use anyhow::Result;
use serde_json::json;
use xifold_formats::{ArrayFormat, MatrixWriter, Output, TableWriter};
use xifold_generative::{Em, Map};
use xifold_pipeline::pick_field;
use xifold_structures::{Dataset, Structures};

use super::learning::warn_unless_converged;
use crate::plot::{Plot, Scatter};
use crate::report::Report;
use crate::session::Session;

/// Fits a map to `source`, and places the `new` trees if there are any and else its own.
pub(super) fn run(
    grid: usize,
    (source, new): (&Dataset, Option<&Dataset>),
    (output, path): (Output, Option<&Path>),
    plot: Plot,
    session: &Session,
) -> Result<()> {
    let (data, em) = (new.unwrap_or(source), Em { seed: session.seed, ..Em::default() });
    let trees = &pick_field(data, None)?.structures;
    let (map, fit) = Map::fit(grid, &em, &pick_field(source, None)?.structures, &session.control)?;
    let points = map.project(trees, &session.control)?;
    warn_unless_converged(fit.converged, session);
    plot.draw(|| chart(grid, &points, trees, data.targets()))?;

    let mut report = Report::default();
    report.fact("items", data.len()).fact("nodes", points.len()).fact("grid", grid);
    report.fact("steps", fit.objectives.len() - 1).json("converged", fit.converged);
    report
        .line("log likelihood", format_args!("{:.1}", fit.log_likelihood))
        .json("log_likelihood", fit.log_likelihood);
    if session.json && path.is_none() {
        let items: Vec<_> = (0..trees.len()).map(|item| &points[trees.nodes(item)]).collect();
        return report.json("coordinates", json!(items)).print(session);
    }
    let format = ArrayFormat::of(&output);
    if format == ArrayFormat::Npy {
        let mut writer = MatrixWriter::new(output, format, points.len(), 2)?;
        writer.write_rows(points.as_flattened())?;
        writer.finish()?.commit()?;
    } else {
        let mut table = TableWriter::new(output, format, &["id", "node", "label", "x", "y"])?;
        for item in 0..trees.len() {
            let id = data.id(item);
            for (node, number) in trees.nodes(item).zip(1u32..) {
                let label = trees.labels().as_symbols().map_or("", |labels| labels.text(node));
                let ([x, y], number) = (points[node], f64::from(number));
                table.row(&[(&*id).into(), number.into(), label.into(), x.into(), y.into()])?;
            }
        }
        table.finish().commit()?;
    }
    path.map_or(Ok(()), |path| report.print_beside(path, session))
}

/// More marks than this hide one another.
const MOST_MARKS: usize = 8000;

/// Nodes, coloured by their tree's target. Most lie on a point of the grid, so each is moved a
/// little way off, and a point shows as a patch of its classes.
fn chart(
    grid: usize,
    points: &[[f64; 2]],
    trees: &Structures,
    targets: Option<&[Option<String>]>,
) -> String {
    // Multiples of these fill the unit square evenly, and fall in with no pattern of the data.
    let spread = |node: usize, step: f64| (node as f64 * step).fract();
    let share = MOST_MARKS as f64 / points.len() as f64;
    let nodes = (0..trees.len()).flat_map(|item| trees.nodes(item).map(move |node| (item, node)));
    let drawn: Vec<_> = nodes.filter(|it| spread(it.1, SQRT_2) < share).collect();
    let moved = |value: f64, by: f64| {
        let value = value + (by - 0.5) * 1.4 / (grid - 1) as f64;
        2.0 * value.clamp(-1.0, 1.0) - value
    };
    let place = |&(_, node): &(usize, usize)| {
        let [x, y] = points[node];
        [moved(x, spread(node, 0.754_877_666_2)), moved(y, spread(node, 0.569_840_291))]
    };
    let targets: Option<Vec<_>> =
        targets.map(|all| drawn.iter().map(|it| all[it.0].clone()).collect());
    Scatter {
        title: &format!("{} of {} nodes on a {grid} × {grid} map", drawn.len(), points.len()),
        labels: ["x, with jitter", "y, with jitter"],
        points: drawn.iter().map(place).collect(),
        targets: targets.as_deref(),
        diagonal: false,
    }
    .to_svg()
}
