//! What a Job, or the Job template of a CronJob, may say.

use std::collections::BTreeSet;

use muster_model::{Json, names, quote};
use serde_json::Value;

use super::job::GENERATED_LABELS;
use crate::{check::Field, pod, selector, syntax, table::plucked};

const MAX_INDEXED: i64 = 100_000;
const MAX_RULES: usize = 20;
const NEEDS_INDEXED: &str = "requires indexed completion mode";
const NEEDS_LIMIT_PER_INDEX: &str = "requires the backoffLimitPerIndex to be set";
/// What a suspended Job that never started may change in its template's spec.
const PLACEMENT: [&str; 3] = ["nodeSelector", "tolerations", "schedulingGates"];

pub fn is_indexed(spec: &Value) -> bool {
    spec["completionMode"] == "Indexed"
}

pub fn validate(job: Field, old: Option<&Value>) {
    let spec = job.at("spec");
    if !spec["manualSelector"].is_true() && spec["selector"].is_set() {
        validate_generated_selector(job);
    }
    validate_spec(spec);
    if spec.at("selector").need() {
        selector::validate(spec.at("selector"));
    }
    super::validate_template_labels(spec);
    if is_indexed(&spec) && spec["completions"].int() > 0 {
        let hostname = format!("{}-{}", job["metadata"]["name"].str(), spec["completions"].int() - 1);
        if !names::dns_label(&hostname).is_empty() {
            job.at("metadata.name").invalid(&format!("will not able to create pod with invalid DNS label: {hostname}"));
        }
    }
    if let Some(old) = old {
        validate_update(spec, old);
    }
}

fn validate_generated_selector(job: Field) {
    let labels = job.at("spec.template.metadata.labels");
    let expected = GENERATED_LABELS.map(|(label, source)| (label, job["metadata"][source].str()));
    for (label, value) in expected {
        if labels[label].is_null() {
            labels.key(label).required(&format!("must be '{value}'"));
        } else if labels[label] != value {
            labels.key(label).invalid_as(labels.value, &format!("must be '{value}'"));
        }
    }
    let written = job.at("spec.selector");
    if selector::parse(&written).is_some_and(|parsed| !selector::matches(&parsed, &Value::from_iter(expected))) {
        selector::invalid(written, "`selector` not auto-generated");
    }
}

pub fn validate_spec(spec: Field) {
    for name in [
        "parallelism",
        "completions",
        "activeDeadlineSeconds",
        "backoffLimit",
        "ttlSecondsAfterFinished",
        "backoffLimitPerIndex",
        "maxFailedIndexes",
    ] {
        spec.at(name).not_negative();
    }
    if spec["maxFailedIndexes"].is_set() {
        spec.at("backoffLimitPerIndex").need_because("when maxFailedIndexes is specified");
    }
    if let Some(manager) = spec.some("managedBy") {
        syntax::domain_prefixed_path(manager);
        manager.max_bytes(63);
    }
    spec.at("completionMode").allow_one_of(&["NonIndexed", "Indexed"]);
    if is_indexed(&spec) {
        validate_indexed(spec);
    } else if matches!(spec["completionMode"].str(), "" | "NonIndexed") {
        ["backoffLimitPerIndex", "maxFailedIndexes"]
            .iter()
            .filter_map(|name| spec.some(name))
            .for_each(|limit| limit.invalid(NEEDS_INDEXED));
    }
    validate_failure_rules(spec.at("podFailurePolicy.rules"), &spec);
    match spec.some("successPolicy") {
        Some(policy) if is_indexed(&spec) => validate_success_rules(policy.at("rules"), spec["completions"].int()),
        Some(policy) => policy.invalid(NEEDS_INDEXED),
        None => {}
    }
    let has_failure_policy = spec["podFailurePolicy"].is_set();
    let replacements: &[_] = if has_failure_policy { &["Failed"] } else { &["Failed", "TerminatingOrFailed"] };
    spec.at("podReplacementPolicy").allow_one_of(replacements);
    pod::validate_template(spec.at("template"));
    let restart = spec.at("template.spec.restartPolicy");
    match restart.str() {
        "Always" => restart.required("valid values: \"OnFailure\", \"Never\""),
        "OnFailure" if has_failure_policy => {
            restart.invalid("only \"Never\" is supported when podFailurePolicy is specified")
        }
        _ => restart.one_of(&["OnFailure", "Never"]),
    }
}

fn validate_indexed(spec: Field) {
    let completions = spec.at("completions");
    let failed = spec.at("maxFailedIndexes");
    let at_most = |field: Field, most: i64, when: &str| {
        if field.int() > most {
            field.invalid(&format!("must be less than or equal to {most}{when}"));
        }
    };
    completions.need_because("when completion mode is Indexed");
    at_most(spec.at("parallelism"), MAX_INDEXED, " when completion mode is Indexed");
    if completions.is_set() && failed.is_set() && failed.int() > completions.int() {
        failed.invalid("must be less than or equal to completions");
    }
    at_most(failed, MAX_INDEXED, "");
    if completions.int() > MAX_INDEXED && spec["backoffLimitPerIndex"].is_set() {
        let when = format!("when completions are above {MAX_INDEXED} and used with backoff limit per index");
        failed.need_because(&format!("must be specified when completions is above {MAX_INDEXED}"));
        at_most(spec.at("parallelism"), 10_000, &format!(" {when}"));
        at_most(failed, 10_000, &format!(" {when}"));
    }
}

fn validate_failure_rules(rules: Field, spec: &Value) {
    const ACTIONS: &[&str] = &["Count", "FailIndex", "FailJob", "Ignore"];
    rules.max_items(MAX_RULES);
    let pod = &spec["template"]["spec"];
    let containers: BTreeSet<_> =
        plucked(&pod["containers"], "name").chain(plucked(&pod["initContainers"], "name")).collect();
    for rule in rules.each() {
        let action = rule.at("action");
        need_listed(action, ACTIONS);
        if action.str() == "FailIndex" && spec["backoffLimitPerIndex"].is_null() {
            action.invalid(NEEDS_LIMIT_PER_INDEX);
        }
        if let Some(codes) = rule.some("onExitCodes") {
            validate_exit_codes(codes, &containers);
        }
        let patterns = rule.at("onPodConditions");
        patterns.max_items(MAX_RULES);
        for pattern in patterns.each() {
            pattern.at("type").syntax(names::qualified_name);
            need_listed(pattern.at("status"), &["False", "True", "Unknown"]);
        }
        match (rule["onExitCodes"].is_set(), patterns.is_set()) {
            (true, true) => rule.invalid_unshown("specifying both OnExitCodes and OnPodConditions is not supported"),
            (false, false) => rule.invalid_unshown("specifying one of OnExitCodes and OnPodConditions is required"),
            _ => {}
        }
    }
}

fn need_listed(field: Field, supported: &[&str]) {
    if field.need_because(&format!("valid values: {}", syntax::quoted_list(supported.iter().copied()))) {
        field.one_of(supported);
    }
}

fn validate_exit_codes(codes: Field, containers: &BTreeSet<&str>) {
    need_listed(codes.at("operator"), &["In", "NotIn"]);
    if let Some(name) = codes.some("containerName").filter(|name| !containers.contains(name.str())) {
        name.invalid("must be one of the container or initContainer names in the pod template");
    }
    let values = codes.at("values");
    let mut seen = BTreeSet::new();
    if values.is_empty() {
        values.invalid_as(values.value, "at least one value is required");
    }
    values.max_items(255);
    for value in values.each() {
        if codes["operator"] == "In" && value.int() == 0 {
            value.invalid("must not be 0 for the In operator");
        }
        if !seen.insert(value.int()) {
            value.duplicate();
        }
    }
    if !values.items().iter().map(Json::int).is_sorted() {
        values.invalid("must be ordered");
    }
}

fn validate_success_rules(rules: Field, completions: i64) {
    rules.need_because("at least one rules must be specified when the successPolicy is specified");
    rules.max_items(MAX_RULES);
    for rule in rules.each() {
        let indexes = rule.at("succeededIndexes");
        let count = rule.at("succeededCount");
        if indexes.is_null() && count.is_null() {
            rule.required("at least one of succeededCount or succeededIndexes must be specified");
        }
        indexes.max_bytes(64 << 10);
        let listed = count_indexes(indexes.str(), completions).unwrap_or_else(|why| {
            indexes.invalid(&format!("error parsing succeededIndexes: {why}"));
            0
        });
        count.not_negative();
        if count.is_set() && count.int() > completions {
            count
                .invalid(&format!("must be less than or equal to {completions} (the number of specified completions)"));
        }
        if count.is_set() && indexes.is_set() && count.int() > listed {
            let bound = "the number of indexes in the specified succeededIndexes field";
            count.invalid(&format!("must be less than or equal to {listed} ({bound})"));
        }
    }
}

/// How many indexes a text such as `1,3-5` names.
pub fn count_indexes(text: &str, completions: i64) -> Result<i64, String> {
    let mut count = 0;
    let mut previous = None;
    for interval in text.split(',').filter(|_| !text.is_empty()) {
        if interval.matches('-').count() > 1 {
            return Err(format!(
                "the fragment {} violates the requirement that an index interval can have at most two parts separated by '-'",
                quote(interval)
            ));
        }
        let mut first = None;
        for end in interval.split('-') {
            let index: i64 =
                end.parse().map_err(|_| format!("cannot convert string to integer for index: {}", quote(end)))?;
            if index >= completions {
                return Err(format!("too large index: {}", quote(end)));
            }
            if let Some(previous) = previous.filter(|previous| *previous >= index) {
                return Err(format!("non-increasing order, previous: {previous}, current: {index}"));
            }
            count += first.map_or(1, |first| index - first);
            (first, previous) = (Some(index), Some(index));
        }
    }
    Ok(count)
}

fn validate_update(spec: Field, old: &Value) {
    let before = &old["spec"];
    let completions = spec.at("completions");
    if !is_indexed(&spec) {
        completions.immutable(&before["completions"]);
    } else if completions.is_set() && *completions != before["completions"] && *completions != spec["parallelism"] {
        completions.invalid("can only be modified in tandem with spec.parallelism");
    }
    selector::immutable(spec.at("selector"), &before["selector"]);
    let may_move = before["suspend"].is_true() && old["status"]["startTime"].is_null();
    let fixed = |template: &Value| if may_move { without_placement(template) } else { template.clone() };
    if fixed(&spec["template"]) != fixed(&before["template"]) {
        spec.at("template").invalid(crate::check::IMMUTABLE);
    }
    for name in ["completionMode", "podFailurePolicy", "backoffLimitPerIndex", "managedBy", "successPolicy"] {
        spec.at(name).immutable_pointer(&before[name]);
    }
}

fn without_placement(template: &Value) -> Value {
    let mut spec = template["spec"].clone();
    PLACEMENT.iter().for_each(|name| drop(spec.unset(name)));
    spec.field("affinity").unset("nodeAffinity");
    let mut meta = template["metadata"].clone();
    meta.fields_mut().retain(|name, _| name != "labels" && name != "annotations");
    vec![meta, spec].into()
}
