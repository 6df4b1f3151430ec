//! The one table of kernels, which drives parsing, defaults, help and fitting.

use std::sync::Arc;

use xifold_core::Control;
use xifold_generative::{Fisher, Joint, Likelihood};
use xifold_kernels::{
    Batch, Gapped, Intersection, Jaccard, KernelError, KernelExt, LabelCounts, LeafPaths, Linear,
    Mismatch, OnAttributes, PartialTree, Paths, Product, Routes, ShortestPath, Spectrum,
    Subsequence, SubsetTree, Substrings, Subtree, Sum, Transform, Unfolded, WeightedDegree,
};
use xifold_structures::Dataset;

use super::autoencoder;
use super::fitted::Arguments;
use super::generative;
use super::info::{Build, KernelInfo, Learn, ParameterInfo};
use super::value::{Kind, Value};
use super::{graphs, standardize};

type Result<T> = std::result::Result<T, KernelError>;

/// Every kernel that expressions can name, grouped by what it works on.
pub fn kernel_table() -> &'static [KernelInfo] {
    TABLE
}

const fn kernel(
    name: &'static str,
    on: &'static str,
    summary: &'static str,
    parameters: &'static [ParameterInfo],
    build: Build,
) -> KernelInfo {
    KernelInfo { name, on, summary, parameters, build, learn: None, inner_data: None }
}

const fn model(name: &'static str, summary: &'static str) -> KernelInfo {
    kernel(
        name,
        "sequences or trees, as a model M",
        summary,
        MODEL,
        Build::Models(generative::check_models),
    )
    .learning(Learn::State(generative::learn_models))
}

const fn optional(
    name: &'static str,
    kind: Kind,
    default: &'static str,
    help: &'static str,
) -> ParameterInfo {
    ParameterInfo { name, default: Some(default), help, kind }
}

const fn required(name: &'static str, kind: Kind, help: &'static str) -> ParameterInfo {
    ParameterInfo { name, default: None, help, kind }
}

const ANY: &str = "any structure";
const STRINGS: &str = "strings";
const TREES: &str = "trees";
const GRAPHS: &str = "graphs";
const KERNELS: &str = "other kernels";

const INNER: ParameterInfo = required("K", Kind::Kernel, "a kernel");
const MAP: ParameterInfo =
    required("K", Kind::Kernel, "a kernel with features that are not negative");
const SEVERAL: ParameterInfo = required("K", Kind::Kernels, "one kernel or more");
const REVCOMP: ParameterInfo =
    optional("revcomp", Kind::Flag, "false", "also match the reverse complement of DNA");
const LAMBDA: ParameterInfo =
    optional("lambda", Kind::Number, "0.4", "weight per inner node, above 0 and at most 1");
const LEAVES: ParameterInfo =
    optional("leaves", Kind::Flag, "true", "a pair of equal leaves adds lambda");
const ROUNDS: ParameterInfo =
    optional("h", Kind::Count, "3", "rounds of refinement, from 0 to 100");
const EDGE_LABELS: ParameterInfo =
    optional("edge_labels", Kind::Flag, "true", "edges match only if their labels do");
const SIGMA: ParameterInfo = optional(
    "sigma",
    Kind::Number,
    "auto",
    "width of a Gaussian on node attributes; auto is none, or 1 if the labels are vectors",
);

const MODELS: ParameterInfo =
    required("M", Kind::Kernels, "hmm, top_down or bottom_up; one or more");
const SMOOTHING: ParameterInfo =
    optional("smoothing", Kind::Number, "0.01", "added to every count, at least 0");
const RESTARTS: ParameterInfo =
    optional("restarts", Kind::Count, "1", "random starts, of which the best is kept");
const SEED: ParameterInfo = optional("seed", Kind::Count, "0", "seeds the random starts");
#[rustfmt::skip]
const MODEL: &[ParameterInfo] = &[
    optional("states", Kind::Count, "8", "hidden states, from 1 to 4096"),
    optional("covariance", Kind::Choice(&["diagonal", "full"]), "diagonal", "diagonal or full, where labels are vectors"),
    optional("per_class", Kind::Flag, "true", "fit a model to each class, if the targets are classes"),
    SMOOTHING, RESTARTS, SEED,
];

#[rustfmt::skip]
static TABLE: &[KernelInfo] = &[
    kernel("labels", ANY, "shared labels, ignoring all structure", &[],
        Build::Kernel(|_| Ok(LabelCounts.shared()))),
    kernel("routes", ANY, "shared labels at the same route from the root or last step", &[],
        Build::Kernel(|_| Ok(Routes.shared()))),
    kernel("autoencoder", ANY, "the dot product of the states of an autoencoder fitted to the data",
        &[
            optional("p", Kind::Count, "64", "state dimension, at least 1"),
            optional("pool", Kind::Choice(&["root", "mean"]), "root", "the root's state, or the mean of all"),
        ],
        Build::State(autoencoder::check, autoencoder::build)).learning(Learn::State(autoencoder::learn)),
    kernel("linear", "vectors", "the dot product", &[],
        Build::Kernel(|_| Ok(Linear.shared()))),

    kernel("spectrum", STRINGS, "shared substrings of length k",
        &[optional("k", Kind::Count, "3", "length, at least 1"), REVCOMP],
        Build::Kernel(|it| Ok(Spectrum::new(it.count("k"))?.revcomp(it.flag("revcomp")).shared()))),
    kernel("substrings", STRINGS, "shared substrings of every length",
        &[optional("max_k", Kind::Count, "auto", "greatest length, at least 1; auto is unbounded")],
        Build::Kernel(|it| Ok(match it.get("max_k") {
            Value::Count(max_k) => Substrings::up_to(*max_k)?.shared(),
            _ => Substrings::all().shared(),
        }))),
    kernel("mismatch", STRINGS, "shared k-mers, each with up to m symbols replaced",
        &[
            optional("k", Kind::Count, "5", "length, from 1 to 64"),
            optional("m", Kind::Count, "1", "most replacements, below k and at most 7"),
            optional("alphabet", Kind::Alphabet, "auto",
                "letters, {words,in,braces} or a size; auto takes the symbols of the data"),
            REVCOMP,
        ],
        Build::Kernel(|it| {
            let kernel = Mismatch::new(it.count("k"), it.count("m"), it.symbols("alphabet"))?;
            Ok(kernel.revcomp(it.flag("revcomp")).shared())
        })).learning(Learn::Parameter("alphabet", alphabet)),
    kernel("gapped", STRINGS, "shared windows of length g with m positions blanked",
        &[
            optional("g", Kind::Count, "10", "window length, from 1 to 64"),
            optional("m", Kind::Count, "4", "blanked positions, below g and at most 15"),
            REVCOMP,
        ],
        Build::Kernel(|it| {
            Ok(Gapped::new(it.count("g"), it.count("m"))?.revcomp(it.flag("revcomp")).shared())
        })),
    kernel("subsequence", STRINGS, "shared subsequences of length n, with gaps penalised",
        &[
            optional("n", Kind::Count, "3", "length, from 1 to 100"),
            optional("decay", Kind::Number, "0.5", "weight per position spanned, above 0 and at most 1"),
        ],
        Build::Kernel(|it| Ok(Subsequence::new(it.count("n"), it.number("decay"))?.shared()))),
    kernel("weighted_degree", STRINGS, "shared substrings at the same position",
        &[optional("degree", Kind::Count, "8", "greatest length, from 1 to 1000")],
        Build::Kernel(|it| Ok(WeightedDegree::new(it.count("degree"))?.shared()))),

    kernel("st", TREES, "shared complete subtrees", &[LAMBDA, LEAVES],
        Build::Kernel(|it| Ok(Subtree::new(it.number("lambda"))?.leaves(it.flag("leaves")).shared()))),
    kernel("sst", TREES, "shared fragments that keep all or none of a node's children",
        &[
            LAMBDA, LEAVES,
            optional("max_size", Kind::Count, "auto", "most productions in a fragment, from 1 to 16; auto is unbounded"),
        ],
        Build::Kernel(|it| {
            let kernel = SubsetTree::new(it.number("lambda"))?.leaves(it.flag("leaves"));
            Ok(match it.get("max_size") {
                Value::Count(max_size) => kernel.up_to(*max_size)?.shared(),
                _ => kernel.shared(),
            })
        })),
    kernel("ptk", TREES, "shared fragments that keep any of a node's children",
        &[
            optional("lambda", Kind::Number, "0.4", "weight per skipped child, above 0 and at most 1"),
            optional("mu", Kind::Number, "0.4", "weight per node, above 0 and at most 1"),
        ],
        Build::Kernel(|it| Ok(PartialTree::new(it.number("lambda"), it.number("mu"))?.shared()))),
    kernel("paths", TREES, "shared root-to-node label paths, or K over root-to-leaf paths",
        &[optional("K", Kind::Kernel, "none", "a string kernel to sum over pairs of root-to-leaf paths")],
        Build::Kernel(|it| Ok(match it.kernels.first() {
            Some(inner) => LeafPaths(Arc::clone(inner)).shared(),
            None => Paths.shared(),
        }))).passing(|_, data, control| Ok(Dataset::single(Paths::to_leaves(&Batch::new(data, control))?))),
    kernel("activation_mask", TREES, "pairs of nodes that lie close on a topographic map of the data",
        &[
            optional("grid", Kind::Count, "10", "points along a side of the map, from 2 to 64"),
            optional("epsilon", Kind::Number, "0.2", "reach, from 0.001 to 10; a side has length 2"),
            optional("power", Kind::Number, "2", "of (epsilon - distance), from 1 to 10; below 1.5 it is indefinite"),
            SMOOTHING, RESTARTS, SEED,
        ],
        Build::State(generative::check_mask, generative::mask)).learning(Learn::State(generative::learn_map)),

    kernel("wl", GRAPHS, "shared Weisfeiler-Lehman colours, which stand for unfolded neighbourhoods", &[ROUNDS, EDGE_LABELS],
        Build::Kernel(|it| Ok(graphs::wl(it)?.shared()))),
    kernel("wl_oa", GRAPHS, "the best one-to-one assignment of nodes by those colours", &[ROUNDS, EDGE_LABELS],
        Build::Kernel(|it| Ok(Intersection(graphs::wl(it)?).shared()))),
    kernel("shortest_path", GRAPHS, "shared shortest paths, by length and the labels of both ends", &[EDGE_LABELS],
        Build::Kernel(|it| Ok(ShortestPath::default().edge_labels(it.flag("edge_labels")).shared()))),
    kernel("random_walk", GRAPHS, "shared walks",
        &[
            optional("lambda", Kind::Number, "0.1", "weight per step, above 0"),
            optional("steps", Kind::Limit, "4", "most steps, up to 1000; inf sums the geometric series"),
            EDGE_LABELS,
            SIGMA,
        ],
        Build::Kernel(graphs::random_walk)),
    kernel("marginalized", GRAPHS, "the probability that two random walks have the same labels",
        &[
            optional("q", Kind::Number, "0.3", "probability of stopping at each node, from 0.0001 to 1"),
            optional("tottering", Kind::Flag, "true", "a walk may step straight back"),
            EDGE_LABELS,
            SIGMA,
        ],
        Build::Kernel(graphs::marginalized)),
    kernel("tree_pattern", GRAPHS, "shared trees that branch to distinct neighbours",
        &[
            optional("depth", Kind::Count, "3", "levels, the root's included, from 1 to 20"),
            optional("lambda", Kind::Number, "0.5", "weight per node, from 0.000001 to 1"),
            optional("shallow", Kind::Flag, "false", "a branch may end above the full depth"),
            EDGE_LABELS,
        ],
        Build::Kernel(graphs::tree_pattern)),
    kernel("unfolded", GRAPHS, "K summed over the trees of walks from every pair of nodes",
        &[
            required("K", Kind::Kernel, "a tree kernel"),
            optional("depth", Kind::Count, "2", "steps below the root, from 0 to 100"),
            EDGE_LABELS,
        ],
        Build::Kernel(|it| Ok(Unfolded(it.inner(), graphs::unfolding(it)?).shared())))
        .passing(|it, data, control| Ok(Dataset::single(graphs::unfolding(it)?.trees(&Batch::new(data, control))?))),
    kernel("attributes", GRAPHS, "K with each node's attributes in place of its label", &[INNER],
        Build::Kernel(|it| Ok(OnAttributes(it.inner()).shared()))).passing(graphs::attributes),

    model("hmm", "hidden Markov models of sequences"),
    model("top_down", "hidden Markov models of trees, from parent to children"),
    model("bottom_up", "hidden Markov models of trees, from children to parent"),
    kernel("fisher", "models", "the dot product of the gradients of the log likelihoods",
        &[MODELS, optional("power", Kind::Number, "0", "a score is count / probability^power; from 0 to 1")],
        Build::OverModels(|it| Fisher::check(it.number("power")), generative::fisher)),
    kernel("hidden_states", "models", "shared hidden states, and parent-child pairs of them",
        &[MODELS, optional("counts", Kind::Choice(&["expected", "viterbi"]), "expected", "expected, or along the viterbi states")],
        Build::OverModels(|_| Ok(()), generative::hidden_states)),
    kernel("hmm_likelihood", "models", "P(x) P(y), summed over the models; use it under normalize", &[MODELS],
        Build::OverModels(|_| Ok(()), |_, models| Ok(Likelihood::new(models)?.shared()))),
    kernel("hmm_joint", "models", "P(x|z) P(y|z) P(z), summed over paths z; use it under normalize",
        &[required("M", Kind::Kernels, "hmm; one or more")],
        Build::OverModels(|_| Ok(()), |_, models| Ok(Joint::new(models)?.shared()))),

    kernel("normalize", KERNELS, "K(x,y) / sqrt(K(x,x) K(y,y)), even where K overflows", &[INNER],
        Build::Transform(|_| Ok(Transform::NORMALIZE))),
    kernel("sum", KERNELS, "the sum", &[SEVERAL],
        Build::Kernel(|it| Ok(Sum::new(it.kernels.clone())?.shared()))),
    kernel("product", KERNELS, "the product", &[SEVERAL],
        Build::Kernel(|it| Ok(Product::new(it.kernels.clone())?.shared()))),
    kernel("scale", KERNELS, "by * K", &[INNER, optional("by", Kind::Number, "1", "factor, above 0")],
        Build::Transform(|it| Transform::scale(it.number("by")))),
    kernel("poly", KERNELS, "(K + c) ^ degree",
        &[
            INNER,
            optional("degree", Kind::Count, "2", "power, from 1 to 1000"),
            optional("c", Kind::Number, "1", "offset, at least 0"),
        ],
        Build::Transform(|it| Transform::poly(it.count("degree"), it.number("c")))),
    kernel("exp", KERNELS, "exp(s * K)", &[INNER, optional("s", Kind::Number, "1", "rate, above 0")],
        Build::Transform(|it| Transform::exp(it.number("s")))),
    kernel("gaussian", KERNELS, "exp(-d^2 / (2 sigma^2)), with d the distance under K",
        &[INNER, optional("sigma", Kind::Number, "auto", "width, above 0; auto is the median distance in the data")],
        Build::Transform(|it| Transform::gaussian(it.number("sigma"))))
        .learning(Learn::FromValues("sigma", |gram, control| gram.median_distance(control).map(Value::Number))),
    kernel("standardize", KERNELS, "K with each channel of dense vectors scaled to mean 0 and variance 1", &[INNER],
        Build::State(|_| Ok(()), standardize::build))
        .learning(Learn::State(standardize::learn)).passing(standardize::apply),
    kernel("field", KERNELS, "K on one field of the data",
        &[required("name", Kind::Name, "the field"), INNER],
        Build::Kernel(|it| Ok(it.inner().on_field(it.word("name")).shared()))).passing(field),
    kernel("jaccard", KERNELS, "the sum of minima of K's features over the sum of maxima", &[MAP],
        Build::Kernel(|it| Ok(Jaccard(it.inner()).shared()))),
    kernel("intersection", KERNELS, "the sum of minima of K's features", &[MAP],
        Build::Kernel(|it| Ok(Intersection(it.inner()).shared()))),
];

/// The most symbols in an alphabet that is given by its size.
const LARGEST_ALPHABET: usize = 1 << 20;

/// The symbols that occur, and stand-ins for absent ones up to a given size.
fn alphabet(arguments: &Arguments, data: &Dataset, control: &Control) -> Result<Value> {
    let batch = Batch::new(data, control);
    let mut symbols = Vec::new();
    if let Some(labels) = batch.structures()?.labels().as_symbols() {
        let mut used = vec![false; labels.vocabulary().len()];
        labels.symbols().iter().for_each(|&symbol| used[symbol as usize] = true);
        let texts = labels.vocabulary().texts().zip(used);
        symbols.extend(texts.filter(|it| it.1).map(|it| it.0.to_owned()));
    }
    symbols.sort();
    if let &Value::Count(size) = arguments.get("alphabet") {
        if !(symbols.len()..=LARGEST_ALPHABET).contains(&size) {
            let allowed =
                format!("from the data's {} symbols to {LARGEST_ALPHABET}", symbols.len());
            return Err(KernelError::Parameter {
                name: "alphabet",
                allowed,
                value: size.to_string(),
            });
        }
        symbols.extend((symbols.len()..size).map(|at| format!("<absent{}>", at + 1)));
    }
    Ok(Value::Symbols(symbols))
}

fn field(arguments: &Arguments, data: &Dataset, control: &Control) -> Result<Dataset> {
    let name = arguments.word("name");
    Batch::new(data, control).field(name)?;
    Ok(data.clone().retain_fields(|field| field.name == name)?)
}
