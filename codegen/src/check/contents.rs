//! Which values each register and slot surely holds.

use smallvec::SmallVec;

use crate::cfg::{Operand, VReg};
use crate::machine::RegSet;

/// Pairs of a place and a name of the value in it, which is a variable or a constant.
///
/// A constant is also a place, which holds itself and the variables that were just set to it.
#[derive(Clone, Default)]
pub(super) struct Contents(Vec<(Operand, Operand)>);

type Pairs = SmallVec<[(Operand, Operand); 8]>;

fn is_constant(operand: Operand) -> bool {
    !matches!(
        operand,
        Operand::Var(_) | Operand::Reg(_) | Operand::Slot(_)
    )
}

impl Contents {
    pub(super) fn holds(&self, place: Operand, name: Operand) -> bool {
        place == name && is_constant(name) || self.0.contains(&(place, name))
    }

    pub(super) fn variables(&self) -> impl Iterator<Item = (Operand, VReg)> {
        (self.0.iter()).filter_map(|&(place, name)| Some((place, name.var()?)))
    }

    pub(super) fn retain(&mut self, keep: impl Fn(Operand, Operand) -> bool) {
        self.0.retain(|&(place, name)| keep(place, name));
    }

    /// A variable gets a new value, which is in one place.
    pub(super) fn define(&mut self, place: Operand, var: VReg) {
        self.retain(|other, name| other != place && name != Operand::Var(var));
        self.0.push((place, Operand::Var(var)));
    }

    /// The variables take these values, all at once.
    pub(super) fn rename(&mut self, names: impl Iterator<Item = (VReg, Operand)>) {
        let (mut added, mut renamed) = (Pairs::new(), SmallVec::<[Operand; 8]>::new());
        for (var, value) in names {
            let places = self.0.iter().filter(|it| it.1 == value).map(|it| it.0);
            let places = places.chain(is_constant(value).then_some(value));
            added.extend(places.map(|place| (place, Operand::Var(var))));
            renamed.push(Operand::Var(var));
        }
        renamed.sort_unstable();
        self.retain(|_, name| renamed.binary_search(&name).is_err());
        self.0.extend(added);
    }

    pub(super) fn copy(&mut self, to: Operand, from: Operand) {
        let names = self.0.iter().filter(|it| it.0 == from).map(|it| it.1);
        let names = names.chain(is_constant(from).then_some(from));
        let added: Pairs = names.map(|name| (to, name)).collect();
        self.retain(|place, _| place != to);
        self.0.extend(added);
    }

    /// Overwrites a set of registers.
    pub(super) fn destroy(&mut self, registers: RegSet) {
        self.retain(|place, _| !matches!(place, Operand::Reg(reg) if registers & reg.bit() != 0));
    }

    /// A root is constant only until the next store or collection.
    pub(super) fn forget_constants(&mut self) {
        self.retain(|place, name| !is_constant(place) && !is_constant(name));
    }

    /// Keeps what also holds in `other`, and says whether anything was lost.
    pub(super) fn meet(&mut self, other: &Self) -> bool {
        let before = self.0.len();
        self.retain(|place, name| other.holds(place, name));
        self.0.len() < before
    }
}
