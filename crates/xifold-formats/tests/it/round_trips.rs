//! Writing and then reading gives the same data.

use proptest::collection::vec;
use proptest::prelude::*;
use xifold_core::Control;
use xifold_formats::{
    ArrayFormat, Format, Matrix, Output, RowWriter, SparseRows, TableWriter, read_matrix,
};
use xifold_structures::{
    Dataset, DenseLabels, Field, Forest, ForestBuilder, GraphsBuilder, Labels, Sequences,
    SparseLabels, SymbolLabels,
};

use crate::common::*;

const AWKWARD: &str =
    r#"(|[ab]|[()\\ \t\n\r#"';é>@\x00\u{a0}\u{feff}]{1,3}|\\u\{(28)?\}|\PC{1,4})"#;

fn number() -> impl Strategy<Value = f64> {
    use proptest::num::f64::{NEGATIVE, NORMAL, POSITIVE, SUBNORMAL, ZERO};
    prop_oneof![POSITIVE | NEGATIVE | NORMAL | SUBNORMAL | ZERO, (-9..9).prop_map(f64::from)]
}

/// Forty labels of any kind.
fn labels() -> impl Strategy<Value = Labels> {
    let rows = || vec(proptest::collection::btree_map(0..9u32, number(), 0..3), 40);
    let fill = |mut labels: SparseLabels, rows: Vec<_>| {
        rows.into_iter().for_each(|row| labels.push(row).unwrap());
        Labels::from(labels)
    };
    let names = || SparseLabels::named("abc\"\\\n é0".chars().map(String::from).collect());
    prop_oneof![
        symbols(),
        vec(number(), 80).prop_map(|values| DenseLabels::new(2, values).unwrap().into()),
        rows().prop_map(move |rows| fill(SparseLabels::numbered(9), rows)),
        rows().prop_map(move |rows| fill(names(), rows)),
    ]
}

fn symbols() -> impl Strategy<Value = Labels> {
    vec(AWKWARD, 40).prop_map(|texts| SymbolLabels::from_iter(texts).into())
}

/// Three trees, from steps that open a node, close one or leave a slot empty.
fn forest(labels: impl Strategy<Value = Labels>) -> impl Strategy<Value = Forest> {
    (labels, vec(vec(0..5u8, 0..12), 3)).prop_map(|(labels, trees)| {
        let (mut builder, mut nodes) = (ForestBuilder::default(), 0);
        for steps in trees {
            if steps.is_empty() {
                builder.empty().unwrap();
            }
            for step in steps {
                match (step, builder.depth()) {
                    (0 | 1, 2..) => builder.close().unwrap(),
                    (2, 1..) => builder.empty().unwrap(),
                    _ => nodes += builder.open().map(|()| 1).unwrap(),
                }
            }
            (0..builder.depth()).for_each(|_| builder.close().unwrap());
        }
        builder.finish(labels.select(0..nodes).unwrap()).unwrap()
    })
}

fn targets(text: &'static str) -> impl Strategy<Value = Vec<Option<String>>> {
    vec(proptest::option::of(text), 3)
}

fn check(dataset: &Dataset, format: Format, name: &str) -> Result<(), TestCaseError> {
    prop_assert_eq!(&load(name, written(dataset, format)), dataset);
    Ok(())
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn trees(trees in forest(symbols()), targets in targets(AWKWARD)) {
        check(&Dataset::single(trees).with_targets(targets)?, Format::Brackets, "a.mrg")?;
    }

    #[test]
    fn any_dataset(
        trees in forest(labels()),
        steps in labels(),
        lengths in vec(0..3usize, 3),
        ids in vec(AWKWARD, 3),
        targets in targets(AWKWARD),
    ) {
        let sequences = Sequences::new(steps.select(0..lengths.iter().sum())?, lengths)?;
        let fields = [("id", trees.into()), ("\"", sequences.into())];
        let fields = fields.map(|(name, structures)| Field { name: name.into(), structures });
        check(&Dataset::new(fields.into())?.with_ids(ids)?.with_targets(targets)?, Format::Jsonl, "a")?;
    }

    #[test]
    fn graphs(
        labels in labels(),
        graphs in vec((0..4usize, vec((0..4usize, 0..4usize, any::<bool>()), 0..5)), 3),
        names in vec(AWKWARD, 4),
    ) {
        let (mut builder, mut total) = (GraphsBuilder::default(), 0);
        for (nodes, edges) in graphs {
            let first = builder.graph(nodes)?;
            for (from, to, directed) in edges.into_iter().filter(|it| it.0.max(it.1) < nodes) {
                let add = if directed { GraphsBuilder::arc } else { GraphsBuilder::edge };
                add(&mut builder, first + from, first + to, &names[(from + to) % 4])?;
            }
            total += nodes;
        }
        check(&Dataset::single(builder.finish(labels.select(0..total)?)?), Format::Jsonl, "a")?;
    }

    #[test]
    fn sparse_rows(values in vec(number().prop_filter("stored", |it| *it != 0.0), 3), split in 0..4usize) {
        let (rows, mut text) = (SparseRows { columns: 9, bounds: &[0, split, 3], indices: &[0, 4, 8], values: &values }, Vec::new());
        rows.write_libsvm(&mut text, None)?;
        let mut labels = SparseLabels::named(Default::default());
        let entries: Vec<_> = ["1", "5", "9"].into_iter().zip(values).collect();
        labels.push_named(entries[..split].to_vec())?;
        labels.push_named(entries[split..].to_vec())?;
        let expected = Dataset::single(Sequences::from_vectors(labels)?);
        let found = load("a.svm", text);
        prop_assert_eq!(found.fields(), expected.fields());
    }

    #[test]
    fn tables(ids in vec("[a<é][ab\t\n,;\"<é]{0,3}b", 3), values in vec(number(), 3), is_csv in any::<bool>()) {
        let format = if is_csv { ArrayFormat::Csv } else { ArrayFormat::Tsv };
        let mut table = TableWriter::new(Vec::new(), format, &["id", "score"])?;
        ids.iter().zip(&values).try_for_each(|(id, &value)| table.row(&[id.as_str().into(), value.into()]))?;
        let expected = Dataset::single(Sequences::from_vectors(DenseLabels::new(1, values)?)?).with_ids(ids)?;
        let found = load_with(&format!("a.{format}"), table.finish(), &options(|it| it.id = Some("id".into())));
        prop_assert_eq!(found, Ok(expected));
    }

    #[test]
    fn strings(strings in vec("[ACGT*É@+-]{0,9}", 3), ids in vec("[a-z>é]{1,3}", 3)) {
        check(&Dataset::single(Sequences::from_strings(strings)?).with_ids(ids)?, Format::Fasta, "a")?;
    }

    #[test]
    fn series(
        values in vec(number(), 27),
        width in 1..4usize,
        lengths in vec(0..4usize, 3),
        targets in targets("[aB1.é#-]{1,2}"),
    ) {
        let cut = |lengths: Vec<usize>| {
            let values = values[..width * lengths.iter().sum::<usize>()].to_vec();
            Dataset::single(Sequences::new(DenseLabels::new(width, values).unwrap(), lengths).unwrap())
        };
        check(&cut(vec![lengths[0]; 3]), Format::Npy, "a")?;
        check(&cut(lengths).with_targets(targets)?, Format::Ts, "a")?;
    }

    #[test]
    fn rolls(pieces in vec(vec(vec(0..128u8, 0..4), 0..4), 1..4)) {
        check(&load("a", format!("{pieces:?}")), Format::PianoRoll, "a")?;
    }

    #[test]
    fn matrices(values in vec(number(), 6), name in r"a\.(npy|tsv|csv)(\.gz)?") {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join(name);
        let mut writer = RowWriter::new(Output::create(&path)?, 3)?;
values.chunks(3).try_for_each(|row| writer.write_rows(row))?;
writer.commit()?;
        prop_assert_eq!(read_matrix(path, &Control::default())?, Matrix { rows: 2, columns: 3, values });
    }
}
