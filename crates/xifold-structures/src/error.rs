use crate::MAX_NODES;

/// Why parts do not make a valid collection. Positions count from 0.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StructureError {
    /// The collection outgrew its 32-bit indices.
    #[error("a collection holds at most {MAX_NODES} nodes")]
    TooLarge,
    /// A label holds NaN or an infinity.
    #[error("the label of node {node} holds a value that is not finite")]
    NotFinite {
        /// The node.
        node: usize,
    },
    /// Collections of different kinds cannot be joined.
    #[error("{found} cannot follow {expected}")]
    Unlike {
        /// What the first holds.
        expected: String,
        /// What the other holds.
        found: String,
    },
    /// Two parts disagree in size.
    #[error("expected {expected} {what}, found {found}")]
    Count {
        /// What was counted.
        what: &'static str,
        /// The number that the other parts call for.
        expected: usize,
        /// The number given.
        found: usize,
    },
    /// An index points past the end of its table.
    #[error("{what} {index} is out of range: there are {count}")]
    OutOfRange {
        /// What the index names.
        what: &'static str,
        /// The index.
        index: usize,
        /// The size of the table.
        count: usize,
    },
    /// A name that must be unique is not.
    #[error("the {what} {name:?} occurs twice")]
    Repeated {
        /// What is named.
        what: &'static str,
        /// The name.
        name: String,
    },
    /// The parts break a rule of the structure.
    #[error("{0}")]
    Malformed(&'static str),
}

pub(crate) fn expect_count(
    what: &'static str,
    expected: usize,
    found: usize,
) -> Result<(), StructureError> {
    if expected == found { Ok(()) } else { Err(StructureError::Count { what, expected, found }) }
}

pub(crate) fn expect_below(
    what: &'static str,
    indices: &[u32],
    count: usize,
) -> Result<(), StructureError> {
    // By value, which the compiler vectorises.
    match indices.iter().copied().reduce(u32::max) {
        Some(index) if index as usize >= count => {
            Err(StructureError::OutOfRange { what, index: index as usize, count })
        }
        _ => Ok(()),
    }
}
