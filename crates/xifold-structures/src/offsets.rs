use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::StructureError;

/// The most nodes, child slots or sparse entries that one collection holds.
pub const MAX_NODES: usize = u32::MAX as usize - 1;

/// Consecutive ranges of an arena, the first starting at 0.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Vec<u32>")]
pub(crate) struct Offsets(Vec<u32>);

impl Default for Offsets {
    fn default() -> Self {
        Self(vec![0])
    }
}

impl TryFrom<Vec<u32>> for Offsets {
    type Error = StructureError;

    fn try_from(bounds: Vec<u32>) -> Result<Self, StructureError> {
        if bounds.first() != Some(&0) || !bounds.is_sorted() {
            return Err(StructureError::Malformed("offsets must start at 0 and never fall"));
        }
        Ok(Self(bounds))
    }
}

impl Offsets {
    pub(crate) fn from_lengths(
        lengths: impl IntoIterator<Item = usize>,
    ) -> Result<Self, StructureError> {
        let mut offsets = Self::default();
        lengths.into_iter().try_for_each(|length| offsets.push(length))?;
        Ok(offsets)
    }

    pub(crate) fn push(&mut self, length: usize) -> Result<(), StructureError> {
        let end = self.total().saturating_add(length);
        if end > MAX_NODES {
            return Err(StructureError::TooLarge);
        }
        self.0.push(end as u32);
        Ok(())
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.0.len() - 1
    }

    #[inline]
    pub(crate) fn total(&self) -> usize {
        self.0[self.len()] as usize
    }

    #[inline]
    pub(crate) fn range(&self, index: usize) -> Range<usize> {
        self.0[index] as usize..self.0[index + 1] as usize
    }
}
