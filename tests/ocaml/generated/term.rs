//! Typed OCaml terms, as text with holes, so that any part can be swapped for a constant.

use std::fmt::{self, Display};
use std::rc::Rc;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Type {
    Unit,
    Bool,
    Int,
    Float,
    Int32,
    Int64,
    String,
    Vector,
    List(Rc<Type>),
    Option(Rc<Type>),
    Array(Rc<Type>),
    Ref(Rc<Type>),
    Lazy(Rc<Type>),
    Table(Rc<Type>),
    Pair(Rc<Type>, Rc<Type>),
    Record(Rc<Type>, Rc<Type>),
    Choice(Rc<Type>, Rc<Type>),
    Function(Rc<Type>, Rc<Type>),
}

impl Type {
    pub(super) fn to(&self, result: &Self) -> Self {
        Self::Function(self.clone().into(), result.clone().into())
    }

    /// Whether it holds code, which cannot be compared and could be made to loop.
    pub(super) fn has_code(&self) -> bool {
        match self {
            Self::Lazy(_) | Self::Function(..) => true,
            Self::List(a) | Self::Option(a) | Self::Array(a) | Self::Ref(a) | Self::Table(a) => {
                a.has_code()
            }
            Self::Pair(a, b) | Self::Record(a, b) | Self::Choice(a, b) => {
                a.has_code() || b.has_code()
            }
            _ => false,
        }
    }

    /// A simple value, with no effects and no free variables.
    pub(super) fn constant(&self) -> String {
        match self {
            Self::Unit => "()".into(),
            Self::Bool => "false".into(),
            Self::Int => "1".into(),
            Self::Float => "1.5".into(),
            Self::Int32 => "1l".into(),
            Self::Int64 => "1L".into(),
            Self::String => "\"s\"".into(),
            Self::Vector => "{ x = 1.; y = 2. }".into(),
            Self::List(_) => "[]".into(),
            Self::Option(_) => "None".into(),
            Self::Table(_) => "Table.empty".into(),
            Self::Choice(..) => "Neither".into(),
            Self::Array(a) => format!("[| {} |]", a.constant()),
            Self::Ref(a) => format!("(ref {})", a.constant()),
            Self::Lazy(a) => format!("(lazy {})", a.constant()),
            Self::Pair(a, b) => format!("({}, {})", a.constant(), b.constant()),
            Self::Record(a, b) => format!(
                "{{ fixed = {}; varying = {}; count = 0 }}",
                a.constant(),
                b.constant()
            ),
            Self::Function(_, b) => format!("(fun _ -> {})", b.constant()),
        }
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::List(a) => write!(f, "{a} list"),
            Self::Option(a) => write!(f, "{a} option"),
            Self::Array(a) => write!(f, "{a} array"),
            Self::Ref(a) => write!(f, "{a} ref"),
            Self::Lazy(a) => write!(f, "{a} Lazy.t"),
            Self::Table(a) => write!(f, "{a} Table.t"),
            Self::Pair(a, b) => write!(f, "({a} * {b})"),
            Self::Record(a, b) => write!(f, "({a}, {b}) record"),
            Self::Choice(a, b) => write!(f, "({a}, {b}) choice"),
            Self::Function(a, b) => write!(f, "({a} -> {b})"),
            simple => f.write_str(&format!("{simple:?}").to_lowercase()),
        }
    }
}

/// Text in which each `$` stands for the next part.
#[derive(Clone)]
pub(super) struct Term {
    pub(super) of: Type,
    pub(super) text: String,
    pub(super) parts: Vec<Term>,
}

impl Term {
    pub(super) fn constant(of: &Type) -> Self {
        Self {
            of: of.clone(),
            text: format!("({} : {of})", of.constant()),
            parts: Vec::new(),
        }
    }

    /// Swaps for constants all the parts that `still_fails` can do without, largest first.
    pub(super) fn shrink(&mut self, mut still_fails: impl FnMut(&Self) -> bool) {
        let mut paths = std::collections::VecDeque::from([Vec::new()]);
        while let Some(path) = paths.pop_front() {
            let part = self.at(&path);
            let count = part.parts.len();
            let original = std::mem::replace(part, Self::constant(&part.of));
            if path.is_empty() || count == 0 || !still_fails(self) {
                *self.at(&path) = original;
                paths.extend((0..count).map(|index| [&path[..], &[index]].concat()));
            }
        }
    }

    fn at(&mut self, path: &[usize]) -> &mut Self {
        path.iter()
            .fold(self, |term, &index| &mut term.parts[index])
    }
}

impl Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut parts = self.parts.iter();
        for text in self.text.split('$') {
            f.write_str(text)?;
            parts.next().map_or(Ok(()), |part| part.fmt(f))?;
        }
        Ok(())
    }
}
