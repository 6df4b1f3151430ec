use xifold_autoencoder::{Autoencoder, Dimension, Pool, Settings};
use xifold_core::Control;
use xifold_structures::{DenseLabels, Graphs, GraphsBuilder, Structures, SymbolLabels};

/// Graphs of 0 to 8 nodes with loops and arcs, whose nodes are numbered from `shift` round.
fn graphs(shift: usize) -> Graphs {
    let (mut builder, mut labels) = (GraphsBuilder::default(), SymbolLabels::default());
    for count in 0..9 {
        let first = builder.graph(count).unwrap();
        let place = |node: usize| first + (node + shift) % count;
        for node in 0..count {
            labels.push(if (node + count * shift - shift) % count == 2 { "N" } else { "C" });
            let add = if count == 5 { GraphsBuilder::arc } else { GraphsBuilder::edge };
            add(&mut builder, place(node), place(node * node + count / 2), ["-", "="][node % 2])
                .unwrap();
        }
    }
    builder.finish(labels).unwrap()
}

fn fit(data: &Structures, dimension: Dimension) -> Autoencoder {
    Settings::new(dimension).fit(data, &Control::default()).unwrap()
}

#[test]
fn an_exact_fit_returns_isomorphic_graphs() {
    let (data, control) = (graphs(0).into(), Control::default());
    let model = fit(&data, Dimension::Exact);
    let states = model.encode(&graphs(3).into(), Pool::Root, &control).unwrap();
    let expected = Structures::from(graphs(0).canonical().unwrap());
    assert_eq!(model.decode(&states, &control).unwrap(), expected);
    assert_eq!(model.decode_like(&states, &data, &control).unwrap(), expected);
    assert_eq!(model.reconstruct(&graphs(1).into(), &control).unwrap().exact_share(), 1.0);
    assert!(
        fit(&data, Dimension::Fixed(3)).reconstruct(&data, &control).unwrap().exact_share() < 0.5
    );
}

#[test]
fn renumbering_changes_no_state() {
    let (model, control) = (fit(&graphs(0).into(), Dimension::Fixed(6)), Control::default());
    for pool in [Pool::Root, Pool::Mean] {
        let [one, other] =
            [0, 2].map(|it| model.encode(&graphs(it).into(), pool, &control).unwrap());
        assert_eq!(one.values(), other.values());
    }
    // The last graph's nitrogen is like no other node, so its state moves with it.
    let [one, other] = [0, 2].map(|it| model.encode_nodes(&graphs(it).into(), &control).unwrap());
    assert_eq!(one.row(28 + 2), other.row(28 + 4));
}

#[test]
fn vector_labels_come_back_too() {
    let vectors = DenseLabels::new(2, (0..72).map(|it| f64::from(it * it % 7)).collect()).unwrap();
    let (data, control) = (graphs(0).with_labels(vectors).unwrap().into(), Control::default());
    let model = fit(&data, Dimension::Exact);
    assert_eq!(model.reconstruct(&data, &control).unwrap().exact_share(), 1.0);
    let error = model.encode(&graphs(0).into(), Pool::Root, &control).unwrap_err().to_string();
    assert!(error.contains("graphs of vectors of width 2"), "{error}");
}
