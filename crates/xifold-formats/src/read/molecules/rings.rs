//! Aromaticity by ring system. It depends only on the system and the bonds that leave it, and a
//! collection has few distinct systems, so each is perceived once and then looked up.

use std::cell::RefCell;
use std::collections::VecDeque;

use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

use super::molecule::{Molecule, Order};

/// The most systems that a thread remembers.
const REMEMBERED: usize = 50_000;

/// Whether each of a system's atoms is aromatic, and the order of each of its bonds.
type Perceived = (Vec<bool>, Vec<Order>);

thread_local! {
    static KNOWN: RefCell<FxHashMap<Vec<u8>, Perceived>> = RefCell::default();
}

#[derive(Default)]
struct System {
    atoms: Vec<usize>,
    /// Those in its rings, and those that leave them.
    bonds: Vec<usize>,
    /// All of that, as it was written.
    key: Vec<u8>,
}

/// `written` with its aromaticity decided, as `perceive` would.
pub(super) fn perceived(
    mut written: Molecule,
    perceive: impl FnOnce() -> Result<Molecule, String>,
) -> Result<Molecule, String> {
    let in_ring = ring_bonds(&written);
    let Some(systems) = systems(&written, &in_ring) else { return perceive() };
    let is_known = KNOWN.with_borrow(|known| {
        let found: Vec<_> = systems.iter().map(|it| known.get(&it.key)).collect::<Option<_>>()?;
        for (system, (aromatic, orders)) in systems.iter().zip(found) {
            system
                .atoms
                .iter()
                .zip(aromatic)
                .for_each(|(&at, &it)| written.atoms[at].aromatic = it);
            system.bonds.iter().zip(orders).for_each(|(&at, &it)| written.bonds[at].2 = it);
        }
        Some(())
    });
    if is_known.is_some() {
        return Ok(written);
    }
    let found = perceive()?;
    // Where aromatic bonds become single and double ones, which is which depends on the whole molecule.
    let is_settled = |at: usize| {
        let (before, after, in_ring) = (written.bonds[at], found.bonds[at], in_ring[at]);
        let stays = if in_ring { Order::Aromatic } else { Order::Single };
        (before.0, before.1) == (after.0, after.1)
            && (before.2 != Order::Aromatic || after.2 == stays)
    };
    if written.bonds.len() == found.bonds.len()
        && (0..in_ring.len()).all(is_settled)
        && written.atoms.iter().zip(&found.atoms).all(|it| it.0.hydrogens == it.1.hydrogens)
    {
        KNOWN.with_borrow_mut(|known| {
            for System { atoms, bonds, key } in
                systems.into_iter().take(REMEMBERED.saturating_sub(known.len()))
            {
                let aromatic = atoms.iter().map(|&at| found.atoms[at].aromatic).collect();
                known.insert(key, (aromatic, bonds.iter().map(|&at| found.bonds[at].2).collect()));
            }
        });
    }
    Ok(found)
}

/// Whether each bond lies on a ring: on the way round that a bond outside a spanning forest closes.
fn ring_bonds(Molecule { atoms, bonds }: &Molecule) -> Vec<bool> {
    // The bonds at each atom, as linked lists of bond ends.
    let (mut first, mut next) = (vec![None; atoms.len()], Vec::with_capacity(2 * bonds.len()));
    for (end, atom) in bonds.iter().flat_map(|bond| [bond.0, bond.1]).enumerate() {
        next.push(first[atom].replace(end));
    }
    // Each atom's depth, and the bond to its parent.
    let (mut reached, mut queue) = (vec![None; atoms.len()], VecDeque::new());
    let across = |bond: usize, atom: usize| bonds[bond].0 + bonds[bond].1 - atom;
    for root in 0..atoms.len() {
        queue.extend(reached[root].is_none().then_some((root, 0, usize::MAX)));
        while let Some((atom, depth, by)) = queue.pop_front() {
            if reached[atom].is_none() {
                reached[atom] = Some((depth, by));
                let ends = std::iter::successors(first[atom], |&end| next[end]);
                queue.extend(
                    ends.map(|end| (across(end / 2, atom), depth + 1, end / 2))
                        .filter(|it| it.2 != by),
                );
            }
        }
    }
    let (reached, mut in_ring): (Vec<_>, _) =
        (reached.into_iter().flatten().collect(), vec![false; bonds.len()]);
    for (at, &(mut one, mut other, _)) in bonds.iter().enumerate() {
        if reached[one].1 != at && reached[other].1 != at {
            in_ring[at] = true;
            while one != other {
                let deeper = if reached[one].0 >= reached[other].0 { &mut one } else { &mut other };
                in_ring[reached[*deeper].1] = true;
                *deeper = across(reached[*deeper].1, *deeper);
            }
        }
    }
    in_ring
}

/// `None` if something outside the rings is written as aromatic.
fn systems(Molecule { atoms, bonds }: &Molecule, in_ring: &[bool]) -> Option<Vec<System>> {
    let (mut sets, mut is_member) =
        (UnionFind::<usize>::new(atoms.len()), vec![false; atoms.len()]);
    for (&(one, other, order), &in_ring) in bonds.iter().zip(in_ring) {
        if in_ring || order == Order::Aromatic {
            sets.union(one, other);
        }
        is_member[one] |= in_ring;
        is_member[other] |= in_ring;
    }
    let is_stray = |bond: &(usize, usize, Order)| {
        bond.2 == Order::Aromatic && !(is_member[bond.0] && is_member[bond.1])
    };
    if atoms.iter().zip(&is_member).any(|(atom, member)| atom.aromatic && !member)
        || bonds.iter().any(is_stray)
    {
        return None;
    }
    let (sets, mut systems) = (sets.into_labeling(), Vec::<System>::new());
    let (mut numbers, mut places) = (vec![None; atoms.len()], vec![0; atoms.len()]);
    for (at, atom) in atoms.iter().enumerate().filter(|it| is_member[it.0]) {
        let number = *numbers[sets[at]].get_or_insert_with(|| {
            systems.push(System::default());
            systems.len() - 1
        });
        let system = &mut systems[number];
        places[at] = system.atoms.len() as u16;
        system.atoms.push(at);
        system.key.extend([0, atom.aromatic.into(), atom.charge as u8, atom.hydrogens?]);
        system.key.extend(atom.element.bytes());
    }
    for (at, &(one, other, order)) in bonds.iter().enumerate() {
        let is_inside = sets[one] == sets[other];
        for (from, to) in
            [(one, other), (other, one)].into_iter().take(if is_inside { 1 } else { 2 })
        {
            let Some(number) = numbers[sets[from]] else { continue };
            let System { bonds, key, .. } = &mut systems[number];
            bonds.push(at);
            key.extend([1 + u8::from(is_inside), order as u8]);
            key.extend(places[from].to_le_bytes());
            if is_inside {
                key.extend(places[to].to_le_bytes());
            } else if order != Order::Single || atoms[to].element == "H" {
                key.extend([b'A' + u8::from(is_member[to]), atoms[to].charge as u8]);
                key.extend(atoms[to].element.bytes());
            }
        }
    }
    Some(systems)
}
