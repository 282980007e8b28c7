//! Whether some rights include all that other rules grant. Nobody may grant what they do not hold.
//!
//! A rule grants every combination of its groups, resources, verbs and names. Each combination must be held, though
//! different rules may hold different ones. A wildcard is held only by a wildcard.

use std::collections::{BTreeMap, BTreeSet};

use muster_model::{GroupName, Name, Status, quote};

use crate::{
    Policy, Rule, User,
    rule::{lists, quoted_list},
};

/// The most combinations that one check goes through. A rule of a few kilobytes can have billions, and the check runs on
/// the thread that makes all writes. The largest built-in role has fewer than a thousand.
const MAX_COMBINATIONS: usize = 100_000;

impl Rule {
    /// The parts of `wanted` that none of `held` includes. Those that differ only in their verbs are joined.
    /// It fails if there are too many combinations to go through.
    pub fn uncovered(held: &[&Rule], wanted: &[Rule]) -> Result<Vec<Rule>, String> {
        let mut missing = Vec::new();
        let mut missing_verbs = BTreeMap::<_, Vec<Name>>::new();
        let mut combinations = 0usize;
        for rule in wanted.iter().filter(|rule| !held.iter().any(|own| own.includes(rule))) {
            combinations = combinations.saturating_add(rule.combinations());
            if combinations > MAX_COMBINATIONS {
                return Err(format!("its rules grant more than {MAX_COMBINATIONS} rights, too many to check"));
            }
            for part in rule.parts().filter(|part| !held.iter().any(|own| own.includes(part))) {
                if part.non_resource_urls.is_empty() {
                    let target = (part.api_groups, part.resources, part.resource_names);
                    missing_verbs.entry(target).or_default().extend(part.verbs);
                } else {
                    missing.push(part);
                }
            }
        }
        missing.extend(missing_verbs.into_iter().map(|((api_groups, resources, resource_names), verbs)| Rule {
            verbs: verbs.into(),
            api_groups,
            resources,
            resource_names,
            ..Rule::default()
        }));
        Ok(missing)
    }

    /// Whether this one rule grants all that the other does.
    fn includes(&self, other: &Rule) -> bool {
        let has_resource = |entry: &Name| {
            let (resource, subresource) = entry.split_once('/').unwrap_or((entry, ""));
            self.resources.contains(entry) || self.has_resource(resource, subresource)
        };
        let has_names = self.resource_names.is_empty()
            || (!other.resource_names.is_empty()
                && other.resource_names.iter().all(|name| self.resource_names.contains(name)));
        other.verbs.iter().all(|verb| lists(&self.verbs, verb))
            && other.api_groups.iter().all(|group| lists(&self.api_groups, group))
            && other.resources.iter().all(has_resource)
            && other.non_resource_urls.iter().all(|path| self.has_path(path))
            && has_names
    }

    fn combinations(&self) -> usize {
        let sizes = [self.api_groups.len(), self.resources.len(), self.resource_names.len().max(1)];
        let targets = sizes.into_iter().fold(1, usize::saturating_mul).saturating_add(self.non_resource_urls.len());
        targets.saturating_mul(self.verbs.len())
    }

    /// A rule for each combination.
    fn parts(&self) -> impl Iterator<Item = Rule> {
        let one = |entry: &Name| Box::from([entry.clone()]);
        let mut parts = Vec::new();
        for group in &self.api_groups {
            for resource in &self.resources {
                for verb in &self.verbs {
                    let unnamed =
                        Rule { verbs: one(verb), api_groups: one(group), resources: one(resource), ..Rule::default() };
                    let named = |name| Rule { resource_names: one(name), ..unnamed.clone() };
                    parts.extend(self.resource_names.iter().map(named));
                    if self.resource_names.is_empty() {
                        parts.push(unnamed);
                    }
                }
            }
        }
        for path in &self.non_resource_urls {
            for verb in &self.verbs {
                parts.push(Rule { verbs: one(verb), non_resource_urls: one(path), ..Rule::default() });
            }
        }
        parts.into_iter()
    }
}

impl Policy {
    /// Checks that the user holds these rules in a namespace, or with an empty one in the whole cluster. The error is in
    /// Kubernetes' words, which call any missing role by the resource that is being `written`.
    pub fn confirm_holds(
        &self,
        user: &User,
        namespace: &str,
        rules: &[Rule],
        written: GroupName,
    ) -> Result<(), String> {
        let rights = self.rights(user, namespace);
        let missing: BTreeSet<_> = Rule::uncovered(&rights.rules, rules)?.iter().map(Rule::to_string).collect();
        if missing.is_empty() {
            return Ok(());
        }
        let mut message = format!(
            "user {} (groups={}) is attempting to grant RBAC permissions not currently held:\n{}",
            quote(&user.name),
            quoted_list(&user.groups),
            Vec::from_iter(missing).join("\n"),
        );
        if let Some(error) = rights.error_with(|role| Status::not_found(written, &role.name).message) {
            message.push_str(&format!("; resolution errors: [{error}]"));
        }
        Err(message)
    }
}
