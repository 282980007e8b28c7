//! A parsed expression.

#[derive(Debug)]
pub struct Expr {
    /// The byte offset in the source that an error about this node points at.
    pub at: usize,
    pub node: Node,
    /// How many levels the tree has from here down.
    pub height: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    Text(String),
    Bytes(Vec<u8>),
    Type(&'static str),
}

#[derive(Debug)]
pub enum Node {
    Literal(Literal),
    /// A place among the variables in scope, which are the declared ones and then those of enclosing loops.
    Variable(usize),
    List(Vec<Expr>),
    /// Keys and values in turn.
    Map(Vec<Expr>),
    /// An optional that is left out of its list or map when it is empty.
    IfPresent(Box<Expr>),
    Select {
        of: Box<Expr>,
        field: String,
        mode: Access,
    },
    Index {
        of: Box<Expr>,
        key: Box<Expr>,
        mode: Access,
    },
    /// A method's receiver is its first argument. An operator is named by its sign.
    Call {
        function: String,
        arguments: Vec<Expr>,
    },
    /// `&&` or `||`: the first operand that has the `deciding` value decides, even beside errors.
    Logic {
        deciding: bool,
        operands: Vec<Expr>,
    },
    Choice(Box<[Expr; 3]>),
    Loop(Box<Loop>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    Plain,
    /// `.?` and `[?`.
    Optional,
    /// Inside `has`.
    Test,
}

/// A macro that binds variables over a list, a map or an optional.
#[derive(Debug)]
pub struct Loop {
    pub kind: LoopKind,
    pub over: Expr,
    /// Whether it binds an index or a key as well as a value.
    pub binds_pair: bool,
    pub filter: Option<Expr>,
    pub body: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LoopKind {
    All,
    Exists,
    ExistsOne,
    Filter,
    ToList,
    ToMap,
    ToEntries,
    SortBy,
    OptMap,
    OptFlatMap,
}

impl Expr {
    pub fn reads_variable(&self, place: usize) -> bool {
        matches!(self.node, Node::Variable(read) if read == place)
            || self.node.children().iter().any(|child| child.reads_variable(place))
    }

    /// The offset and name of the innermost call of a function whose name is `wanted`. Operators do not count.
    pub fn find_call(&self, wanted: &dyn Fn(&str) -> bool) -> Option<(usize, &str)> {
        if let Some(inner) = self.node.children().into_iter().find_map(|child| child.find_call(wanted)) {
            return Some(inner);
        }
        let Node::Call { function, .. } = &self.node else { return None };
        let is_operator = function == "in" || function.starts_with(|first: char| "=!<>+-*/%".contains(first));
        (!is_operator && wanted(function)).then_some((self.at, function.as_str()))
    }
}

impl Node {
    pub fn children(&self) -> Vec<&Expr> {
        match self {
            Self::Literal(_) | Self::Variable(_) => Vec::new(),
            Self::List(all)
            | Self::Map(all)
            | Self::Call { arguments: all, .. }
            | Self::Logic { operands: all, .. } => all.iter().collect(),
            Self::IfPresent(of) | Self::Select { of, .. } => vec![of],
            Self::Index { of, key, .. } => vec![of, key],
            Self::Choice(parts) => parts.iter().collect(),
            Self::Loop(each) => [&each.over, &each.body].into_iter().chain(&each.filter).collect(),
        }
    }
}

/// The name of the property that an identifier stands for.
pub fn unescape(field: &str) -> std::borrow::Cow<'_, str> {
    if !field.contains("__") {
        return field.into();
    }
    let escapes = [("__dot__", "."), ("__dash__", "-"), ("__slash__", "/"), ("__underscores__", "__")];
    match field.strip_prefix("__").and_then(|rest| rest.strip_suffix("__")) {
        Some(keyword) if !keyword.contains('_') && escapes.iter().all(|(escape, _)| *escape != field) => keyword.into(),
        _ => escapes.iter().fold(field.to_owned(), |name, (escape, plain)| name.replace(escape, plain)).into(),
    }
}
