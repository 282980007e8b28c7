//! The functions and operators of Kubernetes 1.34's environment.
//!
//! Each module declares its overloads in one place: the signature for the checker, the [`Price`] for both counts of
//! cost, and the code that runs. To add a function, add one such declaration.

mod any;
mod authorizer;
mod conversions;
mod formats;
pub mod formatting;
mod lists;
pub mod messages;
mod network;
mod operators;
mod optionals;
mod quantities;
mod semver;
mod strings;
mod time;
mod urls;

use std::{collections::BTreeMap, sync::LazyLock};

pub use authorizer::{AccessCheck, Authorization};
pub use conversions::double_text;
pub use formats::NamedFormat;
pub use network::Cidr;
pub use quantities::Amount;
pub use semver::Version;
pub use time::{duration_text, timestamp_text};
pub use urls::Url;

pub use crate::cost::Price;
use crate::{
    Fault, Mode,
    cost::Budget,
    eval::Variables,
    syntax::{Call, Prepared},
    types::{Family, Type},
    value::{List, Outcome, Val},
};

/// The names of the libraries' own types.
pub mod names {
    pub const AUTHORIZER: &str = "kubernetes.authorization.Authorizer";
    pub const CIDR: &str = "net.CIDR";
    pub const EMPTY: &str = "google.protobuf.Empty";
    pub const FORMAT: &str = "kubernetes.NamedFormat";
    pub const IP: &str = "net.IP";
    pub const QUANTITY: &str = "kubernetes.Quantity";
    pub const RESOURCE_CHECK: &str = "kubernetes.authorization.ResourceCheck";
    pub const SEMVER: &str = "kubernetes.Semver";
    pub const URL: &str = "kubernetes.URL";
    pub const VARIABLES: &str = "kubernetes.variables";
}

/// The type parameters of signatures.
const A: Type = Type::Parameter(0);
const B: Type = Type::Parameter(1);

/// The types that have an order, as the list functions take them.
const ORDERED: [Type; 8] =
    [Type::Int, Type::Uint, Type::Double, Type::Bool, Type::Duration, Type::Timestamp, Type::String, Type::Bytes];

/// One signature of a function.
pub struct Overload {
    pub is_method: bool,
    /// A method's receiver comes first.
    pub parameters: Vec<Type<'static>>,
    pub result: Type<'static>,
    pub price: Price,
    pub run: Run,
    /// Whether the code runs only on values of the signature's types. Otherwise it takes any, and reports on them itself.
    is_guarded: bool,
}

type Code = for<'a> fn(&mut Arguments<'_, 'a>) -> Outcome<'a>;

/// How a call is evaluated. All but `Code` are the evaluator's own business, since they do not always evaluate every
/// argument, or take one that failed.
#[derive(Clone, Copy)]
pub enum Run {
    Code(Code),
    And,
    Or,
    Conditional,
    NotStrictlyFalse,
    Index,
    OptionalIndex,
    OptionalOr,
    OptionalOrValue,
}

#[derive(Default)]
struct Library {
    functions: BTreeMap<&'static str, Vec<Overload>>,
}

/// What every expression may call.
static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
    let mut library = Library::default();
    // Where several overloads fit a value at run time, the one that was declared first is taken.
    operators::declare(&mut library);
    conversions::declare(&mut library);
    time::declare(&mut library);
    urls::declare(&mut library);
    lists::declare(&mut library);
    authorizer::declare(&mut library);
    optionals::declare(&mut library);
    quantities::declare(&mut library);
    strings::declare(&mut library);
    formatting::declare(&mut library);
    network::declare(&mut library);
    formats::declare(&mut library);
    semver::declare(&mut library);
    library
});

/// What only an expression that is already stored may call.
static STORED_ONLY: LazyLock<Library> = LazyLock::new(|| {
    let mut library = Library::default();
    lists::declare_extended(&mut library);
    library
});

pub fn function(name: &str, mode: Mode) -> Option<&'static [Overload]> {
    let stored_only = || if mode == Mode::New { None } else { STORED_ONLY.functions.get(name) };
    LIBRARY.functions.get(name).or_else(stored_only).map(Vec::as_slice)
}

impl Library {
    /// Declares `name(a, b)`.
    fn function(
        &mut self,
        name: &'static str,
        takes: &[Type<'static>],
        gives: Type<'static>,
        code: Code,
    ) -> &mut Overload {
        self.special(name, takes, gives, Run::Code(code))
    }

    /// Declares `a.name(b)`.
    fn method(
        &mut self,
        name: &'static str,
        takes: &[Type<'static>],
        gives: Type<'static>,
        code: Code,
    ) -> &mut Overload {
        self.function(name, takes, gives, code).on_receiver()
    }

    fn special(
        &mut self,
        name: &'static str,
        takes: &[Type<'static>],
        gives: Type<'static>,
        run: Run,
    ) -> &mut Overload {
        let overloads = self.functions.entry(name).or_default();
        let parameters = takes.to_vec();
        let place = overloads.len();
        overloads.push(Overload {
            is_method: false,
            parameters,
            result: gives,
            price: Price::Unit,
            run,
            is_guarded: true,
        });
        &mut overloads[place]
    }
}

impl Overload {
    fn on_receiver(&mut self) -> &mut Self {
        self.is_method = true;
        self
    }

    fn priced(&mut self, price: Price) -> &mut Self {
        self.price = price;
        self
    }

    fn unguarded(&mut self) -> &mut Self {
        self.is_guarded = false;
        self
    }

    fn takes(&self, values: &[Val]) -> bool {
        !self.is_guarded || self.parameters.iter().zip(values).all(|(wanted, value)| is_of_type(value, wanted))
    }
}

/// Of a list, only the first item is looked at.
fn is_of_type(value: &Val, wanted: &Type) -> bool {
    match (wanted, value) {
        (Type::Dyn | Type::Parameter(_), _) => true,
        (Type::Generic(Family::List, item), Val::List(list)) => {
            list.get(0).and_then(Result::ok).is_none_or(|first| is_of_type(&first, &item[0]))
        }
        _ => wanted.name() == value.type_name(),
    }
}

/// The type that a name such as `int` stands for in an expression.
pub fn type_named(name: &str) -> Option<Type<'static>> {
    Some(match name {
        "bool" => Type::Bool,
        "bytes" => Type::Bytes,
        "double" => Type::Double,
        "int" => Type::Int,
        "uint" => Type::Uint,
        "string" => Type::String,
        "null_type" => Type::Null,
        "duration" => Type::Duration,
        "timestamp" => Type::Timestamp,
        "list" => Type::list(Type::Dyn),
        "map" => Type::map(Type::Dyn, Type::Dyn),
        "optional_type" => Type::optional(Type::Dyn),
        "type" => Type::type_of(Type::Dyn),
        names::IP => Type::Opaque(names::IP),
        names::CIDR => Type::Opaque(names::CIDR),
        _ => messages::named(name)?.result.clone(),
    })
}

/// The name again, if `type()` can give such a type. The checker knows some more names, such as `duration`.
pub fn runtime_type_named(name: &str) -> Option<&'static str> {
    const PLAIN: [&str; 11] =
        ["bool", "bytes", "double", "int", "list", "map", "null_type", "optional_type", "string", "type", "uint"];
    const DOTTED: [&str; 5] =
        ["google.protobuf.Duration", "google.protobuf.Timestamp", names::EMPTY, names::IP, names::CIDR];
    PLAIN.into_iter().chain(DOTTED).find(|known| *known == name)
}

/// What the code of an overload is given.
pub struct Arguments<'c, 'a> {
    pub call: &'c Call,
    /// A method's receiver comes first.
    pub values: Vec<Val<'a>>,
    pub budget: &'c Budget,
    pub variables: &'c dyn Variables<'a>,
}

/// Runs the overload that fits the values, and charges for it.
pub fn invoke<'a>(mut arguments: Arguments<'_, 'a>) -> Outcome<'a> {
    let Arguments { call, budget, .. } = arguments;
    let fitting = call.overloads.iter().find(|overload| overload.takes(&arguments.values));
    let Some(Overload { run: Run::Code(code), price, .. }) = fitting else {
        charge_for_failure(call, &arguments.values, budget)?;
        let given: Vec<_> = arguments.values.iter().map(Val::type_name).collect();
        return Err(Fault::new(format!("no such overload: {}({})", call.function, given.join(", "))));
    };
    let price = price_in(call, *price);
    arguments.values.iter().try_for_each(|value| budget.read(value))?;
    // Charging first keeps a call that is too costly from running at all.
    budget.charge(price.of_arguments(&arguments.values, budget)?)?;
    let result = code(&mut arguments)?;
    budget.charge(price.of_result(&result))?;
    Ok(result)
}

/// Charges for a call that cannot run, because an argument has failed or has the wrong type. It costs as much as if it
/// had run. Among the `values`, a null stands for each argument that failed.
pub fn charge_for_failure(call: &Call, values: &[Val], budget: &Budget) -> Result<(), Fault> {
    let price = call.overloads.first().map_or(Price::Unit, |overload| price_in(call, overload.price));
    budget.charge(price.of_arguments(values, budget)?.saturating_add(price.of_result(&Val::Null)))
}

/// What an overload whose own price is `price` costs in this call.
fn price_in(call: &Call, price: Price) -> Price {
    match call.prepared {
        Prepared::ConstantSet => Price::Fixed(0),
        _ if call.overloads.len() > 1 => price.when_overload_is_open(),
        _ => price,
    }
}

impl<'a> Arguments<'_, 'a> {
    fn value(&self, index: usize) -> Result<&Val<'a>, Fault> {
        self.values.get(index).ok_or_else(Fault::no_overload)
    }

    /// Moves a value out, so that a list or a map that nothing else holds can be changed in place.
    fn take(&mut self, index: usize) -> Outcome<'a> {
        self.values.get_mut(index).map(|value| std::mem::replace(value, Val::Null)).ok_or_else(Fault::no_overload)
    }

    fn text(&self, index: usize) -> Result<&str, Fault> {
        if let Val::Text(text) = self.value(index)? { Ok(text) } else { Err(Fault::no_overload()) }
    }

    fn int(&self, index: usize) -> Result<i64, Fault> {
        if let Val::Int(number) = self.value(index)? { Ok(*number) } else { Err(Fault::no_overload()) }
    }

    /// A last argument that only some overloads have.
    fn optional_int(&self, index: usize) -> Result<Option<i64>, Fault> {
        if index < self.values.len() { self.int(index).map(Some) } else { Ok(None) }
    }

    fn list(&self, index: usize) -> Result<&List<'a>, Fault> {
        if let Val::List(list) = self.value(index)? { Ok(list) } else { Err(Fault::no_overload()) }
    }

    /// A new string as the result.
    fn new_text(&self, text: &str) -> Outcome<'a> {
        self.budget.allocate_bytes(text.len())?;
        Ok(Val::text(text))
    }

    fn new_texts<'t>(&self, texts: impl Iterator<Item = &'t str>) -> Outcome<'a> {
        let made = texts.map(|text| self.budget.allocate_values(1).and_then(|()| self.new_text(text)));
        Ok(Val::list(made.collect::<Result<_, _>>()?))
    }

    /// The error for a first argument of a type that has no such operation at all. It names the function, unless the
    /// type is one that has methods of its own in Kubernetes' Go code.
    fn unsupported(&self, first: &Val) -> Fault {
        match first {
            Val::Text(_) | Val::Duration(_) | Val::Timestamp(_) => Fault::no_overload(),
            _ => Fault::new(format!("no such overload: {}", self.call.function)),
        }
    }
}
