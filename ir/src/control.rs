//! Control flow within a body.

use crate::graph::postorder;
use crate::{Body, Cont, Destination, EntitySet, SecondaryMap, Terminator, Trap};

impl Body {
    /// Where control can go from `cont`, with repeats. A handler follows the jump that pushes it.
    #[inline]
    pub fn successors(&self, cont: Cont) -> impl DoubleEndedIterator<Item = Cont> + '_ {
        let (cases, rest) = match self.conts[cont].terminator {
            Terminator::Jump(target, Some(Trap::Push(handler))) => {
                (&[][..], [Some(target), Some(handler)])
            }
            Terminator::Jump(target, _) | Terminator::Call(_, Destination::Cont(target)) => {
                (&[][..], [Some(target), None])
            }
            Terminator::Switch(cases, default) => (&self[cases], [default, None]),
            _ => (&[][..], [None, None]),
        };
        cases
            .iter()
            .map(|case| case.target)
            .chain(rest.into_iter().flatten())
    }

    /// The reachable continuations, each before its successors except along loops. Earlier
    /// successors come first, so the body of a `try` precedes its handler.
    pub fn reverse_postorder(&self) -> Vec<Cont> {
        let mut seen = EntitySet::with_capacity(self.conts.len());
        let mut order = postorder(
            [Self::ENTRY],
            |cont| seen.insert(cont),
            |cont| self.successors(cont).rev(),
        );
        order.reverse();
        order
    }

    /// The innermost handler pushed while each continuation runs, given the reverse postorder.
    /// A handler's own entry is the handler around it.
    pub fn handlers(&self, order: &[Cont]) -> SecondaryMap<Cont, Option<Cont>> {
        let mut handlers = SecondaryMap::<Cont, Option<Cont>>::new();
        for &cont in order {
            let current = handlers[cont];
            match self.conts[cont].terminator {
                Terminator::Jump(target, Some(Trap::Push(handler))) => {
                    handlers[handler] = current;
                    handlers[target] = Some(handler);
                }
                Terminator::Jump(target, Some(Trap::Pop)) => {
                    handlers[target] = current.and_then(|handler| handlers[handler]);
                }
                _ if current.is_none() => {}
                _ => self
                    .successors(cont)
                    .for_each(|next| handlers[next] = current),
            }
        }
        handlers
    }
}
