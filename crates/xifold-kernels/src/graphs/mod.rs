mod colours;
mod fragments;
mod matchings;
mod shortest_path;
mod tree_pattern;
mod unfolded;
mod walks;
mod wl;

use std::borrow::Cow;
use std::sync::Arc;

use xifold_structures::{Graphs, Labels, Structures, SymbolLabels};

pub use shortest_path::ShortestPath;
pub use tree_pattern::TreePattern;
pub use unfolded::{Unfolded, Unfolding};
pub use walks::{Marginalized, RandomWalk};
pub use wl::WeisfeilerLehman;

use crate::{Batch, Features, Index, Kernel, KernelError, Result};

/// The graphs of `batch`, with or without their edge labels.
fn graphs<'a>(
    kernel: &'static str,
    batch: &'a Batch,
    edge_labels: bool,
) -> Result<Cow<'a, Graphs>> {
    match &**batch.structures()? {
        Structures::Graphs(all) if edge_labels || !all.has_edge_labels() => Ok(Cow::Borrowed(all)),
        Structures::Graphs(all) => Ok(Cow::Owned(all.without_edge_labels())),
        other => Err(KernelError::WrongData { kernel, needs: "graphs", found: other.kind() }),
    }
}

fn symbols<'a>(kernel: &'static str, graphs: &'a Graphs) -> Result<&'a SymbolLabels> {
    graphs.labels().as_symbols().ok_or_else(|| KernelError::WrongData {
        kernel,
        needs: "graphs of symbols (see --node-labels)",
        found: format!("graphs of {}", graphs.labels().kind()),
    })
}

/// A kernel on graphs that sees each node's attributes in place of its label.
#[derive(Debug, Clone)]
pub struct OnAttributes<K>(pub K);

impl OnAttributes<()> {
    /// The graphs that the inner kernel sees.
    pub fn view(batch: &Batch) -> Result<Structures> {
        let graphs = graphs("attributes", batch, true)?;
        match (graphs.attributes(), graphs.labels()) {
            (Some(rows), _) => Ok(graphs.with_labels(rows.clone())?.with_attributes(None)?.into()),
            (None, Labels::Dense(_)) => Ok(graphs.into_owned().into()),
            _ => Err(lacks_attributes("attributes")),
        }
    }
}

fn lacks_attributes(kernel: &'static str) -> KernelError {
    KernelError::WrongData { kernel, needs: "node attributes", found: "graphs without any".into() }
}

impl<K: Kernel> Kernel for OnAttributes<K> {
    fn features(&self, batch: &Batch) -> Result<Features> {
        self.0.features(&batch.derive(OnAttributes::view(batch)?, batch.columns()))
    }

    fn index(&self, batch: &Batch) -> Result<Arc<dyn Index>> {
        self.0.index(&batch.derive(OnAttributes::view(batch)?, batch.columns()))
    }
}
