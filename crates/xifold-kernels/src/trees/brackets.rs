//! Fragments of trees as people write them: `(NP (DT the) (NN))`.

use xifold_structures::{EMPTY, SubtreeDag, SymbolLabels};

use crate::features::LONGEST_NAME;

/// The fragment at the top of the subtree `root`. `below` takes the place of a node in the fragment and
/// a child's slot, and gives the child's place if the fragment holds its children too.
pub(super) fn spell<P: Copy>(
    (dag, labels): (&SubtreeDag, &SymbolLabels),
    (root, place): (u32, P),
    below: impl Fn(P, usize) -> Option<P>,
) -> String {
    let (mut text, mut pending) = (String::new(), vec![Some((root, Some(place)))]);
    while let Some(next) = pending.pop() {
        // Spelling out every subtree of a deep tree would take quadratic time.
        if text.len() > 4 * LONGEST_NAME {
            return text + "…";
        }
        let Some((subtree, place)) = next else {
            text.push(')');
            continue;
        };
        let is_root = text.is_empty();
        text.push_str(if is_root { "" } else { " " });
        if subtree == EMPTY {
            text.push_str("()");
            continue;
        }
        let (label, children) =
            (labels.text(dag.example(subtree as usize)), dag.children(subtree as usize));
        if is_root || !children.is_empty() {
            text.push('(');
            pending.push(None);
        }
        let is_odd = |it: char| it.is_whitespace() || "()\"".contains(it);
        if label.contains(is_odd) || label.is_empty() && children.is_empty() {
            text.push_str(&format!("{label:?}"));
        } else {
            text.push_str(label);
        }
        if let Some(place) = place {
            let slots = children.iter().enumerate().rev();
            pending.extend(slots.map(|(slot, &child)| Some((child, below(place, slot)))));
        }
    }
    text
}
