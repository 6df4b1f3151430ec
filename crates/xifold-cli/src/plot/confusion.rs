//! A confusion matrix, each cell coloured by its share of the row.

use xifold_learn::metrics::Confusion;

use super::heat_map::{colour, shortened};
use super::svg::Svg;
use crate::report::percent;

const TOP: f64 = 64.0;

pub(crate) fn confusion_chart(names: &[String], confusion: &Confusion) -> String {
    let cell = (520.0 / names.len() as f64).clamp(28.0, 110.0);
    let names: Vec<_> = names.iter().map(|name| shortened(name, 18)).collect();
    let name_room = 7.5 * names.iter().map(|name| name.chars().count()).max().unwrap_or(0) as f64;
    let (left, side, upright) = (name_room + 44.0, cell * names.len() as f64, name_room < cell);
    let below = if upright { 24.0 } else { name_room + 14.0 };
    let mut svg = Svg::new((left + side + 24.0).max(left + 300.0), TOP + side + below + 36.0);
    let items: usize = (0..names.len()).map(|class| confusion.size(class)).sum();
    let title = format!("{} of {items} items right", percent(confusion.accuracy()));
    svg.text((left, 26.0), "font-size=\"15\" font-weight=\"bold\"", &title);
    svg.text((left, 46.0), "fill=\"#555\"", "colour shows the share of each true class");
    for (row, counts) in confusion.counts().iter().enumerate() {
        let (y, along) = (TOP + cell * row as f64, cell * (row as f64 + 0.5));
        for (column, &count) in counts.iter().enumerate().filter(|cell| *cell.1 > 0) {
            // The root keeps rare errors visible.
            let shade = (count as f64 / confusion.size(row) as f64).sqrt();
            let (x, fill) = (left + cell * column as f64, colour(shade));
            svg.add(format_args!("<path d=\"M{x:.1} {y:.1}h{cell:.1}v{cell:.1}h-{cell:.1}z\" fill=\"{fill}\" stroke=\"white\"/>"));
            let ink = if shade > 0.55 { "white" } else { "black" };
            let style = format!(
                "text-anchor=\"middle\" fill=\"{ink}\" font-size=\"{:.0}\"",
                (cell / 2.8).min(14.0)
            );
            svg.text((x + cell / 2.0, y + cell / 2.0 + 4.0), &style, &count.to_string());
        }
        svg.text((left - 8.0, TOP + along + 4.0), "text-anchor=\"end\"", &names[row]);
        match upright {
            true => {
                svg.text((left + along, TOP + side + 18.0), "text-anchor=\"middle\"", &names[row])
            }
            false => svg.text_upwards(
                (left + along + 4.0, TOP + side + 8.0),
                "text-anchor=\"end\"",
                &names[row],
            ),
        }
    }
    svg.add(format_args!(
        "<path d=\"M{left} {TOP}h{side}v{side}h-{side}z\" fill=\"none\" stroke=\"#555\"/>"
    ));
    let style = "text-anchor=\"middle\" fill=\"#555\"";
    svg.text((left + side / 2.0, TOP + side + below + 18.0), style, "predicted class");
    svg.text_upwards((20.0, TOP + side / 2.0), style, "true class");
    svg.finish()
}
