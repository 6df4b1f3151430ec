//! A matrix as a grid of colours, gathered row by row so that it need not be in memory.

use std::collections::BTreeMap;

use xifold_structures::Dataset;

use super::svg::Svg;
use crate::report::number;

/// Beyond this many items along a side, a cell shows the mean of several.
const MOST_CELLS: usize = 120;
/// The most names along a side.
const MOST_NAMES: usize = 40;
const SIDE: f64 = 560.0;
const LEFT: f64 = 130.0;
const TOP: f64 = 60.0;
/// From the lowest value to the highest.
const COLOURS: [[f64; 3]; 4] =
    [[250.0, 251.0, 245.0], [150.0, 208.0, 200.0], [45.0, 125.0, 185.0], [15.0, 30.0, 90.0]];

/// The items along one side, with those of a class together.
struct Side {
    cell_of: Vec<usize>,
    /// The number of items in each cell.
    sizes: Vec<f64>,
    /// Names, with the shares of the side at which they start and end.
    names: Vec<(String, f64, f64)>,
}

impl Side {
    fn new(data: &Dataset) -> Self {
        let mut classes = BTreeMap::<_, Vec<_>>::new();
        for (item, target) in data.targets().into_iter().flatten().enumerate() {
            classes.entry(target.as_deref().unwrap_or("no class")).or_default().push(item);
        }
        let mut groups: Vec<_> =
            classes.into_iter().map(|(name, items)| (name.to_owned(), items)).collect();
        let rank = |group: &(String, _)| group.0.parse().unwrap_or(f64::INFINITY);
        groups.sort_by(|a, b| rank(a).total_cmp(&rank(b)));
        if !(2..=MOST_NAMES).contains(&groups.len()) {
            groups = (0..data.len()).map(|item| (data.id(item).into_owned(), vec![item])).collect();
        }
        let (items, cells) = (data.len(), data.len().min(MOST_CELLS));
        let mut side = Self { cell_of: vec![0; items], sizes: vec![0.0; cells], names: Vec::new() };
        let (mut place, step) =
            (0, if groups.len() > MOST_NAMES { groups.len().div_ceil(10) } else { 1 });
        for (at, (name, members)) in groups.into_iter().enumerate() {
            let share = |place: usize| place as f64 / items as f64;
            side.names.extend(
                (at % step == 0).then(|| (name, share(place), share(place + members.len()))),
            );
            for item in members {
                side.cell_of[item] = place * cells / items;
                side.sizes[side.cell_of[item]] += 1.0;
                place += 1;
            }
        }
        side
    }

    /// Each name that has room, shortened, with its distance along the side.
    fn labels(&self) -> impl Iterator<Item = (String, f64)> {
        let mut last = f64::NEG_INFINITY;
        self.names.iter().filter_map(move |(name, start, end)| {
            let middle = SIDE * start.midpoint(*end);
            last = Some(middle).filter(|middle| middle - last >= 12.0)?;
            Some((shortened(name, 16), middle))
        })
    }
}

pub(crate) struct HeatMap {
    rows: Side,
    columns: Side,
    means: Vec<f64>,
    rows_added: usize,
}

impl HeatMap {
    pub(crate) fn new(rows: &Dataset, columns: &Dataset) -> Self {
        let (rows, columns) = (Side::new(rows), Side::new(columns));
        Self {
            means: vec![0.0; rows.sizes.len() * columns.sizes.len()],
            rows,
            columns,
            rows_added: 0,
        }
    }

    /// Takes the matrix's next rows.
    pub(crate) fn add_rows(&mut self, values: &[f64]) {
        for values in values.chunks(self.columns.cell_of.len()) {
            let row = self.rows.cell_of[self.rows_added];
            let shares: Vec<_> = self
                .columns
                .sizes
                .iter()
                .map(|size| (size * self.rows.sizes[row]).recip())
                .collect();
            let means = &mut self.means[row * shares.len()..];
            values
                .iter()
                .zip(&self.columns.cell_of)
                .for_each(|(value, &cell)| means[cell] += value * shares[cell]);
            self.rows_added += 1;
        }
    }

    pub(crate) fn to_svg(&self, title: &str) -> String {
        let mut sorted = self.means.clone();
        sorted.sort_by(f64::total_cmp);
        // A few large values, such as the diagonal, would wash out the rest.
        let (low, highest) = (sorted[0], sorted[sorted.len() - 1]);
        let high = Some(sorted[sorted.len() - 1 - sorted.len() / 100])
            .filter(|&it| it > low)
            .unwrap_or(highest);
        let mut svg = Svg::new(LEFT + SIDE + 130.0, TOP + SIDE + 120.0);
        svg.text((LEFT, 24.0), "font-size=\"15\"", &shortened(title, 80));
        let (rows, columns) = (self.rows.cell_of.len(), self.columns.cell_of.len());
        let means = if rows.max(columns) > MOST_CELLS { ", in cells that show means" } else { "" };
        svg.text((LEFT, 44.0), "fill=\"#555\"", &format!("{rows} × {columns} values{means}"));

        let (across, down) = (self.columns.sizes.len(), self.rows.sizes.len());
        let (width, height) = (SIDE / across as f64, SIDE / down as f64);
        svg.add(format_args!("<g transform=\"translate({LEFT} {TOP}) scale({width} {height})\" shape-rendering=\"crispEdges\">"));
        for (at, mean) in self.means.iter().enumerate() {
            let fill = colour(if high > low { (mean - low) / (high - low) } else { 0.5 });
            svg.add(format_args!(
                "<path d=\"M{} {}h1v1h-1z\" fill=\"{fill}\"/>",
                at % across,
                at / across
            ));
        }
        svg.add(format_args!(
            "</g>\n<path d=\"M{LEFT} {TOP}h{SIDE}v{SIDE}h-{SIDE}z\" fill=\"none\" stroke=\"#555\"/>"
        ));
        for (name, along) in self.rows.labels() {
            svg.text((LEFT - 8.0, TOP + along + 4.0), "text-anchor=\"end\"", &name);
        }
        svg.add(format_args!("<g transform=\"translate({LEFT} {}) rotate(-90)\">", TOP + SIDE));
        for (name, along) in self.columns.labels() {
            svg.text((-8.0, along + 4.0), "text-anchor=\"end\"", &name);
        }
        svg.add(format_args!("</g>"));

        let left = LEFT + SIDE + 20.0;
        for step in 0..56 {
            let (y, fill) = (TOP + 10.0 * f64::from(step), colour(1.0 - f64::from(step) / 55.0));
            svg.add(format_args!("<path d=\"M{left} {y}h16v10h-16z\" fill=\"{fill}\"/>"));
        }
        let top = format!("{}{}", if high < highest { "≥ " } else { "" }, number(high));
        for (y, text) in
            [(10.0, top), (SIDE / 2.0 + 4.0, number(low.midpoint(high))), (SIDE, number(low))]
        {
            svg.text((left + 22.0, TOP + y), "", &text);
        }
        svg.finish()
    }
}

pub(super) fn colour(share: f64) -> String {
    let place = share.clamp(0.0, 1.0) * (COLOURS.len() - 1) as f64;
    let below = (place as usize).min(COLOURS.len() - 2);
    let mix = |at: usize| {
        COLOURS[below][at] + (COLOURS[below + 1][at] - COLOURS[below][at]) * (place - below as f64)
    };
    format!("#{:02x}{:02x}{:02x}", mix(0) as u8, mix(1) as u8, mix(2) as u8)
}

pub(super) fn shortened(text: &str, most: usize) -> String {
    text.char_indices()
        .nth(most)
        .map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}
