use xifold_kernels::{
    Intersection, Jaccard, KernelExt, LabelCounts, Product, Spectrum, SubsetTree, Sum, Transform,
    from_fn,
};

use crate::laws::{assert_close, obeys, values};
use crate::samples::full_trees;
use crate::strings::spectrum;

fn pairs() -> Spectrum {
    Spectrum::new(2).unwrap()
}

fn k(x: &str, y: &str) -> f64 {
    spectrum(x, y, 2)
}

fn cosine(x: &str, y: &str) -> f64 {
    k(x, y) / (k(x, x) * k(y, y)).sqrt().max(1.0)
}

#[test]
fn transforms() {
    obeys(pairs().normalize(), |x: &String, y| cosine(x, y));
    obeys(pairs().transform(Transform::scale(0.3).unwrap()), |x: &String, y| 0.3 * k(x, y));
    for (degree, c) in [(3, 0.5), (2, 0.0), (100, 1.0)] {
        let poly = pairs().transform(Transform::poly(degree, c).unwrap());
        obeys(poly, |x: &String, y| (k(x, y) + c).powi(degree as i32));
    }
    obeys(pairs().transform(Transform::exp(0.1).unwrap()), |x: &String, y| (0.1 * k(x, y)).exp());
    obeys(pairs().transform(Transform::gaussian(2.0).unwrap()), |x: &String, y| {
        ((2.0 * k(x, y) - k(x, x) - k(y, y)) / 8.0).exp()
    });
}

#[test]
fn sums_and_products() {
    let parts = || [pairs().normalize().shared(), LabelCounts.shared()];
    obeys(Sum::new(parts()).unwrap(), |x: &String, y| cosine(x, y) + spectrum(x, y, 1));
    obeys(Product::new(parts()).unwrap(), |x: &String, y| cosine(x, y) * spectrum(x, y, 1));
}

#[test]
fn minima() {
    let over = |pick: fn(usize, usize) -> usize, x: &str, y: &str| {
        "ACGTN".chars().map(|it| pick(x.matches(it).count(), y.matches(it).count())).sum::<usize>()
            as f64
    };
    obeys(Intersection(LabelCounts), |x: &String, y| over(usize::min, x, y));
    let quarter = LabelCounts.transform(Transform::scale(0.25).unwrap());
    obeys(Intersection(quarter), |x: &String, y| over(usize::min, x, y) / 2.0);
    obeys(Jaccard(LabelCounts), |x: &String, y| {
        over(usize::min, x, y) / over(usize::max, x, y).max(1.0)
    });
}

#[test]
fn closures() {
    let shorter = from_fn(|x, y| x.nodes().len().min(y.nodes().len()) as f64);
    obeys(shorter, |x: &String, y| x.len().min(y.len()) as f64);
}

#[test]
fn combinators_carry_values_beyond_f64() {
    let items = full_trees(&[vec![1, 60, 60], vec![1, 60, 60, 2]]);
    let sst = SubsetTree::new(1.0).unwrap();
    let with_itself = [sst.shared(), sst.transform(Transform::scale(1e300).unwrap()).shared()];
    let once = values(&sst.normalize(), &items);
    let squared: Vec<_> = once.iter().map(|value| value * value).collect();
    assert_close(
        &values(&Sum::new(with_itself.clone()).unwrap().normalize(), &items),
        &once,
        "sum",
    );
    assert_close(
        &values(&Product::new(with_itself).unwrap().normalize(), &items),
        &squared,
        "product",
    );
    assert_close(
        &values(&sst.transform(Transform::poly(2, 1.0).unwrap()).normalize(), &items),
        &squared,
        "poly",
    );
}
