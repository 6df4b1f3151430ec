//! One molecule, brought to a form that does not depend on its spelling.

use std::fmt::Write;

use petgraph::unionfind::UnionFind;
use smiles_rs::bond::Bond;
use smiles_rs::{AromaticityStatus, WildcardSmiles};
use xifold_structures::{GraphsBuilder, StructureError, SymbolLabels};

use super::rings;
use crate::read::fault::quote;

#[derive(Debug, Clone)]
pub(super) struct Atom {
    /// The element's symbol, or `*`.
    pub(super) element: String,
    pub(super) charge: i8,
    /// Those that are not atoms of their own. Without a count, the usual valence decides.
    pub(super) hydrogens: Option<u8>,
    pub(super) aromatic: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Order {
    Aromatic,
    Single,
    Double,
    Triple,
    Quadruple,
}

impl Order {
    fn symbol(self) -> &'static str {
        [":", "-", "=", "#", "$"][self as usize]
    }
}

#[derive(Debug, Clone, Default)]
pub(in crate::read) struct Molecule {
    pub(super) atoms: Vec<Atom>,
    pub(super) bonds: Vec<(usize, usize, Order)>,
}

/// The parser recurses along chains, and perception can take quadratic memory.
const MOST_ATOMS: usize = 5000;

/// The elements that SMILES writes without brackets.
const ORGANIC: [&str; 11] = ["*", "B", "C", "N", "O", "P", "S", "F", "Cl", "Br", "I"];

impl Molecule {
    pub(in crate::read) fn from_smiles(text: &str) -> Result<Self, String> {
        // What follows white space is a name or an extension.
        let text = text.split_whitespace().next().ok_or("the SMILES is empty")?;
        if text.bytes().filter(|&it| it.is_ascii_alphabetic() || it == b'*').count() > MOST_ATOMS {
            return Err(format!("the SMILES has over {MOST_ATOMS} letters"));
        }
        let smiles = WildcardSmiles::from_str(text).map_err(|error| {
            let (cause, at) = (error.smiles_error(), error.start() + 1);
            format!("{} is not SMILES at character {at} ({cause})", quote(text))
        })?;
        let mut written = Self::copy_of(&smiles);
        let outcome = if written.separate_charges() | written.settle_full_rings() {
            written.perceived()
        } else {
            rings::perceived(written, || Self::perceive(&smiles))
        };
        outcome.map_err(|cause| format!("in {}, {cause}", quote(text)))
    }

    /// The same molecule with aromaticity decided by RDKit's default model.
    pub(super) fn perceived(mut self) -> Result<Self, String> {
        if self.atoms.is_empty() {
            return Ok(self);
        }
        if self.atoms.len() > MOST_ATOMS {
            return Err(format!("the molecule has over {MOST_ATOMS} atoms"));
        }
        self.separate_charges();
        self.settle_full_rings();
        let smiles = WildcardSmiles::from_str(&self.spelling());
        let smiles = smiles.map_err(|error| error.smiles_error().to_string())?;
        rings::perceived(Self::copy_of(&smiles), || Self::perceive(&smiles))
    }

    fn perceive(smiles: &WildcardSmiles) -> Result<Self, String> {
        let kekule = smiles.kekulize().map_err(|_| {
            "the aromatic atoms cannot take alternating bonds (does a ring nitrogen lack its hydrogen?)"
        })?;
        let (aromatic, mut molecule) = (kekule.aromaticity_assignment(), Self::copy_of(&kekule));
        if aromatic.status() == AromaticityStatus::Unsupported {
            return Err("the rings are too entangled to decide their aromaticity".into());
        }
        aromatic.atom_ids().iter().for_each(|&atom| molecule.atoms[atom].aromatic = true);
        for bond in molecule.bonds.iter_mut().filter(|it| aromatic.contains_edge(it.0, it.1)) {
            bond.2 = Order::Aromatic;
        }
        Ok(molecule)
    }

    fn copy_of(smiles: &WildcardSmiles) -> Self {
        let mut molecule = Self::default();
        for (at, atom) in smiles.nodes().iter().enumerate() {
            molecule.atoms.push(Atom {
                element: atom.symbol().to_string(),
                charge: atom.charge_value(),
                hydrogens: Some(atom.hydrogen_count() + smiles.implicit_hydrogen_count(at)),
                aromatic: atom.aromatic(),
            });
            for edge in smiles.edges_for_node(at) {
                let order = match edge.bond() {
                    Bond::Double => Order::Double,
                    Bond::Triple => Order::Triple,
                    Bond::Quadruple => Order::Quadruple,
                    _ if edge.is_aromatic() => Order::Aromatic,
                    _ => Order::Single,
                };
                molecule
                    .bonds
                    .extend(edge.other(at).filter(|&it| it > at).map(|it| (at, it, order)));
            }
        }
        molecule
    }

    /// The sum of each atom's bond orders, an aromatic atom having one double bond.
    fn valences(&self) -> Vec<usize> {
        let mut sums: Vec<_> = self.atoms.iter().map(|atom| usize::from(atom.aromatic)).collect();
        for &(one, other, order) in &self.bonds {
            [one, other].into_iter().for_each(|atom| sums[atom] += (order as usize).max(1));
        }
        sums
    }

    /// Rewrites nitrogen of valence 5 with charges, as in nitro groups, N-oxides and azides.
    /// Returns whether there was any.
    fn separate_charges(&mut self) -> bool {
        let (valences, mut changed) = (self.valences(), false);
        for bond in &mut self.bonds {
            let (end, lower) = match bond.2 {
                Order::Double => ("O", Order::Single),
                Order::Triple => ("N", Order::Double),
                _ => continue,
            };
            let is = |at: usize, element: &str, valence: usize| {
                let atom: &Atom = &self.atoms[at];
                atom.element == element && atom.charge == 0 && valences[at] == valence
            };
            let fits = |&(one, other): &_| is(one, "N", 5) && is(other, end, bond.2 as usize);
            if let Some((one, other)) = [(bond.0, bond.1), (bond.1, bond.0)].into_iter().find(fits)
            {
                (self.atoms[one].charge, self.atoms[other].charge) = (1, -1);
                (bond.2, changed) = (lower, true);
            }
        }
        changed
    }

    /// Gives single bonds to the aromatic systems in which no atom has room for a double bond, as in
    /// cyanuric acid, which `kekulize` would refuse. Returns whether there were any.
    fn settle_full_rings(&mut self) -> bool {
        let aromatic = || self.bonds.iter().filter(|bond| bond.2 == Order::Aromatic);
        let mut systems = UnionFind::new(self.atoms.len());
        aromatic().for_each(|bond| _ = systems.union(bond.0, bond.1));
        let (systems, mut has_room) = (systems.into_labeling(), vec![false; self.atoms.len()]);
        for ((atom, valence), &system) in self.atoms.iter().zip(self.valences()).zip(&systems) {
            let used = valence + usize::from(atom.hydrogens.unwrap_or(0));
            has_room[system] |= !atom.aromatic || atom.element == "*" || atom.lacking(used - 1) > 0;
        }
        let mut changed = false;
        for bond in &mut self.bonds {
            if bond.2 == Order::Aromatic && !has_room[systems[bond.0]] {
                (bond.2, changed) = (Order::Single, true);
                [bond.0, bond.1].into_iter().for_each(|at| self.atoms[at].aromatic = false);
            }
        }
        changed
    }

    /// SMILES in which every bond closes a ring, which keeps the order of the atoms.
    fn spelling(&self) -> String {
        let mut bonds_at = vec![Vec::new(); self.atoms.len()];
        for (at, bond) in self.bonds.iter().enumerate() {
            [bond.0, bond.1].into_iter().for_each(|atom| bonds_at[atom].push(at));
        }
        let mut text = String::new();
        for ((atom, bonds), valence) in self.atoms.iter().zip(bonds_at).zip(self.valences()) {
            text.push_str(if text.is_empty() { "" } else { "." });
            if atom.hydrogens.is_none() && atom.charge == 0 && ORGANIC.contains(&&*atom.element) {
                text.push_str(&atom.label(0));
            } else {
                let hydrogens = atom.hydrogens.map_or_else(|| atom.lacking(valence), usize::from);
                _ = write!(text, "[{}]", atom.label(hydrogens));
            }
            for at in bonds {
                _ = write!(text, "{}%({})", self.bonds[at].2.symbol(), at % 100_000);
            }
        }
        text
    }

    /// Adds the heavy atoms and the bonds between them as a graph.
    pub(super) fn add_to(
        &self,
        builder: &mut GraphsBuilder,
        labels: &mut SymbolLabels,
    ) -> Result<(), StructureError> {
        let is_heavy = |atom: usize| self.atoms[atom].element != "H";
        let mut hydrogens: Vec<_> =
            self.atoms.iter().map(|atom| usize::from(atom.hydrogens.unwrap_or(0))).collect();
        for &(one, other, _) in &self.bonds {
            hydrogens[one] += usize::from(!is_heavy(other));
            hydrogens[other] += usize::from(!is_heavy(one));
        }
        let (mut nodes, first) = (vec![None; self.atoms.len()], labels.symbols().len());
        for (at, atom) in self.atoms.iter().enumerate().filter(|it| is_heavy(it.0)) {
            nodes[at] = Some(labels.symbols().len());
            // Elsewhere the bonds tell how many hydrogens there are.
            let shown = atom.aromatic && atom.element != "C";
            labels.push(&atom.label(if shown { hydrogens[at] } else { 0 }));
        }
        builder.graph(labels.symbols().len() - first)?;
        for &(one, other, order) in &self.bonds {
            if let (Some(one), Some(other)) = (nodes[one], nodes[other]) {
                builder.edge(one, other, order.symbol())?;
            }
        }
        Ok(())
    }
}

impl Atom {
    /// As SMILES writes it between brackets.
    fn label(&self, hydrogens: usize) -> String {
        let mut text =
            if self.aromatic { self.element.to_lowercase() } else { self.element.clone() };
        let sign = if self.charge < 0 { '-' } else { '+' };
        for (mark, count) in [('H', hydrogens), (sign, self.charge.unsigned_abs().into())] {
            text.extend((count > 0).then_some(mark));
            text.extend((count > 1).then(|| count.to_string()));
        }
        text
    }

    /// The hydrogens that complete an octet, or a sextet for boron and carbocations.
    fn lacking(&self, valence: usize) -> usize {
        let electrons = match &*self.element {
            "B" => 3,
            "C" | "Si" => 4,
            "N" | "P" | "As" => 5,
            "O" | "S" | "Se" | "Te" => 6,
            _ => return 0,
        } - i32::from(self.charge);
        (electrons.min(8 - electrons).max(0) as usize).saturating_sub(valence)
    }
}
