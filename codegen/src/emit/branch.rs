//! Jumps, arranged so that the next block takes none.

use windrow_ir::{Comparison, Sign};

use super::{Emit, Emitter, mark};
use crate::cfg::Label;
use crate::machine::Flexible;

impl<'a, F: Flexible> Emitter<'a, F>
where
    Self: Emit<'a, F>,
{
    pub(crate) fn jump(&mut self, to: Label) {
        self.falls_through = self.next == Some(to);
        if !self.falls_through {
            self.asm.jump(mark(to));
        }
    }

    pub(crate) fn two_ways(&mut self, condition: F::Condition, yes: Label, no: Label) {
        if yes == no {
            return self.jump(yes);
        }
        // With neither next, the likelier way should take one jump and not two.
        let is_rarer = |a: Label, b: Label| self.cfg[a].cold && !self.cfg[b].cold;
        let inverts = self.next == Some(yes) || self.next != Some(no) && is_rarer(yes, no);
        let (condition, yes, no) = if inverts {
            (!condition, no, yes)
        } else {
            (condition, yes, no)
        };
        self.asm.jump_if(condition, mark(yes));
        self.jump(no);
    }

    pub(crate) fn three_ways(&mut self, sign: Sign, [less, equal, greater]: [Label; 3]) {
        let [lt, eq, gt] =
            [Comparison::Lt, Comparison::Eq, Comparison::Gt].map(|it| Self::condition(it, sign));
        if equal == greater {
            self.two_ways(lt, less, equal);
        } else if less == equal {
            self.two_ways(gt, greater, equal);
        } else if less == greater {
            self.two_ways(eq, equal, less);
        } else if self.next == Some(less) {
            self.asm.jump_if(gt, mark(greater));
            self.two_ways(lt, less, equal);
        } else {
            self.asm.jump_if(lt, mark(less));
            self.two_ways(eq, equal, greater);
        }
    }
}
