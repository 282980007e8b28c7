//! Whether one type fits where another is wanted, and what that says about types that are not settled yet.
//!
//! To check `[] + [1]`, the checker gives the empty list the type `list(_var0)` and tries the signature
//! `(list(_var1), list(_var1))`. That fits if both variables stand for `int`, and [`Substitutions`] remembers so.

use std::cell::Cell;

use crate::{
    syntax::MAX_HEIGHT,
    types::{Family, Type},
};

pub struct Substitutions<'s> {
    /// What each type variable stands for, if that is settled.
    bound: Vec<Option<Type<'s>>>,
    /// The earlier state of each variable that the attempt under way has changed.
    undo: Vec<(usize, Option<Type<'s>>)>,
    /// A short expression can have a type that doubles in size at each step, so the work on types is limited.
    steps_left: Cell<usize>,
    depth: Cell<usize>,
}

impl<'s> Substitutions<'s> {
    pub fn new(steps: usize) -> Self {
        Self { bound: Vec::new(), undo: Vec::new(), steps_left: Cell::new(steps), depth: Cell::new(0) }
    }

    /// Whether the limit on work was reached. Every answer since then is meaningless.
    pub fn is_exhausted(&self) -> bool {
        self.steps_left.get() == 0
    }

    pub fn new_variable(&mut self) -> Type<'s> {
        self.bound.push(None);
        Type::Parameter(self.bound.len() - 1)
    }

    /// Whether each type fits its counterpart. What that settles is kept only if all do.
    pub fn all_fit(&mut self, left: &[Type<'s>], right: &[Type<'s>]) -> bool {
        self.undo.clear();
        let fits = self.unify_all(left, right);
        if !fits {
            for (variable, earlier) in self.undo.drain(..).rev() {
                self.bound[variable] = earlier;
            }
        }
        fits
    }

    pub fn fits(&mut self, left: &Type<'s>, right: &Type<'s>) -> bool {
        self.all_fit(std::slice::from_ref(left), std::slice::from_ref(right))
    }

    /// The type with each settled variable replaced.
    pub fn resolve(&self, of: &Type<'s>) -> Type<'s> {
        self.substitute(of, false)
    }

    /// Like [`Self::resolve`], but the variables that are still open become `dyn`.
    pub fn finish(&self, of: &Type<'s>) -> Type<'s> {
        self.substitute(of, true)
    }

    /// Of two types that fit each other, the one that says less.
    pub fn most_general(&self, left: &Type<'s>, right: &Type<'s>) -> Type<'s> {
        if self.says_no_more(left, right) { left.clone() } else { right.clone() }
    }

    /// Whether two types are the same. A wrapper counts as its plain type.
    pub fn is_same(&self, left: &Type<'s>, right: &Type<'s>) -> bool {
        self.step(false, || match (left.unwrapped(), right.unwrapped()) {
            (Type::Generic(family, left), Type::Generic(other, right)) => {
                family == other && left.iter().zip(right.iter()).all(|(left, right)| self.is_same(left, right))
            }
            (left, right) => left == right,
        })
    }

    /// Takes one step deeper into a type, unless a limit is reached.
    fn enter(&self) -> bool {
        let left = if self.depth.get() > MAX_HEIGHT { 0 } else { self.steps_left.get().saturating_sub(1) };
        self.steps_left.set(left);
        self.depth.set(self.depth.get() + 1);
        left > 0
    }

    fn leave(&self) {
        self.depth.set(self.depth.get() - 1);
    }

    fn step<T>(&self, if_exhausted: T, work: impl FnOnce() -> T) -> T {
        let result = if self.enter() { work() } else { if_exhausted };
        self.leave();
        result
    }

    fn substitute(&self, of: &Type<'s>, closes: bool) -> Type<'s> {
        self.step(Type::Error, || match of {
            Type::Parameter(variable) => match &self.bound[*variable] {
                Some(bound) => self.substitute(bound, closes),
                None if closes => Type::Dyn,
                None => of.clone(),
            },
            Type::Generic(family, parameters) => {
                Type::Generic(*family, parameters.iter().map(|inner| self.substitute(inner, closes)).collect())
            }
            _ => of.clone(),
        })
    }

    fn says_no_more(&self, left: &Type<'s>, right: &Type<'s>) -> bool {
        let is_open = |of: &Type| of.is_dyn() || matches!(of, Type::Parameter(_));
        self.step(false, || match (left, right) {
            _ if is_open(left) || is_open(right) => is_open(left),
            (Type::Generic(Family::Type, _), Type::Generic(Family::Type, _)) => true,
            (Type::Generic(family, left), Type::Generic(other, right)) => {
                family == other && left.iter().zip(right.iter()).all(|(left, right)| self.says_no_more(left, right))
            }
            _ => self.is_same(left, right),
        })
    }

    fn unify_all(&mut self, left: &[Type<'s>], right: &[Type<'s>]) -> bool {
        left.len() == right.len()
            && left.iter().zip(right).all(|(left, right)| {
                let fits = self.enter() && self.unify(left, right);
                self.leave();
                fits
            })
    }

    fn unify(&mut self, left: &Type<'s>, right: &Type<'s>) -> bool {
        if let Type::Parameter(variable) = right {
            let was_settled = self.bound[*variable].is_some();
            let fits = self.settle(*variable, left);
            if fits || was_settled {
                return fits;
            }
        }
        match (left, right) {
            (Type::Parameter(variable), _) => self.settle(*variable, right),
            (Type::Dyn | Type::Any | Type::Error, _) | (_, Type::Dyn | Type::Any | Type::Error) => true,
            (Type::Null, other) | (other, Type::Null) => may_be_null(other),
            (Type::Generic(Family::Type, _), _) => right.is(Family::Type),
            (Type::Generic(family, left), Type::Generic(other, right)) => {
                family == other && self.unify_all(left, right)
            }
            _ => left.unwrapped() == right.unwrapped(),
        }
    }

    /// Lets a variable stand for a type. One that is settled already may only widen, as from `int` to `dyn`.
    fn settle(&mut self, variable: usize, to: &Type<'s>) -> bool {
        if *to == Type::Parameter(variable) {
            return true;
        }
        let Some(earlier) = self.bound[variable].clone() else { return self.bind(variable, to.clone()) };
        if self.is_same(to, &earlier) {
            return true;
        }
        let fits = self.unify_all(std::slice::from_ref(to), std::slice::from_ref(&earlier));
        if fits {
            self.bind(variable, self.most_general(to, &earlier));
        }
        fits
    }

    /// Fails if the type holds the variable itself, which would make it endless.
    fn bind(&mut self, variable: usize, to: Type<'s>) -> bool {
        if self.mentions(&to, variable) {
            return false;
        }
        let earlier = self.bound[variable].replace(to);
        self.undo.push((variable, earlier));
        true
    }

    fn mentions(&self, of: &Type<'s>, variable: usize) -> bool {
        self.step(true, || match of {
            Type::Parameter(other) if *other == variable => true,
            Type::Parameter(other) => self.bound[*other].as_ref().is_some_and(|bound| self.mentions(bound, variable)),
            _ => of.parameters().iter().any(|inner| self.mentions(inner, variable)),
        })
    }
}

/// Strings, numbers, lists and maps cannot be compared with `null`, whatever their schema says of it.
fn may_be_null(of: &Type) -> bool {
    of.is(Family::Optional)
        || matches!(
            of,
            Type::Null
                | Type::Wrapper(_)
                | Type::Duration
                | Type::Timestamp
                | Type::Opaque(_)
                | Type::Library(_)
                | Type::Object(_)
        )
}
