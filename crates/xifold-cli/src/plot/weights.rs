//! Sequences, trees and graphs, with each node coloured by a weight.

use std::collections::VecDeque;
use std::f64::consts::TAU;

use xifold_structures::{EMPTY, Forest, Graphs, Structures};

use super::svg::Svg;
use crate::report::number;

const MARGIN: f64 = 16.0;
/// Where a sequence wraps.
const LINE: f64 = 1100.0;
const BOX_HEIGHT: f64 = 18.0;
const LONGEST_LABEL: usize = 24;
/// Larger graphs stay on a circle, since the layout is quadratic.
const MOST_RELAXED: usize = 1000;

/// An item to draw.
pub(crate) struct Weighted<'a> {
    pub(crate) title: String,
    pub(crate) item: usize,
    pub(crate) weights: &'a [f64],
}

/// The centre of each node, and the pairs to join.
type Layout = (Vec<[f64; 2]>, Vec<[usize; 2]>);

/// A node's symbol, if it has one.
pub(crate) fn label(items: &Structures, node: usize) -> &str {
    items.labels().as_symbols().map_or("", |labels| labels.text(node))
}

pub(crate) fn weight_chart(items: &Structures, panels: &[Weighted<'_>]) -> String {
    let laid_out = |panel: &Weighted<'_>| {
        let cut = |node| label(items, node).chars().take(LONGEST_LABEL).collect::<String>();
        let labels: Vec<_> = items.nodes(panel.item).map(cut).collect();
        let widths: Vec<_> =
            labels.iter().map(|it| 7.3 * it.chars().count() as f64 + 3.7).collect();
        let layout = match items {
            Structures::Sequences(_) => (in_lines(&widths), Vec::new()),
            Structures::Trees(forest) => as_tree(forest, panel.item, &widths),
            Structures::Graphs(graphs) => as_graph(graphs, panel.item),
        };
        let right = layout.0.iter().zip(&widths).map(|(at, width)| at[0] + width / 2.0);
        let bottom = layout.0.iter().map(|at| at[1]).fold(0.0, f64::max);
        let size = [right.fold(0.0, f64::max), bottom + 3.2 * BOX_HEIGHT];
        (labels, widths, layout, size)
    };
    let all: Vec<_> = panels.iter().map(laid_out).collect();
    let width = all.iter().map(|it| it.3[0]).fold(640.0, f64::max) + 2.0 * MARGIN;
    let height = all.iter().map(|it| it.3[1]).sum::<f64>() + 3.0 * MARGIN;
    let (mut svg, mut top) = (Svg::new(width.ceil(), height.ceil()), 3.0 * MARGIN);
    svg.text((MARGIN, MARGIN + 4.0), "fill=\"#555\"", "Red raises the score and blue lowers it.");

    for (panel, (labels, widths, (centres, edges), size)) in panels.iter().zip(&all) {
        let largest = panel.weights.iter().map(|it| it.abs()).fold(0.0, f64::max);
        let title = format!("{} (full colour is ±{})", panel.title, number(largest));
        svg.text((MARGIN, top), "font-weight=\"bold\"", &title);
        let place = |node: usize| (centres[node][0] + MARGIN, centres[node][1] + top + BOX_HEIGHT);
        for ends in edges {
            let [(x1, y1), (x2, y2)] = ends.map(place);
            svg.add(format_args!("<path d=\"M{x1:.1} {y1:.1}L{x2:.1} {y2:.1}\" stroke=\"#999\"/>"));
        }
        let outline = if edges.is_empty() { "" } else { " rx=\"4\" stroke=\"#999\"" };
        for (node, &weight) in panel.weights.iter().enumerate() {
            let ((x, y), width) = (place(node), widths[node]);
            let (left, up, fill) = (x - width / 2.0, y - BOX_HEIGHT / 2.0, colour(weight, largest));
            svg.add(format_args!(
                "<rect x=\"{left:.1}\" y=\"{up:.1}\" width=\"{width:.1}\" height=\"{BOX_HEIGHT}\" \
                 fill=\"{fill}\"{outline}><title>{}: {}</title></rect>",
                node + 1,
                number(weight)
            ));
            let style = "text-anchor=\"middle\" font-family=\"monospace\" pointer-events=\"none\"";
            svg.text((x, y + 4.0), style, &labels[node]);
        }
        top += size[1];
    }
    svg.finish()
}

fn colour(weight: f64, largest: f64) -> String {
    let full = if weight > 0.0 { [239.0, 98.0, 72.0] } else { [86.0, 152.0, 222.0] };
    let share = weight.abs() / largest.max(f64::MIN_POSITIVE);
    let [r, g, b] = full.map(|it: f64| (247.0 + share * (it - 247.0)).round() as u8);
    format!("#{r:02x}{g:02x}{b:02x}")
}

fn in_lines(widths: &[f64]) -> Vec<[f64; 2]> {
    let place = |[x, y]: &mut [f64; 2], width: &f64| {
        if *x + width > LINE + 0.01 {
            (*x, *y) = (0.0, *y + BOX_HEIGHT + 4.0);
        }
        *x += width;
        Some([*x - width / 2.0, *y])
    };
    widths.iter().scan([0.0; 2], place).collect()
}

/// Each subtree gets a band as wide as its label or its children, whichever is wider.
fn as_tree(forest: &Forest, item: usize, widths: &[f64]) -> Layout {
    let first = forest.nodes(item).start;
    let children = |node: usize| {
        let present = forest.children(first + node).iter().filter(|&&child| child != EMPTY);
        present.map(|&child| child as usize - first)
    };
    let mut bands: Vec<f64> = Vec::new();
    for (node, width) in widths.iter().enumerate() {
        bands.push(children(node).map(|child| bands[child]).sum::<f64>().max(width.max(8.0) + 8.0));
    }
    let (mut centres, mut edges) =
        (vec![[bands.last().unwrap_or(&0.0) / 2.0, 0.0]; bands.len()], Vec::new());
    for node in (0..bands.len()).rev() {
        let [x, y] = centres[node];
        let mut left = x - children(node).map(|child| bands[child]).sum::<f64>() / 2.0;
        for child in children(node) {
            centres[child] = [left + bands[child] / 2.0, y + 2.0 * BOX_HEIGHT];
            left += bands[child];
            edges.push([node, child]);
        }
    }
    (centres, edges)
}

/// Moves pairs of nodes towards their distance in the graph, in ever smaller steps.
fn as_graph(graphs: &Graphs, item: usize) -> Layout {
    let (first, count) = (graphs.nodes(item).start, graphs.nodes(item).len());
    let arcs = |from: usize| graphs.links(first + from).map(move |link| [from, link.0 - first]);
    let edges: Vec<_> =
        (0..count).flat_map(arcs).filter(|it| graphs.is_directed() || it[0] < it[1]).collect();
    let on_circle = |node: usize| {
        let (angle, radius) = (TAU * node as f64 / count as f64, count as f64 / TAU);
        [radius * angle.cos(), radius * angle.sin()]
    };
    let mut centres: Vec<_> = (0..count).map(on_circle).collect();
    if count <= MOST_RELAXED {
        let distances = distances(count, &edges);
        for round in 0..60 {
            let rate = (count * count) as f64
                * (0.02 / (count * count) as f64).powf(f64::from(round) / 59.0);
            // A prime stride visits the pairs out of order, which keeps the picture from folding.
            for pair in (0..count * count).map(|at| at * 1_000_003 % (count * count)) {
                let (a, b, wanted) = (pair / count, pair % count, distances[pair]);
                let apart = [0, 1].map(|axis| centres[a][axis] - centres[b][axis]);
                let length = apart[0].hypot(apart[1]).max(1e-9);
                let pull = (rate / (wanted * wanted)).min(1.0) * (length - wanted) / length / 2.0;
                for axis in 0..2 {
                    centres[a][axis] -= pull * apart[axis];
                    centres[b][axis] += pull * apart[axis];
                }
            }
        }
    }
    let least = [0, 1].map(|axis| centres.iter().map(|at| at[axis]).fold(f64::INFINITY, f64::min));
    let scaled = |at: &[f64; 2]| [40.0 * (at[0] - least[0]) + MARGIN, 40.0 * (at[1] - least[1])];
    (centres.iter().map(scaled).collect(), edges)
}

/// Between all pairs, along edges in either direction. Separate pieces lie a little apart.
fn distances(count: usize, edges: &[[usize; 2]]) -> Vec<f64> {
    let mut neighbours = vec![Vec::new(); count];
    for &[a, b] in edges {
        neighbours[a].push(b);
        neighbours[b].push(a);
    }
    let mut all = vec![f64::NAN; count * count];
    for (source, row) in all.chunks_mut(count.max(1)).enumerate() {
        row[source] = 0.0;
        let mut queue = VecDeque::from([source]);
        while let Some(node) = queue.pop_front() {
            for &next in &neighbours[node] {
                if row[next].is_nan() {
                    row[next] = row[node] + 1.0;
                    queue.push_back(next);
                }
            }
        }
    }
    let apart = all.iter().copied().fold(2.0, f64::max) / 2.0 + 1.0;
    all.into_iter().map(|distance| if distance.is_nan() { apart } else { distance }).collect()
}
