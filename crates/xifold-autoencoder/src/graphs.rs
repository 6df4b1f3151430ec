//! Graphs, which the system sees as the sequences of [`Graphs::to_steps`].

use xifold_core::Control;
use xifold_structures::{Graphs, Labels};

use crate::error::Result;
use crate::features::describe;
use crate::model::Kind;
use crate::{Autoencoder, AutoencoderError, Pool, Settings, States};

pub(crate) fn fit(settings: &Settings, graphs: &Graphs, control: &Control) -> Result<Autoencoder> {
    // The presence channel tells decoding where a graph's nodes end.
    let settings = Settings { presence: true, ..*settings };
    let model = settings.fit(&graphs.to_steps()?.into(), control)?;
    Ok(Autoencoder { kind: Kind::Graphs, ..model })
}

/// The node labels that steps with the features of `template` stand for, as a plural noun.
pub(crate) fn node_labels(template: &Labels) -> String {
    let names = template.names().into_iter().flat_map(|names| names.texts());
    match names.filter(|name| name.starts_with("channel:")).count() {
        0 => "symbols".to_owned(),
        width => format!("vectors of width {width}"),
    }
}

pub(crate) fn encode(
    model: &Autoencoder,
    graphs: &Graphs,
    pool: Option<Pool>,
    control: &Control,
) -> Result<States> {
    let found = describe(graphs.labels());
    if found != node_labels(&model.features.template) {
        let (expected, found) = (model.kind(), format!("graphs of {found}"));
        return Err(AutoencoderError::WrongKind { expected, found });
    }
    let states = model.encode_checked(&graphs.to_steps()?.into(), pool, control)?;
    if pool.is_some() {
        return Ok(states);
    }
    let (width, mut values) = (states.dimension(), vec![0.0; states.values().len()]);
    let order = graphs.clone().with_attributes(None)?.canonical_order();
    for (step, node) in order.into_iter().enumerate() {
        values[node * width..][..width].copy_from_slice(states.row(step));
    }
    States::new(width, values)
}
