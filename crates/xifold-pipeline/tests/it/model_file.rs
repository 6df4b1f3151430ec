use xifold_autoencoder::{Dimension, Settings};
use xifold_core::Control;
use xifold_formats::{Output, parse_brackets};
use xifold_pipeline::{Fitted, Model, ModelError};

fn model() -> Model {
    let trees = parse_brackets(["(a b (c d) e)", "(c () a)"]).unwrap().into();
    let fitted = Settings::new(Dimension::Exact).fit(&trees, &Control::default()).unwrap();
    Model { field: Some("tree".into()), ..Model::from(Fitted::Autoencoder(fitted)) }
}

#[test]
fn a_saved_model_loads_unchanged() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model");
    model().save(Output::create(&path).unwrap()).unwrap();
    assert!(Model::is_at(&path) && !Model::is_at(folder.path()));
    assert_eq!(Model::load(&path, &Control::default()).unwrap(), model());
}

#[test]
fn every_cut_and_every_flipped_bit_is_refused() {
    let bytes = model().to_bytes();
    for at in 0..bytes.len() {
        assert!(Model::from_bytes("cut", &bytes[..at]).is_err());
        let mut flipped = bytes.clone();
        flipped[at] ^= 1 << (at % 8);
        assert!(Model::from_bytes("flipped", &flipped).is_err());
    }
}

#[test]
fn a_newer_format_is_refused_by_name() {
    let mut bytes = model().to_bytes();
    bytes[8] = 9;
    assert!(matches!(
        Model::from_bytes("new", &bytes),
        Err(ModelError::Version { version: 9, .. })
    ));
}

#[test]
fn a_forged_length_under_a_right_checksum_is_refused() {
    let header = &model().to_bytes()[..12];
    // No class options, then a column name that claims to be 2^60 bytes long.
    let body = [&[0, 0, 1, 253][..], &(1u64 << 60).to_le_bytes()].concat();
    let sizes = [&crc32fast::hash(&body).to_le_bytes()[..], &(body.len() as u64).to_le_bytes()];
    let forged = [header, &sizes.concat(), &body].concat();
    assert!(matches!(Model::from_bytes("forged", &forged), Err(ModelError::Damaged { .. })));
}
