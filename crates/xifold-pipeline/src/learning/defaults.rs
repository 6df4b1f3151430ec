//! The kernels that are tried when none is given. They follow from the kind and size of the data.

use xifold_formats::CODE_FIELD;
use xifold_structures::{
    Dataset, Field, Forest, Graphs, Labels, Sequences, Structures, SubtreeDag,
};

use super::Result;
use crate::{Expression, pick_field};

/// The kernels to search for `data`, which must have one field. The first is the one to use where
/// there are no targets to choose by.
///
/// ```
/// use xifold_structures::{Dataset, Sequences};
///
/// let reads = Dataset::single(Sequences::from_strings(["GATTACA".repeat(9)])?);
/// assert!(xifold_pipeline::default_kernels(&reads)?[0].to_string().contains("gapped"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn default_kernels(data: &Dataset) -> Result<Vec<Expression>> {
    let Field { name, structures: items } = pick_field(data, None)?;
    let list = match (items, items.labels()) {
        // An edit changes only the subtrees above it, so the share of common ones finds copies.
        (Structures::Trees(_), Labels::Symbols(_)) if name == CODE_FIELD => {
            owned(&["jaccard(st(lambda=1))", "normalize(st(lambda=0.4))", "jaccard(paths)"])
        }
        (Structures::Trees(forest), Labels::Symbols(_)) => trees(forest, median_size(items)),
        (Structures::Graphs(all), _) => graphs(all),
        (Structures::Sequences(sequences), Labels::Symbols(_)) => {
            strings(sequences, median_size(items))
        }
        (Structures::Sequences(it), Labels::Dense(_)) if it.are_vectors() => {
            [bells("standardize(linear)", "[4,16]"), bells("linear", "[4,16]")].concat()
        }
        (Structures::Sequences(it), _) if it.are_vectors() => {
            owned(&["normalize(linear)", "gaussian(normalize(linear))", "gaussian(linear)"])
        }
        _ => with_vector_labels(items),
    };
    Ok(list.iter().map(|text| parsed(text)).collect())
}

/// The kernel to use where there are no targets to choose by.
pub fn first_default(data: &Dataset) -> Result<Expression> {
    Ok(default_kernels(data)?[0].candidates().remove(0))
}

/// What can be learned from the labels alone, with all structure ignored.
pub(super) fn baseline(data: &Dataset) -> Expression {
    let kernel = |items: &Structures| match items.labels() {
        Labels::Dense(_) => "gaussian(labels)",
        _ => "normalize(labels)",
    };
    if let [only] = data.fields() {
        return parsed(kernel(&only.structures));
    }
    let quoted = |name: &str| name.replace('\\', "\\\\").replace('"', "\\\"");
    let parts = data
        .fields()
        .iter()
        .map(|it| format!("field(\"{}\",{})", quoted(&it.name), kernel(&it.structures)));
    parsed(&format!("sum({})", parts.collect::<Vec<_>>().join(",")))
}

fn trees(forest: &Forest, size: usize) -> Vec<String> {
    // Under a large decay, large trees resemble only themselves.
    let decay = if size > 200 { 0.1 } else { 0.4 };
    // Partial and subset trees may compare the children of every pair of distinct subtrees with equal labels.
    let (dag, symbols) = (SubtreeDag::new(forest), symbols(forest.labels()));
    let mut children = vec![0.0; forest.labels().width()];
    for node in (0..dag.len()).map(|subtree| dag.example(subtree)) {
        children[symbols[node] as usize] += forest.children(node).len() as f64;
    }
    let pairs: f64 = children.iter().map(|count| count * count).sum();
    let (partial, complete) =
        (format!("normalize(ptk(mu={decay}))"), format!("normalize(st(lambda={decay}))"));
    let mut list = if pairs <= 1e10 {
        let subset = format!("normalize(sst(lambda=[{},{decay}]))", decay / 4.0);
        vec![
            partial.clone(),
            format!("gaussian({partial})"),
            format!("sum({partial}, {complete})"),
            subset,
        ]
    } else {
        // A node has a fragment for each choice of its children.
        let size = if forest.widest() > 30 { 2 } else { 3 };
        vec![complete, format!("normalize(sst(lambda={decay}, max_size={size}))")]
    };
    list.extend(owned(&["jaccard(routes)", "jaccard(paths)"]));
    list
}

fn symbols(labels: &Labels) -> &[u32] {
    labels.as_symbols().map_or(&[], |labels| labels.symbols())
}

fn graphs(graphs: &Graphs) -> Vec<String> {
    let (nodes, arcs) = (graphs.labels().len() as f64, graphs.arc_labels().symbols().len() as f64);
    let width = match graphs.labels() {
        Labels::Symbols(_) => None,
        Labels::Dense(labels) => Some(labels.width() as f64),
        Labels::Sparse(_) => return owned(&["normalize(labels)", "gaussian(labels)"]),
    };
    if let Some(width) = width {
        let mut list = owned(&["poly(gaussian(standardize(labels)), degree=[1,4], c=0)"]);
        // Walks compare every node with every other.
        if nodes * (nodes * width + arcs) < 2e10 {
            let sigma = width.sqrt();
            let walks = format!("random_walk(steps=2, sigma=[{:.2},{sigma:.2}])", sigma / 3.0);
            list.push(format!("standardize(normalize({walks}))"));
        }
        return list;
    }
    // The Gaussian sees size, which the others ignore and on which many measured properties depend.
    let mut list = owned(&[
        "normalize(wl_oa(h=[3,1,7]))",
        "jaccard(wl(h=[2,5]))",
        "gaussian(wl_oa(h=[0,1,2]))",
    ]);
    let squares: f64 = (0..graphs.len()).map(|it| (graphs.nodes(it).len() as f64).powi(2)).sum();
    if squares * (1.0 + arcs / nodes.max(1.0)) < 1e8 {
        list.push("jaccard(shortest_path(edge_labels=false))".to_owned());
    }
    if graphs.attributes().is_some() {
        let sums = "attributes(poly(gaussian(standardize(labels)), degree=[1,4], c=0))";
        list.extend(
            ["sum", "product"].map(|join| format!("{join}(normalize(wl_oa(h=1)), {sums})")),
        );
    }
    list
}

fn strings(sequences: &Sequences, length: usize) -> Vec<String> {
    let symbols = symbols(sequences.labels());
    let mut counts = vec![0_usize; sequences.labels().width()];
    symbols.iter().for_each(|&symbol| counts[symbol as usize] += 1);
    // The size of an even alphabet in which two symbols would match as often: about 4 for DNA, 17 for
    // proteins and 15 to 25 for the letters of a text. Unlike a count, it ignores stray symbols.
    let matches: f64 = counts.iter().map(|&it| (it as f64 / symbols.len() as f64).powi(2)).sum();
    let (alphabet, used) = (matches.recip(), counts.iter().filter(|&&count| count > 0).count());
    // Comparing all windows of all pairs is quadratic in the total length.
    let windows_are_cheap = symbols.len() <= 1_000_000;
    let is_dna = sequences.labels().names().is_some_and(|names| {
        let count = |base| names.get(base).map_or(0, |symbol| counts[symbol as usize]);
        100 * ["A", "C", "G", "T"].map(count).iter().sum::<usize>() >= 95 * symbols.len()
    });
    let mut list = match (alphabet, length) {
        (_, ..12) => owned(&["normalize(substrings(max_k=3))", "normalize(spectrum(k=[1,2]))"]),
        (..7.0, _) => {
            let (strands, k) =
                if is_dna { ("[false,true]", "[4,6]") } else { ("false", "[2,4,6]") };
            let gapped = format!("normalize(gapped(g=10, m=4, revcomp={strands}))");
            let spectra = format!("normalize(spectrum(k={k}, revcomp={strands}))");
            windows_are_cheap.then_some(gapped).into_iter().chain([spectra]).collect()
        }
        (..40.0, _) if used <= 26 && windows_are_cheap => {
            owned(&["normalize(spectrum(k=[3,2]))", "normalize(gapped(g=6, m=3))"])
        }
        (..40.0, _) if used < 500 => owned(&["normalize(spectrum(k=[3,2,4,5]))"]),
        _ => owned(&["normalize(substrings(max_k=[2,1]))", "jaccard(substrings(max_k=2))"]),
    };
    if sequences.ranges().all(|steps| steps.len() == length) {
        list.push("normalize(weighted_degree(degree=[3,8]))".to_owned());
    }
    list
}

fn with_vector_labels(items: &Structures) -> Vec<String> {
    let several_scales = matches!(items.labels(), Labels::Dense(labels) if labels.width() > 1);
    let states = |p, pool| match several_scales {
        true => format!("standardize(autoencoder(p={p}, pool={pool}))"),
        false => format!("autoencoder(p={p}, pool={pool})"),
    };
    let mut list = [bells(&states(64, "mean"), "4"), bells(&states(64, "root"), "4")].concat();
    list.push(format!("sum(gaussian({}), gaussian({}))", states(128, "mean"), states(128, "root")));
    list.extend(several_scales.then(|| "gaussian(autoencoder(p=64, pool=mean))".to_owned()));
    list.push("gaussian(routes)".to_owned());
    list
}

/// A Gaussian of the median width, and narrower ones: its d-th power has the width divided by √d.
fn bells(core: &str, powers: &str) -> [String; 2] {
    [format!("gaussian({core})"), format!("poly(gaussian({core}), degree={powers}, c=0)")]
}

fn median_size(items: &Structures) -> usize {
    let mut sizes: Vec<_> = (0..items.len()).map(|item| items.nodes(item).len()).collect();
    sizes.sort_unstable();
    sizes.get(sizes.len() / 2).copied().unwrap_or(0)
}

fn owned(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|&text| text.to_owned()).collect()
}

fn parsed(text: &str) -> Expression {
    text.parse().expect("the default kernels are valid")
}
