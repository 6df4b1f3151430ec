//! Points in the plane, coloured by class or by value.

use std::collections::{HashMap, HashSet};

use super::heat_map::{colour, shortened};
use super::lines::Axis;
use super::svg::Svg;
use crate::report::number;

const LEFT: f64 = 76.0;
const RIGHT: f64 = 636.0;
const TOP: f64 = 48.0;
const BOTTOM: f64 = 548.0;
/// Okabe and Ito's colours, which the colour-blind can tell apart. Shapes take over when they run out.
const COLOURS: [&str; 7] =
    ["#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#222222"];
const SHAPES: [&str; 4] =
    ["m-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0", "m0-4l4 7h-8z", "m-3-3h6v6h-6z", "m0-4l4 4l-4 4l-4-4z"];
const UNNAMED: &str = "#999999";

pub(crate) struct Scatter<'a> {
    pub(crate) title: &'a str,
    pub(crate) labels: [&'a str; 2],
    pub(crate) points: Vec<[f64; 2]>,
    /// Each point's class or value, if there are any.
    pub(crate) targets: Option<&'a [Option<String>]>,
    /// Whether to draw the line on which both coordinates are equal.
    pub(crate) diagonal: bool,
}

impl Scatter<'_> {
    pub(crate) fn to_svg(&self) -> String {
        let axis = |side: usize| {
            let sides = if self.diagonal { 0..2 } else { side..side + 1 };
            let (low, high) = range(self.points.iter().flat_map(|it| it[sides.clone()].to_vec()));
            Axis::linear(low, high, 0.0)
        };
        let (x_axis, y_axis) = (axis(0), axis(1));
        let mut svg =
            Svg::new(RIGHT + if self.targets.is_some() { 170.0 } else { 30.0 }, BOTTOM + 56.0);
        svg.text((LEFT, 26.0), "font-size=\"15\" font-weight=\"bold\"", &shortened(self.title, 64));
        let style = "text-anchor=\"middle\" fill=\"#555\"";
        svg.text((LEFT.midpoint(RIGHT), BOTTOM + 42.0), style, self.labels[0]);
        svg.text_upwards((18.0, TOP.midpoint(BOTTOM)), style, self.labels[1]);
        for (value, label) in &x_axis.0 {
            let x = x_axis.place(*value, LEFT, RIGHT);
            svg.add(format_args!("<path d=\"M{x:.1} {TOP}V{BOTTOM}\" stroke=\"#e4e4e4\"/>"));
            svg.text((x, BOTTOM + 19.0), "text-anchor=\"middle\"", label);
        }
        for (value, label) in &y_axis.0 {
            let y = y_axis.place(*value, BOTTOM, TOP);
            svg.add(format_args!("<path d=\"M{LEFT} {y:.1}H{RIGHT}\" stroke=\"#e4e4e4\"/>"));
            svg.text((LEFT - 8.0, y + 4.0), "text-anchor=\"end\"", label);
        }
        if self.diagonal {
            svg.add(format_args!("<path d=\"M{LEFT} {BOTTOM}L{RIGHT} {TOP}\" stroke=\"#555\"/>"));
        }

        let styles = self.styles(&mut svg);
        // Files are often sorted by class. Drawing in a scrambled order buries no class under another.
        let mut order: Vec<_> = (0..self.points.len()).collect();
        order.sort_by_key(|&at| (at as u32).reverse_bits());
        let mut drawn = HashSet::new();
        svg.add(format_args!("<g fill-opacity=\"0.7\">"));
        for at in order {
            let [x, y] = self.points[at];
            let (x, y) = (x_axis.place(x, LEFT, RIGHT), y_axis.place(y, BOTTOM, TOP));
            if drawn.insert((x as i32, y as i32, &styles[at])) {
                mark(&mut svg, (x, y), &styles[at]);
            }
        }
        svg.add(format_args!("</g>"));
        svg.finish()
    }

    /// Each point's colour and shape. Draws their legend.
    fn styles(&self, svg: &mut Svg) -> Vec<(String, usize)> {
        let Some(targets) = self.targets else {
            return vec![(COLOURS[0].to_owned(), 0); self.points.len()];
        };
        let mut counts = HashMap::new();
        targets.iter().flatten().for_each(|name| *counts.entry(name).or_insert(0_usize) += 1);
        let value = |name: &String| name.parse().ok().filter(|it: &f64| it.is_finite());
        let (room, measured) =
            (COLOURS.len() * SHAPES.len(), counts.keys().all(|it| value(it).is_some()));
        let (mut legend, mut known) = (Vec::new(), HashMap::new());
        if measured && counts.len() > room {
            let (low, high) = range(counts.keys().filter_map(|name| value(name)));
            let shade = |value: f64| (colour(0.2 + 0.8 * (value - low) / (high - low)), 0);
            known.extend(counts.keys().filter_map(|&name| Some((name, shade(value(name)?)))));
            let steps = (0..5).map(|step| high - (high - low) * f64::from(step) / 4.0);
            legend.extend(steps.map(|value| (number(value), shade(value))));
        } else {
            let mut names: Vec<_> = counts.keys().copied().collect();
            names.sort_by_key(|name| (std::cmp::Reverse(counts[name]), *name));
            names.truncate(room);
            let rank = |name: &String| value(name).unwrap_or(f64::INFINITY);
            names.sort_by(|a, b| rank(a).total_cmp(&rank(b)).then(a.cmp(b)));
            for (at, name) in names.into_iter().enumerate() {
                let style = (COLOURS[at % COLOURS.len()].to_owned(), at / COLOURS.len());
                legend.push((shortened(name, 18), style.clone()));
                known.insert(name, style);
            }
        }
        let other = (UNNAMED.to_owned(), 0);
        let style = |target: &Option<String>| {
            target.as_ref().and_then(|it| known.get(it)).unwrap_or(&other).clone()
        };
        let styles: Vec<_> = targets.iter().map(style).collect();
        legend.extend(styles.contains(&other).then(|| ("other or none".to_owned(), other)));
        for (at, (name, style)) in legend.iter().enumerate() {
            let y = TOP + 8.0 + 17.0 * at as f64;
            mark(svg, (RIGHT + 24.0, y), style);
            svg.text((RIGHT + 36.0, y + 4.0), "", name);
        }
        styles
    }
}

fn mark(svg: &mut Svg, (x, y): (f64, f64), (fill, shape): &(String, usize)) {
    svg.add(format_args!("<path d=\"M{x:.1} {y:.1}{}\" fill=\"{fill}\"/>", SHAPES[*shape]));
}

fn range(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values.fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)))
}
