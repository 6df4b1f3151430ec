use xifold_core::Control;
use xifold_formats::parse_brackets;
use xifold_pipeline::{Basis, Route, Trainer};
use xifold_structures::Dataset;

use crate::planted::{FRAGMENT, MOTIF, PLACE, dna, trainer, trees};

fn with_targets(data: Dataset, target: impl Fn(usize) -> String) -> Dataset {
    let targets = (0..data.len()).map(|item| Some(target(item))).collect();
    data.with_targets(targets).unwrap()
}

#[test]
fn all_parts_and_all_nodes_add_up_to_the_score() {
    let control = Control::default();
    let targets: [fn(usize) -> String; 3] =
        [|it| format!("c{}", it % 2), |it| format!("c{}", it % 3), |it| format!("{it}.5")];
    let cases: [(&dyn Fn(usize, u64) -> Dataset, _, _); 7] = [
        (&dna, "normalize(gapped(g=4, m=1, revcomp=true))", Basis::Fragments),
        (
            &dna,
            "sum(normalize(substrings(max_k=2)), scale(weighted_degree(2), 0.01))",
            Basis::Fragments,
        ),
        (&dna, "normalize(intersection(spectrum(k=2)))", Basis::Fragments),
        (&trees, "normalize(sst)", Basis::Fragments),
        (
            &trees,
            "normalize(sum(scale(normalize(sst(0.2)), 3), st, paths, routes))",
            Basis::Fragments,
        ),
        (&trees, "normalize(sst(max_size=3))", Basis::Fragments),
        (&trees, "gaussian(normalize(ptk))", Basis::SupportItems),
    ];
    for ((make, kernel, basis), route) in
        cases.iter().flat_map(|it| [(it, Route::Kernel), (it, Route::Linear)])
    {
        for target in targets {
            let trainer = Trainer { route, ..trainer(kernel, 1.0) };
            let predictor =
                trainer.train(&with_targets(make(24, 1), target), &control).unwrap().predictor;
            let new = make(4, 2);
            let found = predictor.explain(&new, usize::MAX, &control).unwrap();
            assert_eq!(
                (found.basis, &found.predictions),
                (*basis, &predictor.predict(&new, &control).unwrap())
            );
            for item in found.items {
                let parts: f64 = item.parts.iter().map(|part| part.weight).sum();
                assert!(
                    (item.bias + parts - item.score).abs() < 1e-10 && item.rest.abs() < 1e-10,
                    "{kernel}"
                );
                assert_eq!(item.nodes.is_some(), *basis == Basis::Fragments, "{kernel}");
                let nodes = item.nodes.map_or(parts, |nodes| nodes.iter().sum());
                assert!((nodes - parts).abs() < 1e-10, "{kernel}");
            }
        }
    }
}

#[test]
fn a_planted_motif_comes_first() {
    let (control, new) = (Control::default(), dna(2, 9));
    for route in [Route::Kernel, Route::Linear] {
        let trainer = Trainer { route, ..trainer("normalize(spectrum(k=6))", 1.0) };
        let predictor = trainer.train(&dna(200, 1), &control).unwrap().predictor;
        assert_eq!(predictor.strongest(1, &control).unwrap()[0].parts[0].fragment, MOTIF);
        let found = predictor.explain(&new, 1, &control).unwrap().items.remove(1);
        assert_eq!(found.parts[0].fragment, MOTIF);
        for weights in [found.nodes.unwrap(), predictor.occlude(&new, &control).unwrap().remove(1)]
        {
            let most =
                (0..weights.len()).max_by(|&a, &b| weights[a].total_cmp(&weights[b])).unwrap();
            assert!((PLACE..PLACE + MOTIF.len()).contains(&most));
        }
    }
}

#[test]
fn a_planted_fragment_comes_first() {
    let control = Control::default();
    for route in [Route::Kernel, Route::Linear] {
        let trainer = Trainer { route, ..trainer("normalize(sst(lambda=0.6))", 30.0) };
        let predictor = trainer.train(&trees(600, 1), &control).unwrap().predictor;
        let overall = predictor.strongest(1, &control).unwrap().remove(0).parts;
        let of_item = predictor.explain(&trees(2, 9), 6, &control).unwrap().items.remove(1).parts;
        // The fragment's pieces are fragments too, and the decay favours them.
        let larger = [FRAGMENT, "(A (B (C) (A)) (C))", "(A (B) (C (B) (B)))"];
        let smaller = ["(A (B) (C))", "(B (C) (A))", "(C (B) (B))"];
        assert!(larger.contains(&&*overall[0].fragment), "{overall:?}");
        let mut names: Vec<_> = of_item.iter().map(|part| &*part.fragment).collect();
        names.sort_unstable();
        assert_eq!(names, [larger, smaller].concat());
    }
}

#[test]
fn nodes_add_up_where_the_raw_kernel_overflows() {
    let full =
        |depth, leaf: &str| (0..depth).fold(leaf.to_owned(), |it, _| format!("(A {it} {it})"));
    let forest =
        parse_brackets([full(12, "x"), full(11, "y"), full(11, "x"), full(3, "y")]).unwrap();
    let (data, control) =
        (with_targets(Dataset::single(forest), |it| format!("c{}", it % 2)), Control::default());
    let predictor =
        trainer("normalize(sst(lambda=1))", 1.0).train(&data, &control).unwrap().predictor;
    for item in predictor.explain(&data, 3, &control).unwrap().items {
        let nodes: f64 = item.nodes.unwrap().iter().sum();
        assert!(nodes.abs() > 0.1 && (item.bias + nodes - item.score).abs() < 1e-9);
    }
}
