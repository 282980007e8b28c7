//! Whether a schema's CEL rules are sound: well formed, of the right types, and not too costly in the worst case.
//!
//! A rule's estimated cost is that of one run, times how often its value can occur in an object. That is the product of
//! the `maxItems` and `maxProperties` above it. If one is missing, it is as many values as fit into a request.

use std::collections::BTreeSet;

use muster_cel::{Mode, Role, RuleExpression, max_occurrences};
use muster_model::{
    Json, escape_html,
    field::{Errors, Path, Verbatim},
};
use serde_json::{Value, json};

use crate::{Schema, schema::Rule};

const REASONS: [&str; 4] = ["FieldValueDuplicate", "FieldValueForbidden", "FieldValueInvalid", "FieldValueRequired"];
/// Kubernetes' limits on the estimated cost of one expression, and of all in a schema.
const MAX_EXPRESSION_COST: u64 = 10_000_000;
const MAX_SCHEMA_COST: u64 = 100_000_000;
/// When a schema costs too much, this many of its most costly expressions are named.
const MAX_NAMED: usize = 4;

/// What the stored definition already has. An update is spared some checks for that.
#[derive(Default)]
pub struct Stored {
    rules: BTreeSet<String>,
    messages: BTreeSet<String>,
    /// Whether the version's schema stays as it is. Only the cost of the whole then counts.
    is_schema_unchanged: bool,
}

impl Stored {
    /// `old` is the stored spec.
    pub fn of(version: &Value, old: Option<&Value>) -> Self {
        let old_versions = old.map_or(&[][..], |old| old["versions"].items());
        let is_same = |old: &Value| old["name"] == version["name"] && old["schema"] == version["schema"];
        let mut stored = Self { is_schema_unchanged: old_versions.iter().any(is_same), ..Self::default() };
        for schema in old_versions.iter().filter_map(|version| Schema::of_version(version).ok()) {
            for rule in schema.all_rules() {
                stored.rules.insert(rule.rule.clone());
                stored.messages.insert(rule.message_expression.clone());
            }
        }
        stored
    }
}

/// Where a schema stands.
#[derive(Clone, Copy)]
struct Place<'a> {
    at: Path<'a>,
    /// The schema that types `self` here. It differs from the one that holds the rules only for a resource's implicit
    /// fields, and only if the resource or a schema above it has rules too.
    typed_by: &'a Schema,
    is_beneath_rules: bool,
    /// The outermost list above it whose items have no earlier selves.
    uncorrelatable: Option<&'a Path<'a>>,
    /// How often its value can occur, if the schemas above it limit that.
    occurrences: Option<u64>,
}

struct Validation<'v> {
    stored: &'v Stored,
    /// The faults in the rules' plain fields. Kubernetes compiles nothing at or above a schema that has such a fault.
    malformed: Errors,
    /// The faults that compiling shows.
    unsound: Errors,
    /// Each expression's estimated cost, with its path.
    costs: Vec<(u64, String)>,
}

pub fn validate(root: &Schema, at: Path, stored: &Stored, errors: &mut Errors) {
    let mut validation =
        Validation { stored, malformed: Errors::default(), unsound: Errors::default(), costs: Vec::new() };
    let place = Place { at, typed_by: root, is_beneath_rules: false, uncorrelatable: None, occurrences: Some(1) };
    validation.visit(root, place);
    for error in validation.malformed.iter().chain(validation.unsound.iter()) {
        errors.add(error.reason, Path::new(&error.field), &error.message, None, "");
    }
    validate_total_cost(validation.costs, at, errors);
}

impl Validation<'_> {
    fn visit(&mut self, schema: &Schema, place: Place) {
        let before = self.malformed.len();
        let at = place.at;
        let beneath = Place { is_beneath_rules: place.is_beneath_rules || !schema.rules.is_empty(), ..place };
        let times = |limit: Option<i64>| Some(place.occurrences?.saturating_mul(limit?.max(0).unsigned_abs()));
        let in_fields =
            if schema.additional_properties.is_some() { times(schema.max_properties) } else { place.occurrences };

        if let Some(entry) = schema.declared_entry() {
            let at = at.child("additionalProperties");
            self.visit(entry, Place { at, typed_by: entry, occurrences: in_fields, ..beneath });
        }
        let properties = at.child("properties");
        for (name, field) in &schema.properties {
            let typed_by =
                if beneath.is_beneath_rules { place.typed_by.visible_field(name).unwrap_or(field) } else { field };
            self.visit(field, Place { at: properties.key(name), typed_by, occurrences: in_fields, ..beneath });
        }
        if let Some(item) = schema.item() {
            let uncorrelatable = place.uncorrelatable.or((!schema.is_list_of("map")).then_some(&at));
            let occurrences = times(schema.max_items);
            self.visit(item, Place { at: at.child("items"), typed_by: item, uncorrelatable, occurrences, ..beneath });
        }

        let list = at.child("x-kubernetes-validations");
        for (index, rule) in schema.rules.iter().enumerate() {
            validate_fields(rule, schema, list.index(index), &mut self.malformed);
        }
        if self.malformed.len() > before {
            return;
        }
        if schema.rules.first().is_some_and(|rule| !rule.scope(place.typed_by).has_type()) {
            let why = "internal error: failed to construct type information for x-kubernetes-validations rules: \
                       unable to convert structural schema to CEL declarations";
            return self.unsound.add("InternalError", list, "Internal error", None, why);
        }
        for (index, rule) in schema.rules.iter().enumerate() {
            self.compile_rule(rule, Place { at: list.index(index), ..place });
        }
    }

    fn compile_rule(&mut self, rule: &Rule, place: Place) {
        let at = place.at.child("rule");
        let compiled = self.compile(rule, Role::Rule, place.typed_by, at);
        if let Some(compiled) = &compiled {
            let occurrences = place.occurrences.unwrap_or_else(|| max_occurrences(place.typed_by));
            self.note_cost("rule", compiled.max_cost.saturating_mul(occurrences), at);
            let at = place.at.child("messageExpression");
            // A message is counted once, however often its rule can fail.
            if !rule.message_expression.is_empty()
                && let Some(message) = self.compile(rule, Role::Message, place.typed_by, at)
            {
                self.note_cost("messageExpression", message.max_cost, at);
            }
        }
        let reads_old_self = compiled.is_some_and(|compiled| compiled.reads_old_self);
        match (place.uncorrelatable, rule.optional_old_self) {
            (Some(list), _) if reads_old_self => {
                let why = format!("oldSelf cannot be used on the uncorrelatable portion of the schema within {list}");
                self.unsound.invalid(at, &rule.rule, &why);
            }
            (_, Some(flag)) if !reads_old_self => {
                let why = "may not be set if oldSelf is not used in rule";
                self.unsound.invalid(place.at.child("optionalOldSelf"), flag, why);
            }
            _ => {}
        }
    }

    fn compile(&mut self, rule: &Rule, role: Role, schema: &Schema, at: Path) -> Option<RuleExpression> {
        let (source, stored) = match role {
            Role::Rule => (&rule.rule, &self.stored.rules),
            Role::Message => (&rule.message_expression, &self.stored.messages),
        };
        let mode = if stored.contains(source) { Mode::Stored } else { Mode::New };
        let compiled = rule.scope(schema).compile(source, role, mode);
        compiled.inspect_err(|why| self.unsound.invalid(at, shown(rule), why)).ok()
    }

    fn note_cost(&mut self, field: &str, cost: u64, at: Path) {
        if cost > MAX_EXPRESSION_COST && !self.stored.is_schema_unchanged {
            self.unsound.forbidden(at, &too_costly(&format!("estimated {field} cost"), cost, MAX_EXPRESSION_COST));
        }
        self.costs.push((cost, at.to_string()));
    }
}

fn validate_fields(rule: &Rule, schema: &Schema, at: Path, errors: &mut Errors) {
    const BLANK: &str = "must be non-empty if specified";
    const MULTI_LINE: &str = "must not contain line breaks";
    let is_blank = |text: &str| !text.is_empty() && text.trim().is_empty();
    let has_line_break = |text: &str| text.contains(['\n', '\r']);

    if rule.rule.trim().is_empty() {
        errors.required(at.child("rule"), "rule is not specified");
    } else if is_blank(&rule.message) {
        errors.invalid(at.child("message"), &rule.message, BLANK);
    } else if has_line_break(rule.message.trim()) {
        errors.invalid(at.child("message"), &rule.message, MULTI_LINE);
    } else if has_line_break(rule.rule.trim()) && rule.message.is_empty() {
        errors.required(at.child("message"), "message must be specified if rule contains line breaks");
    }
    if is_blank(&rule.message_expression) {
        errors.required(at.child("messageExpression"), &format!("messageExpression {BLANK}"));
    }
    if let Some(reason) = rule.reason.as_deref().filter(|reason| !REASONS.contains(reason)) {
        errors.unsupported(at.child("reason"), reason, &REASONS);
    }
    let path = &rule.field_path;
    for (is_wrong, why) in [
        (is_blank(path), BLANK),
        (has_line_break(path), MULTI_LINE),
        (schema.shown_field_path(path).is_none(), "must be a valid path"),
    ] {
        if is_wrong {
            errors.invalid(at.child("fieldPath"), path, why);
        }
    }
}

fn validate_total_cost(mut costs: Vec<(u64, String)>, at: Path, errors: &mut Errors) {
    let total = costs.iter().map(|(cost, _)| *cost).fold(0, u64::saturating_add);
    if total <= MAX_SCHEMA_COST {
        return;
    }
    costs.retain(|(cost, _)| *cost >= MAX_SCHEMA_COST / 100);
    costs.sort_by_key(|(cost, _)| std::cmp::Reverse(*cost));
    for (_, path) in costs.iter().take(MAX_NAMED) {
        let why = "contributed to estimated rule cost total exceeding cost limit for entire OpenAPIv3 schema";
        errors.forbidden(Path::new(path), why);
    }
    let what = "x-kubernetes-validations estimated rule cost total for entire OpenAPIv3 schema";
    errors.forbidden(at, &too_costly(what, total, MAX_SCHEMA_COST));
}

fn too_costly(what: &str, cost: u64, limit: u64) -> String {
    let factor = match cost as f64 / limit as f64 {
        factor if factor > 100.0 => "more than 100".to_owned(),
        factor if factor < 1.5 => format!("{factor:.6}"),
        factor => format!("{factor:.1}"),
    };
    format!(
        "{what} exceeds budget by factor of {factor}x (try simplifying the rule, or adding maxItems, maxProperties, and \
         maxLength where arrays, maps, and strings are declared)"
    )
}

/// A rule as Kubernetes shows it in an error: its Go struct as JSON, in which Go escapes what HTML would misread.
fn shown(rule: &Rule) -> Verbatim<String> {
    let fields = [
        ("Rule", json!(rule.rule)),
        ("Message", json!(rule.message)),
        ("MessageExpression", json!(rule.message_expression)),
        ("Reason", json!(rule.reason)),
        ("FieldPath", json!(rule.field_path)),
        ("OptionalOldSelf", json!(rule.optional_old_self)),
    ];
    let fields = fields.map(|(name, value)| format!("\"{name}\":{value}")).join(",");
    Verbatim(escape_html(&format!("{{{fields}}}")))
}
