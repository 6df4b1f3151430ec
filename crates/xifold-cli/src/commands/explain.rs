use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde_json::{Value, json};
use xifold_formats::{ArrayFormat, Cell, Output, TableWriter};
use xifold_pipeline::{Basis, Explanations, Fitted, Model, Part, Predictor, Strongest, pick_field};
use xifold_structures::{Dataset, Structures};

use super::learning::explained;
use crate::data::Reader;
use crate::plot::{Plot, Weighted, label, weight_chart};
use crate::report::{number, printable};
use crate::session::{Session, usage_error};

/// The most items in a picture, and the most nodes.
const DRAWN: (usize, usize) = (20, 50_000);

#[derive(clap::Args)]
pub(crate) struct Explain {
    /// A model from `xifold train`
    model: PathBuf,
    /// The items [default: none, which lists the model's strongest fragments overall]
    data: Option<PathBuf>,
    /// How many parts to list for each item or class
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
    /// List a weight per node or position too, under any kernel
    #[arg(long, requires = "data")]
    nodes: bool,
    /// Where to write: a .tsv or .csv table, or with --json the JSON [default: a report on standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Draw the first 20 items, coloured by weight
    #[arg(long, value_name = "FILE.svg", requires = "data")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    reader: Reader,
}

/// What is said of one item or class: a heading, and lines of a kind, a text and a weight.
struct Section {
    name: String,
    heading: String,
    lines: Vec<(&'static str, String, f64)>,
    json: Value,
}

impl Explain {
    pub(super) fn run(self, session: &Session) -> Result<()> {
        let (output, plot) =
            (Output::new(self.output.as_deref())?, Plot::create(self.plot.as_deref())?);
        let model = Model::load(&self.model, &session.control)?;
        let name = self.model.display();
        let predictor = match &model.fitted {
            Fitted::Predictor(predictor) => predictor,
            Fitted::Reduced(_) => {
                bail!("{name} is reduced; explain the model that it was reduced from")
            }
            _ => bail!(
                "{name} is an autoencoder, which has no scores to explain; see `xifold train`"
            ),
        };
        let Some(path) = &self.data else {
            let all = predictor.strongest(self.top, &session.control);
            let all = all.map_err(|error| explained(error, &self.model))?;
            note_basis(all[0].basis, session);
            return self.write(all.into_iter().map(overall), "class", output, session);
        };
        let data = self.reader.load(path, Some(&model), session)?.dataset;
        let data = self.reader.fields_for(data, path, &model)?;
        let mut found = predictor
            .explain(&data, self.top, &session.control)
            .map_err(|it| explained(it, path))?;
        note_basis(found.basis, session);
        let is_additive = found.items.iter().all(|item| item.nodes.is_some());
        let items = match self.nodes || self.plot.is_some() {
            true => Some(self.place(predictor, (&data, path), &mut found, session)?),
            false => None,
        };
        let section =
            |item| of_item(&found, (&data, item), items.filter(|_| self.nodes), is_additive);
        plot.draw(|| {
            let items = items.expect("a plot has its nodes");
            let panel = |item: usize| Weighted {
                title: section(item).heading,
                item,
                weights: found.items[item].nodes.as_deref().unwrap_or_default(),
            };
            weight_chart(items, &(0..drawn(items)).map(panel).collect::<Vec<_>>())
        })?;
        self.write((0..data.len()).map(section), "id", output, session)
    }

    /// Makes sure of the node weights that are asked for, and returns the structures that they lie on.
    fn place<'a>(
        &self,
        predictor: &Predictor,
        (data, path): (&'a Dataset, &Path),
        found: &mut Explanations,
        session: &Session,
    ) -> Result<&'a Structures> {
        let [known] = predictor.items().fields() else {
            return Err(usage_error("--nodes and --plot take a model of one field"));
        };
        let items = &pick_field(data, (data.fields().len() > 1).then_some(&known.name))?.structures;
        if self.plot.is_some() && drawn(items) < items.len() {
            session.note(format_args!(
                "the plot shows the first {} items: it has room for {}, or {} nodes",
                drawn(items),
                DRAWN.0,
                DRAWN.1
            ));
        }
        if found.items.iter().any(|item| item.nodes.is_none()) {
            session.note(
                "under this kernel, a node's weight is the score's fall when its label is hidden",
            );
            let wanted = Vec::from_iter(0..if self.nodes { items.len() } else { drawn(items) });
            let falls = predictor.occlude(&data.select(&wanted)?, &session.control);
            for (item, falls) in
                found.items.iter_mut().zip(falls.map_err(|it| explained(it, path))?)
            {
                item.nodes = Some(falls);
            }
        }
        Ok(items)
    }

    fn write(
        &self,
        sections: impl Iterator<Item = Section>,
        key: &str,
        mut output: Output,
        session: &Session,
    ) -> Result<()> {
        if session.json {
            for (at, section) in sections.enumerate() {
                write!(output, "{}{}", if at == 0 { "[" } else { "," }, section.json)?;
            }
            writeln!(output, "]")?;
        } else if self.output.is_some() {
            let format = ArrayFormat::of(&output);
            let mut table = TableWriter::new(output, format, &[key, "kind", "fragment", "weight"])?;
            for Section { name, lines, .. } in sections {
                for (kind, text, weight) in lines {
                    table.row(&[
                        Cell::from(&*name),
                        kind.into(),
                        (&*text).into(),
                        weight.into(),
                    ])?;
                }
            }
            output = table.finish();
        } else {
            for (at, Section { heading, lines, .. }) in sections.enumerate() {
                writeln!(output, "{}{}", if at == 0 { "" } else { "\n" }, printable(&heading))?;
                for (kind, text, weight) in lines.into_iter().filter(|line| line.0 != "score") {
                    let text = match kind {
                        "part" => printable(&text),
                        _ => format!("[{kind}] {}", printable(&text)),
                    };
                    let sign = if weight > 0.0 { "+" } else { "" };
                    writeln!(
                        output,
                        "{:>12}  {}",
                        sign.to_owned() + &number(weight),
                        text.trim_end()
                    )?;
                }
            }
        }
        Ok(output.commit()?)
    }
}

/// How many of the first items a picture holds.
fn drawn(items: &Structures) -> usize {
    (0..items.len().min(DRAWN.0)).take_while(|&item| items.nodes(item).end <= DRAWN.1).count()
}

fn note_basis(basis: Basis, session: &Session) {
    if basis == Basis::SupportItems {
        session.note(
            "the parts are support items: this kernel has no fragments, or too many for --memory",
        );
    }
}

fn parts(parts: &[Part], basis: Basis) -> (Vec<(&'static str, String, f64)>, Value) {
    let lines = parts.iter().map(|part| ("part", part.fragment.clone(), part.weight)).collect();
    let parts: Value =
        parts.iter().map(|it| json!({ "fragment": it.fragment, "weight": it.weight })).collect();
    let basis = if basis == Basis::Fragments { "fragments" } else { "support_items" };
    (lines, json!({ "basis": basis, "parts": parts }))
}

fn overall(Strongest { class, basis, parts: found }: Strongest) -> Section {
    let (lines, mut json) = parts(&found, basis);
    json["class"] = class.clone().into();
    let heading = class
        .as_ref()
        .map_or("strongest overall".to_owned(), |it| format!("for (+) and against (-) {it}"));
    Section { name: class.unwrap_or_default(), heading, lines, json }
}

/// With `items`, it lists the nodes.
fn of_item(
    all: &Explanations,
    (data, item): (&Dataset, usize),
    items: Option<&Structures>,
    is_additive: bool,
) -> Section {
    let (found, id, class) = (&all.items[item], data.id(item), all.predictions.class(item));
    let runner_up = found.runner_up.map(|at| &*all.predictions.names[at]);
    let heading = match (class, runner_up) {
        (Some(class), Some(second)) => {
            format!("{id}: {class}, by {} over {second}", number(found.score))
        }
        (Some(class), None) => format!("{id}: {class}, score {}", number(found.score)),
        _ => format!("{id}: {}", number(found.score)),
    };
    let (mut lines, listed) = parts(&found.parts, all.basis);
    let mut json = json!({
        "id": id, "prediction": class.map_or(found.score.into(), Value::from), "score": found.score,
        "bias": found.bias, "basis": listed["basis"], "parts": listed["parts"], "rest": found.rest,
    });
    runner_up.into_iter().for_each(|second| json["runner_up"] = second.into());
    lines.insert(0, ("score", class.unwrap_or_default().to_owned(), found.score));
    lines.extend([("rest", String::new(), found.rest), ("bias", String::new(), found.bias)]);
    if let Some(weights) = found.nodes.as_ref().filter(|_| is_additive || items.is_some()) {
        json["nodes"] = weights[..].into();
        json["nodes_add_up"] = is_additive.into();
        if let Some(items) = items {
            let labels: Vec<_> = items.nodes(item).map(|node| label(items, node)).collect();
            let line = |(at, (label, &weight))| {
                ("node", format!("{at} {label}").trim_end().to_owned(), weight)
            };
            lines.extend((1_usize..).zip(labels.iter().zip(weights)).map(line));
            json["labels"] = labels.into();
        }
    }
    Section { name: id.into_owned(), heading, lines, json }
}
