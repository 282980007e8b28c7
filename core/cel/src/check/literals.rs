//! The faults that Kubernetes finds in literals once the types are known: a list or a map of mixed types, a duration,
//! time or pattern that does not parse, and a format string that does not fit its arguments.

use super::Substitutions;
use crate::{
    eval,
    library::formatting::{self, Piece},
    pattern::Regex,
    syntax::{Call, Element, Entry, Expr, Issues, Kind},
    types::Type,
    value::Val,
};

struct Literals<'c, 's> {
    types: &'c [Type<'s>],
    substitutions: &'c Substitutions<'s>,
    issues: Issues,
}

pub fn check<'s>(root: &Expr, types: &[Type<'s>], substitutions: &Substitutions<'s>) -> Issues {
    let mut literals = Literals { types, substitutions, issues: Issues::default() };
    literals.visit(root, false);
    literals.issues
}

impl<'c, 's> Literals<'c, 's> {
    /// Anywhere inside a call of `format`, a list may mix types.
    fn visit(&mut self, expr: &Expr, mut is_in_format: bool) {
        match &expr.kind {
            Kind::Call(call) if call.function == "format" => {
                is_in_format = true;
                self.check_format(expr.at, call);
            }
            Kind::Call(call) => self.check_argument(expr, call),
            Kind::List(elements) if !is_in_format => self.check_list(elements),
            Kind::Map(entries) if !is_in_format => self.check_map(entries),
            _ => {}
        }
        for child in expr.children() {
            self.visit(child, is_in_format);
        }
    }

    fn check_list(&mut self, elements: &[Element]) {
        let Some(first) = elements.first() else { return };
        for element in elements {
            if !self.check_element(first, element) {
                break;
            }
        }
    }

    fn check_map(&mut self, entries: &[Entry]) {
        let Some(first) = entries.first() else { return };
        for entry in entries {
            self.check_same(entry.key.at, &self.types[first.key.id], &self.types[entry.key.id]);
            self.check_element(&first.element, &entry.element);
        }
    }

    fn check_element(&mut self, first: &Element, element: &Element) -> bool {
        let at = element.value.at;
        let written = &self.types[element.value.id];
        // Kubernetes fails with an internal error on a `?` before a value of dynamic type.
        if element.is_optional && written.is_dyn() {
            return self.check_same(at, &Type::optional(Type::Dyn), written);
        }
        self.check_same(at, self.type_of(first), self.type_of(element))
    }

    fn type_of(&self, element: &Element) -> &'c Type<'s> {
        let written = &self.types[element.value.id];
        if element.is_optional { written.inside_optional().unwrap_or(written) } else { written }
    }

    fn check_same(&mut self, at: usize, expected: &Type<'s>, found: &Type<'s>) -> bool {
        let is_same = self.substitutions.is_same(expected, found);
        if !is_same {
            self.issues.report(at, format!("expected type '{expected}' but found '{found}'"));
        }
        is_same
    }

    /// Kubernetes looks at the first argument in the parentheses. In `matches(text, pattern)` that is the text.
    fn check_argument(&mut self, expr: &Expr, call: &Call) {
        let Some(argument) = call.arguments.get(usize::from(call.is_method)) else { return };
        let is_valid = match (call.function.as_str(), argument.as_constant()) {
            ("duration" | "timestamp", Some(_)) => eval::constant(expr).is_ok(),
            ("matches", Some(Val::Text(pattern))) => Regex::shared(pattern).is_ok(),
            _ => true,
        };
        if !is_valid {
            self.issues.report(argument.at, format!("invalid {} argument", call.function));
        }
    }

    fn check_format(&mut self, at: usize, call: &Call) {
        if let [format, Expr { kind: Kind::List(arguments), .. }] = call.arguments.as_slice()
            && let Some(Val::Text(format)) = format.as_constant()
            && let Err((at, why)) = self.match_clauses(at, format, arguments)
        {
            self.issues.report(at, why);
        }
    }

    fn match_clauses(&self, at: usize, format: &str, arguments: &[Element]) -> Result<(), (usize, String)> {
        let mut used = 0;
        for piece in formatting::pieces(format) {
            let Piece::Clause(clause) = piece else { continue };
            let argument = arguments.get(used).ok_or_else(|| (at, format!("index {used} out of range")))?;
            let clause = clause.map_err(|why| (at, why))?;
            let unfit = self.first_unfit(&argument.value, &|name| name == "dyn" || clause.takes(name));
            if let Some(unfit) = unfit {
                return Err((unfit.at, clause.refusal(self.types[unfit.id].name())));
            }
            used += 1;
        }
        if used < arguments.len() {
            let given = arguments.len();
            return Err((at, format!("too many arguments supplied to string.format (expected {used}, got {given})")));
        }
        Ok(())
    }

    /// The argument itself if a clause does not take its type, or else the first such part of a literal list or map.
    fn first_unfit<'e>(&self, argument: &'e Expr, takes: &dyn Fn(&str) -> bool) -> Option<&'e Expr> {
        if !takes(self.types[argument.id].name()) {
            return Some(argument);
        }
        if !matches!(argument.kind, Kind::List(_) | Kind::Map(_)) {
            return None;
        }
        argument.children().into_iter().find_map(|part| self.first_unfit(part, takes))
    }
}
