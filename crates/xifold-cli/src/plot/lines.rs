//! A chart of one series.

use super::svg::Svg;

const SIZE: (f64, f64) = (640.0, 400.0);
const LEFT: f64 = 70.0;
const RIGHT: f64 = 615.0;
const TOP: f64 = 60.0;
const BOTTOM: f64 = 350.0;
const COLOUR: &str = "#1f6fb2";

pub(crate) struct LineChart<'a> {
    pub(crate) title: &'a str,
    pub(crate) x_label: &'a str,
    pub(crate) y_label: &'a str,
    /// The x of the first value; each later one is 1 further.
    pub(crate) first_x: usize,
    pub(crate) values: &'a [f64],
    /// Whether y is logarithmic, which leaves out zeros.
    pub(crate) logarithmic: bool,
}

/// Round marks that enclose a range, each with its label.
pub(super) struct Axis(pub(super) Vec<(f64, String)>);

impl Axis {
    pub(super) fn linear(low: f64, high: f64, least_step: f64) -> Self {
        let span = if high > low { high - low } else { 1.0 };
        let unit = 10f64.powf((span / 6.0).log10().floor());
        let steps = [1.0, 2.0, 5.0].map(|it| it * unit);
        let step = steps
            .into_iter()
            .find(|step| span / step <= 7.0)
            .unwrap_or(10.0 * unit)
            .max(least_step);
        let marks = (low / step).floor() as i64..=((low + span) / step).ceil() as i64;
        let decimals = (-step.log10().floor()).max(0.0) as usize;
        let label = |value: f64| match value {
            0.0 => "0".to_owned(),
            _ if decimals > 4 || step >= 1e6 => format!("{value:.1e}"),
            _ => format!("{value:.decimals$}"),
        };
        Self(marks.map(|mark| (mark as f64 * step, label(mark as f64 * step))).collect())
    }

    /// For values that are already logarithms.
    fn logarithmic(low: f64, high: f64) -> Self {
        let label = |text: String, power: i32| match (text.parse::<f64>(), power) {
            (Ok(value), -3..=5) => value.to_string(),
            _ => text,
        };
        if high - low > 2.5 {
            let powers = Self::linear(low, high, 1.0).0.into_iter();
            return Self(powers.map(|(at, _)| (at, label(format!("1e{at}"), at as i32))).collect());
        }
        let all = (low.floor() as i32..=high.ceil() as i32 + 1).flat_map(|power| {
            [1, 2, 5].map(|it| {
                (f64::from(power) + f64::from(it).log10(), label(format!("{it}e{power}"), power))
            })
        });
        let mut marks: Vec<_> = all.collect();
        marks.truncate(marks.partition_point(|mark| mark.0 <= high) + 1);
        Self(marks.split_off(marks.partition_point(|mark| mark.0 <= low).saturating_sub(1)))
    }

    /// Where `value` lies between the first mark, at `from`, and the last, at `to`.
    pub(super) fn place(&self, value: f64, from: f64, to: f64) -> f64 {
        let (low, high) = (self.0[0].0, self.0[self.0.len() - 1].0);
        from + (to - from) * (value - low) / (high - low)
    }
}

impl LineChart<'_> {
    pub(crate) fn to_svg(&self) -> String {
        let scaled = self.values.iter().map(|&it| if self.logarithmic { it.log10() } else { it });
        let points = (self.first_x..).map(|x| x as f64).zip(scaled);
        let points: Vec<_> = points.filter(|point| point.1.is_finite()).collect();
        let extreme =
            |pick: fn(f64, f64) -> f64| points.iter().map(|it| it.1).reduce(pick).unwrap_or(0.0);
        let x_axis = Axis::linear(0.0, points.last().map_or(1.0, |last| last.0), 1.0);
        let y_axis = match self.logarithmic {
            true => Axis::logarithmic(extreme(f64::min), extreme(f64::max)),
            false => Axis::linear(0.0, extreme(f64::max), 0.0),
        };

        let mut svg = Svg::new(SIZE.0, SIZE.1);
        svg.text((LEFT, 22.0), "font-size=\"15\" font-weight=\"bold\"", self.title);
        svg.text((LEFT, TOP - 14.0), "fill=\"#555\"", self.y_label);
        svg.text(
            ((LEFT + RIGHT) / 2.0, BOTTOM + 38.0),
            "text-anchor=\"middle\" fill=\"#555\"",
            self.x_label,
        );
        for (value, label) in &y_axis.0 {
            let y = y_axis.place(*value, BOTTOM, TOP);
            svg.add(format_args!("<path d=\"M{LEFT} {y:.1}H{RIGHT}\" stroke=\"#ddd\"/>"));
            svg.text((LEFT - 8.0, y + 4.0), "text-anchor=\"end\"", label);
        }
        for (value, label) in &x_axis.0 {
            let x = x_axis.place(*value, LEFT, RIGHT);
            svg.add(format_args!("<path d=\"M{x:.1} {BOTTOM}v5\" stroke=\"#555\"/>"));
            svg.text((x, BOTTOM + 19.0), "text-anchor=\"middle\"", label);
        }

        let place =
            |&(x, y): &(f64, f64)| (x_axis.place(x, LEFT, RIGHT), y_axis.place(y, BOTTOM, TOP));
        // Beyond a few points per pixel, keep the highest of each run.
        let highest = |run: &[(f64, f64)]| run.iter().map(place).min_by(|a, b| a.1.total_cmp(&b.1));
        let drawn: Vec<_> = points.chunks(points.len() / 2000 + 1).filter_map(highest).collect();
        let path: Vec<_> = drawn.iter().map(|(x, y)| format!("{x:.1},{y:.1}")).collect();
        let path = path.join(" ");
        svg.add(format_args!(
            "<polyline points=\"{path}\" fill=\"none\" stroke=\"{COLOUR}\" stroke-width=\"2\"/>"
        ));
        for (x, y) in drawn.iter().filter(|_| drawn.len() <= 60) {
            svg.add(format_args!(
                "<circle cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"3\" fill=\"{COLOUR}\"/>"
            ));
        }
        svg.finish()
    }
}
