//! Builds an expression's tree by recursive descent. It resolves variables and expands macros as it goes.

use super::{
    Rejection,
    lexer::{Token, tokens},
    syntax::{Access, Expr, Literal, Loop, LoopKind, Node},
};

/// Bounds the recursion of parsing, checking and evaluation.
const MAX_HEIGHT: usize = 100;
const MAX_SOURCE_BYTES: usize = 100_000;
/// The binary operators by precedence, those that bind most loosely first.
const BINARY: [&[&str]; 3] = [&["==", "!=", "<", "<=", ">", ">=", "in"], &["+", "-"], &["*", "/", "%"]];
const TYPES: [&str; 10] = ["bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint"];
/// Prefixes of functions' names, as in `sets.contains`.
const NAMESPACES: [&str; 8] = ["sets", "optional", "strings", "lists", "ip", "format", "math", "base64"];

type Parsed = Result<Expr, Rejection>;

/// `variables` are the names that the expression may use.
pub fn parse<'a>(source: &'a str, variables: &[&'a str]) -> Parsed {
    if source.len() > MAX_SOURCE_BYTES {
        return Err(Rejection::whole(format!("an expression may have at most {MAX_SOURCE_BYTES} bytes")));
    }
    let mut tokens = tokens(source)?;
    tokens.reverse();
    let mut parser = Parser { tokens, scope: variables.to_vec(), depth: 0 };
    let root = parser.expression()?;
    match parser.peek(0) {
        Token::End => Ok(root),
        _ => Err(parser.unexpected("the end")),
    }
}

struct Parser<'a> {
    /// The tokens that are left, with their byte offsets. They are reversed, so that the next one can be popped.
    tokens: Vec<(usize, Token<'a>)>,
    /// The names of the variables in scope, the innermost last.
    scope: Vec<&'a str>,
    depth: usize,
}

fn too_deep(at: usize) -> Rejection {
    Rejection::at(at, format!("expression recursion limit exceeded: {MAX_HEIGHT}"))
}

fn build(at: usize, node: Node) -> Parsed {
    let height = 1 + node.children().iter().map(|child| child.height).max().unwrap_or(0);
    if height > MAX_HEIGHT { Err(too_deep(at)) } else { Ok(Expr { at, node, height }) }
}

impl<'a> Parser<'a> {
    fn peek(&self, ahead: usize) -> &Token<'a> {
        self.tokens.iter().rev().nth(ahead).map_or(&Token::End, |(_, token)| token)
    }

    fn at(&self) -> usize {
        self.tokens.last().map_or(0, |(at, _)| *at)
    }

    fn unexpected(&self, wanted: &str) -> Rejection {
        Rejection::at(self.at(), format!("Syntax error: expecting {wanted}"))
    }

    fn eat(&mut self, sign: &'static str) -> bool {
        self.tokens.pop_if(|(_, token)| *token == Token::Sign(sign)).is_some()
    }

    fn expect(&mut self, sign: &'static str) -> Result<(), Rejection> {
        if self.eat(sign) { Ok(()) } else { Err(self.unexpected(&format!("'{sign}'"))) }
    }

    fn name(&mut self) -> Result<&'a str, Rejection> {
        let Token::Name(name) = *self.peek(0) else { return Err(self.unexpected("a name")) };
        self.tokens.pop();
        Ok(name)
    }

    fn nested(&mut self, parse: fn(&mut Self) -> Parsed) -> Parsed {
        if self.depth == MAX_HEIGHT {
            return Err(too_deep(self.at()));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    fn expression(&mut self) -> Parsed {
        self.nested(|parser| {
            let condition = parser.logic(true)?;
            let at = parser.at();
            if !parser.eat("?") {
                return Ok(condition);
            }
            let then = parser.logic(true)?;
            parser.expect(":")?;
            build(at, Node::Choice(Box::new([condition, then, parser.expression()?])))
        })
    }

    /// A run of `||` if `deciding` is true, and of `&&` if it is false.
    fn logic(&mut self, deciding: bool) -> Parsed {
        let operand = |parser: &mut Self| if deciding { parser.logic(false) } else { parser.binary(0) };
        let mut operands = vec![operand(self)?];
        let at = self.at();
        while self.eat(if deciding { "||" } else { "&&" }) {
            operands.push(operand(self)?);
        }
        if operands.len() == 1 { Ok(operands.remove(0)) } else { build(at, Node::Logic { deciding, operands }) }
    }

    fn binary(&mut self, level: usize) -> Parsed {
        let Some(signs) = BINARY.get(level) else { return self.unary() };
        let mut left = self.binary(level + 1)?;
        loop {
            let at = self.at();
            let Some(sign) = signs.iter().find(|sign| self.eat(sign)) else { return Ok(left) };
            left = build(at, Node::Call { function: (*sign).into(), arguments: vec![left, self.binary(level + 1)?] })?;
        }
    }

    fn unary(&mut self) -> Parsed {
        let at = self.at();
        match ["!", "-"].into_iter().find(|sign| self.eat(sign)) {
            Some(sign) => build(at, Node::Call { function: sign.into(), arguments: vec![self.nested(Self::unary)?] }),
            None => self.member(),
        }
    }

    fn member(&mut self) -> Parsed {
        let mut of = self.primary()?;
        loop {
            let at = self.at();
            let Some(sign) = [".", "["].into_iter().find(|sign| self.eat(sign)) else { return Ok(of) };
            let mode = if self.eat("?") { Access::Optional } else { Access::Plain };
            of = if sign == "[" {
                let key = Box::new(self.expression()?);
                self.expect("]")?;
                build(at, Node::Index { of: Box::new(of), key, mode })?
            } else {
                let name = self.name()?;
                let parenthesis = self.at();
                if mode == Access::Plain && self.eat("(") {
                    self.method(parenthesis, name, of)?
                } else {
                    build(at, Node::Select { of: Box::new(of), field: name.into(), mode })?
                }
            };
        }
    }

    fn primary(&mut self) -> Parsed {
        let at = self.at();
        let node = match self.peek(0).clone() {
            Token::Name(_) => return self.named(at),
            Token::Literal(literal) => {
                self.tokens.pop();
                Node::Literal(literal)
            }
            _ if self.eat("(") => return self.expression().and_then(|inner| self.expect(")").map(|()| inner)),
            _ if self.eat("[") => Node::List(self.sequence("]", |parser| Ok(vec![parser.element(None)?]))?),
            _ if self.eat("{") => Node::Map(self.sequence("}", |parser| {
                let is_optional = parser.eat("?");
                let key = parser.expression()?;
                parser.expect(":")?;
                Ok(vec![key, parser.element(Some(is_optional))?])
            })?),
            _ => return Err(self.unexpected("a value")),
        };
        build(at, node)
    }

    fn element(&mut self, is_optional: Option<bool>) -> Parsed {
        let at = self.at();
        let is_optional = is_optional.unwrap_or_else(|| self.eat("?"));
        let element = self.expression()?;
        if is_optional { build(at, Node::IfPresent(Box::new(element))) } else { Ok(element) }
    }

    fn sequence(
        &mut self,
        end: &'static str,
        part: fn(&mut Self) -> Result<Vec<Expr>, Rejection>,
    ) -> Result<Vec<Expr>, Rejection> {
        let mut parts = Vec::new();
        while !self.eat(end) {
            parts.extend(part(self)?);
            if !self.eat(",") {
                return self.expect(end).map(|()| parts);
            }
        }
        Ok(parts)
    }

    fn arguments(&mut self) -> Result<Vec<Expr>, Rejection> {
        self.sequence(")", |parser| Ok(vec![parser.expression()?]))
    }

    fn named(&mut self, at: usize) -> Parsed {
        let name = self.name()?;
        let parenthesis = self.at();
        if self.eat("(") {
            return if name == "has" { self.presence(at) } else { self.call(parenthesis, name.into(), None) };
        }
        if let Some(place) = self.scope.iter().rposition(|variable| *variable == name) {
            return build(at, Node::Variable(place));
        }
        if NAMESPACES.contains(&name) && self.eat(".") {
            let function = format!("{name}.{}", self.name()?);
            return self.expect("(").and_then(|()| self.call(at, function, None));
        }
        match TYPES.into_iter().find(|known| *known == name) {
            Some(kind) => build(at, Node::Literal(Literal::Type(kind))),
            None => Err(Rejection::undeclared(at, name)),
        }
    }

    fn presence(&mut self, at: usize) -> Parsed {
        match <[Expr; 1]>::try_from(self.arguments()?).map(|[only]| only.node) {
            Ok(Node::Select { of, field, .. }) => build(at, Node::Select { of, field, mode: Access::Test }),
            _ => Err(Rejection::at(at, "invalid argument to has() macro")),
        }
    }

    fn call(&mut self, at: usize, function: String, receiver: Option<Expr>) -> Parsed {
        build(at, Node::Call { function, arguments: receiver.into_iter().chain(self.arguments()?).collect() })
    }

    fn method(&mut self, at: usize, method: &str, over: Expr) -> Parsed {
        let kind = match method {
            "all" => LoopKind::All,
            "exists" => LoopKind::Exists,
            "exists_one" | "existsOne" => LoopKind::ExistsOne,
            "filter" => LoopKind::Filter,
            "map" | "transformList" => LoopKind::ToList,
            "transformMap" => LoopKind::ToMap,
            "transformMapEntry" => LoopKind::ToEntries,
            "sortBy" => LoopKind::SortBy,
            "optMap" => LoopKind::OptMap,
            "optFlatMap" => LoopKind::OptFlatMap,
            _ => return self.call(at, method.into(), Some(over)),
        };
        let may_bind_pair =
            method.starts_with("transform") || matches!(kind, LoopKind::All | LoopKind::Exists | LoopKind::ExistsOne);
        let outer = self.scope.len();
        while self.scope.len() == outer
            || (may_bind_pair && self.scope.len() == outer + 1 && *self.peek(1) == Token::Sign(","))
        {
            let variable = self.name()?;
            self.scope.push(variable);
            self.expect(",")?;
        }
        let mut arguments = self.arguments()?;
        let binds_pair = self.scope.drain(outer..).count() == 2;
        match (arguments.pop(), arguments.pop(), arguments.is_empty()) {
            (Some(body), filter, true) => {
                build(at, Node::Loop(Box::new(Loop { kind, over, binds_pair, filter, body })))
            }
            _ => Err(Rejection::at(at, format!("the arguments do not suit the {method}() macro"))),
        }
    }
}
