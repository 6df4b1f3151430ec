//! Graph kernels, molecules and the autoencoder on graphs.

use std::fs;

use anyhow::{Context, Result, bail, ensure};
use xifold::formats::{read_bytes, read_matrix};
use xifold::prelude::*;
use xifold::structures::{GraphsBuilder, SymbolLabels};

use super::Checks;
use super::kernels::{matrix, relative_error};
use crate::data::Data;

const MATRICES: [(&str, &str); 7] = [
    ("vertex_histogram", "labels"),
    ("wl_subtree_h3", "wl(h=3,edge_labels=false)"),
    ("wl_oa_h3", "wl_oa(h=3,edge_labels=false)"),
    ("shortest_path", "shortest_path(edge_labels=false)"),
    ("random_walk_node_labels", "random_walk(lambda=0.01,steps=inf,edge_labels=false)"),
    ("random_walk_node_edge_labels", "random_walk(lambda=0.01,steps=inf)"),
    ("marginalized", "marginalized(q=0.3)"),
];

const SUMS: [(&str, &str, f64); 5] = [
    ("MUTAG", "wl", 10_152_522.0),
    ("MUTAG", "wl_oa", 1_402_208.0),
    ("PTC_MR", "wl", 15_096_188.0),
    ("PTC_MR", "wl_oa", 1_522_492.0),
    ("NCI1/NCI1.zip", "wl", 10_508_907_614.0),
];

/// With their graphs, nodes and edges.
const SETS: [(&str, [usize; 3]); 5] = [
    ("MUTAG", [188, 3371, 3721]),
    ("NCI1/NCI1.zip", [4110, 122_747, 132_753]),
    ("ENZYMES/ENZYMES.zip", [600, 19_580, 37_282]),
    ("IMDB-BINARY/IMDB-BINARY.zip", [1000, 19_773, 96_531]),
    ("DD/DD.zip", [1178, 334_925, 843_046]),
];

pub(super) fn check(data: &Data, checks: &mut Checks) {
    let load = |name| data.dataset(name, &ReadOptions::default());
    checks.run("graphs reference matrices", || {
        let (items, mut worst) = (load("MUTAG")?.select(&Vec::from_iter(0..20))?, 0.0_f64);
        for (file, kernel) in MATRICES {
            let path = data.path(&format!("reference/graph-kernels/{file}.tsv"));
            worst = worst.max(relative_error(
                kernel,
                &items,
                &read_matrix(path, &Control::default())?.values,
            )?);
        }
        relative_error("tree_pattern(depth=3,lambda=0.5)", &items.select(&[0])?, &[34533.4375])?;
        Ok(format!("{} matrices within {worst:.0e}", MATRICES.len()))
    });
    checks.run("graphs whole-set sums", || {
        for (name, kernel, expected) in SUMS {
            let values = matrix(&format!("{kernel}(h=5,edge_labels=false)"), &load(name)?)?;
            let sum: f64 = values.values().iter().sum();
            ensure!(sum == expected, "{kernel} on {name} sums to {sum}, not {expected}");
        }
        Ok(format!("{} sums exact", SUMS.len()))
    });
    for (name, expected) in SETS {
        checks.run(&format!("graphs renumbered {name}"), || {
            let dataset = load(name)?;
            let graphs = graphs(&dataset)?;
            let found = [graphs.len(), graphs.labels().len(), graphs.edge_count()];
            ensure!(found == expected, "the sizes are {found:?}");
            let plain = graphs.clone().with_attributes(None)?;
            ensure!(renumbered(&plain)?.canonical()? == plain.canonical()?, "the forms differ");
            Ok(format!("{} canonical forms unchanged", graphs.len()))
        });
    }
    checks.run("graphs exact autoencoder", || exact_fit(graphs(&load("MUTAG")?)?));
    checks.run("graphs SMILES counts", || smiles_counts(data));
    checks.run("graphs Kekule pairs", || {
        let table = Table::read(data, "aromatic_kekule_pairs")?;
        let (aromatic, kekule) = (table.molecules("aromatic")?, table.molecules("kekule")?);
        ensure!(aromatic.canonical()? == kekule.canonical()?, "the graphs differ");
        Ok(format!("{} pairs isomorphic", kekule.len()))
    });
    checks.run("graphs SDF against SMILES", || sd_files(data));
}

fn graphs(dataset: &Dataset) -> Result<&Graphs> {
    let Structures::Graphs(graphs) = &dataset.fields()[0].structures else { bail!("no graphs") };
    Ok(graphs)
}

fn symbols(graphs: &Graphs) -> Result<&SymbolLabels> {
    graphs.labels().as_symbols().context("no symbols")
}

fn renumbered(graphs: &Graphs) -> Result<Graphs> {
    let (mut builder, mut order) = (GraphsBuilder::default(), Vec::new());
    for item in 0..graphs.len() {
        let first = builder.graph(graphs.nodes(item).len())?;
        order.extend(graphs.nodes(item));
        order[first..].sort_by_key(|&node| (node as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    }
    let mut places = vec![0; order.len()];
    order.iter().enumerate().for_each(|(place, &node)| places[node] = place);
    for &from in &order {
        for (to, symbol) in graphs.links(from) {
            builder.arc(places[from], places[to], graphs.arc_labels().vocabulary().text(symbol))?;
        }
    }
    let labels = symbols(graphs)?;
    Ok(builder.finish(order.iter().map(|&node| labels.text(node)).collect::<SymbolLabels>())?)
}

fn exact_fit(graphs: &Graphs) -> Result<String> {
    let (data, control) = (Structures::from(graphs.clone()), Control::default());
    let model = Settings::new(Dimension::Exact).fit(&data, &control)?;
    let states = model.encode(&data, Pool::Root, &control)?;
    let others = model.encode(&renumbered(graphs)?.into(), Pool::Root, &control)?;
    let gap =
        states.values().iter().zip(others.values()).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
    ensure!(gap < 1e-12, "renumbering moves a state by {gap:e}");
    ensure!(model.decode(&states, &control)? == graphs.canonical()?.into(), "a graph differs");
    Ok(format!(
        "{} graphs return at p = {}; renumbering moves states by {gap:.0e}",
        graphs.len(),
        model.dimension()
    ))
}

fn molecules<'a>(smiles: impl IntoIterator<Item = &'a str>) -> Result<Graphs> {
    let text = Vec::from_iter(smiles).join("\n");
    let loaded = read_bytes("lines.smi", text, &ReadOptions::default(), &Control::default())?;
    graphs(&loaded.dataset).cloned()
}

/// A file of `reference/molecules`.
struct Table(String);

impl Table {
    fn read(data: &Data, name: &str) -> Result<Self> {
        Ok(Self(fs::read_to_string(data.path(&format!("reference/molecules/{name}.tsv")))?))
    }

    fn column(&self, name: &str) -> Result<Vec<&str>> {
        let mut rows = self.0.lines().map(|line| line.split('\t'));
        let at = rows.next().and_then(|mut names| names.position(|it| it == name));
        rows.map(|mut cells| cells.nth(at?)).collect::<Option<_>>().context("no such column")
    }

    fn molecules(&self, name: &str) -> Result<Graphs> {
        molecules(self.column(name)?)
    }
}

fn smiles_counts(data: &Data) -> Result<String> {
    let table = Table::read(data, "smiles_counts")?;
    let all = table.molecules("smiles")?;
    let (labels, aromatic) = (symbols(&all)?, all.arc_labels().vocabulary().get(":"));
    let bonds = |node| all.links(node).filter(move |link| link.0 > node);
    let columns: [(&str, &dyn Fn(usize) -> usize); 4] = [
        ("heavy_atoms", &|_| 1),
        ("bonds", &|node| bonds(node).count()),
        ("aromatic_atoms_rdkit", &|node| labels.text(node).starts_with(char::is_lowercase).into()),
        ("aromatic_bonds_rdkit", &|node| bonds(node).filter(|it| Some(it.1) == aromatic).count()),
    ];
    for (name, of_node) in columns {
        for (item, expected) in table.column(name)?.into_iter().enumerate() {
            let found = all.nodes(item).map(of_node).sum::<usize>().to_string();
            ensure!(
                [&*found, "NA"].contains(&expected),
                "row {}: {name} is {found}, not {expected}",
                item + 1
            );
        }
    }
    Ok(format!("atoms, bonds and aromaticity of {} molecules", all.len()))
}

/// Each record also states its SMILES. RDKit too refuses 18 of those, for their hydrogens.
fn sd_files(data: &Data) -> Result<String> {
    let (mut options, mut total) = (ReadOptions::default(), 0);
    options.item.target = Some("smiles".into());
    for split in ["train", "test"] {
        let dataset =
            data.dataset(&format!("huuskonen-solubility/solubility.{split}.sdf.gz"), &options)?;
        let smiles: Vec<_> = dataset.targets().into_iter().flatten().flatten().cloned().collect();
        let lenient = ReadOptions { skip_bad: true, ..ReadOptions::default() };
        let lines =
            read_bytes("lines.smi", smiles.join("\n"), &lenient, &Control::default())?.dataset;
        let kept = (0..lines.len()).map(|item| Ok(lines.id(item).parse::<usize>()? - 1));
        let (dataset, spelled) =
            (dataset.select(&kept.collect::<Result<Vec<_>>>()?)?, graphs(&lines)?);
        let (drawn, spelled) = (graphs(&dataset)?.canonical()?, spelled.canonical()?);
        let differs = |&item: &usize| drawn.select(&[item]) != spelled.select(&[item]);
        let wrong: Vec<_> = (0..drawn.len()).filter(differs).map(|item| dataset.id(item)).collect();
        ensure!(wrong.is_empty(), "these differ from their SMILES: {wrong:?}");
        total += drawn.len();
    }
    ensure!(total == 1282 - 18, "{total} SMILES are read");
    Ok(format!("{total} molecules isomorphic"))
}
