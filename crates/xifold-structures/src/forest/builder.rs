use super::{EMPTY, Forest, Shape};
use crate::error::expect_count;
use crate::{Labels, MAX_NODES, StructureError};

/// Builds a [`Forest`] in the order that brackets are written, with labels of any kind.
///
/// Closing a node that has no open parent ends a tree.
///
/// ```
/// use xifold_structures::{DenseLabels, EMPTY, ForestBuilder};
///
/// // A root with an empty left slot and a right child.
/// let mut builder = ForestBuilder::default();
/// builder.open()?;
/// builder.empty()?;
/// builder.leaf()?;
/// builder.close()?;
/// let forest = builder.finish(DenseLabels::new(1, vec![0.5, 2.0])?)?;
/// assert_eq!(forest.children(1), [EMPTY, 0]);
/// # Ok::<(), xifold_structures::StructureError>(())
/// ```
#[derive(Debug, Clone, Default)]
pub struct ForestBuilder {
    shape: Shape,
    /// For each open node, its rank in opening order and where its slots start in `pending`.
    open: Vec<(u32, usize)>,
    pending: Vec<u32>,
    /// For each closed node, its rank in opening order.
    opened_as: Vec<u32>,
}

impl ForestBuilder {
    /// Starts a node: the next child of the open node, or else a new root.
    pub fn open(&mut self) -> Result<(), StructureError> {
        let rank = self.opened_as.len() + self.open.len();
        if rank >= MAX_NODES {
            return Err(StructureError::TooLarge);
        }
        self.open.push((rank as u32, self.pending.len()));
        Ok(())
    }

    /// Ends the node that was opened last. Its trailing empty slots are dropped.
    pub fn close(&mut self) -> Result<(), StructureError> {
        let (rank, start) = self.open.pop().ok_or(StructureError::Malformed("no node is open"))?;
        let slots = &self.pending[start..];
        let used = slots.iter().rposition(|&child| child != EMPTY).map_or(0, |last| last + 1);
        self.shape.slots.push(used)?;
        self.shape.children.extend_from_slice(&slots[..used]);
        self.pending.truncate(start);
        let node = self.opened_as.len() as u32;
        self.opened_as.push(rank);
        self.attach(node)
    }

    /// Opens a node and closes it.
    pub fn leaf(&mut self) -> Result<(), StructureError> {
        self.open()?;
        self.close()
    }

    /// Adds an empty slot to the open node, or else a tree with no nodes.
    pub fn empty(&mut self) -> Result<(), StructureError> {
        self.attach(EMPTY)
    }

    /// The number of open nodes.
    pub fn depth(&self) -> usize {
        self.open.len()
    }

    /// The number of finished trees.
    pub fn trees(&self) -> usize {
        self.shape.items.len()
    }

    /// The forest, given one label per node in the order that the nodes were opened.
    pub fn finish(self, labels: impl Into<Labels>) -> Result<Forest, StructureError> {
        if !self.open.is_empty() {
            return Err(StructureError::Malformed("a node is still open"));
        }
        let labels = labels.into();
        expect_count("labels", self.opened_as.len(), labels.len())?;
        let labels = labels.select(self.opened_as.iter().map(|&rank| rank as usize))?;
        Ok(Forest { labels, shape: self.shape })
    }

    fn attach(&mut self, node: u32) -> Result<(), StructureError> {
        if self.open.is_empty() {
            return self.shape.items.push(self.opened_as.len() - self.shape.items.total());
        }
        self.pending.push(node);
        Ok(())
    }
}
