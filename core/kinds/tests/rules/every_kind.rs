use fastrand::Rng;
use muster_model::{Json, schema::table};
use serde_json::{Value, json};

use crate::support::{conformed, decode, now, resource, rules, samples, status_errors, write};

#[test]
fn every_storable_kind_is_served_and_has_a_sample() {
    let sampled: Vec<_> = samples().iter().map(resource).map(|it| (it.group, it.version, it.plural)).collect();
    for resource in &table().resources {
        let is_storable = resource.verbs.contains(&"watch") && resource.kind != "CustomResourceDefinition";
        let name = (resource.group, resource.version, resource.plural);
        assert_eq!(muster_kinds::rules(name.0, name.1, name.2).is_some(), is_storable, "{name:?}");
        // The samples are also sent to Kubernetes, which lacks Muster's own kinds.
        assert_eq!(sampled.contains(&name), is_storable && resource.group != "muster.sim", "{name:?}");
    }
}

#[test]
fn a_valid_object_is_stored_in_canonical_form_and_can_be_written_back_unchanged() {
    for mut sample in samples() {
        if sample["kind"] == "Pod" {
            // Admission names the account before the rules run.
            sample["spec"].set("serviceAccountName", "default");
        }
        let first = write(&sample, None);
        assert_eq!(first.errors, [""; 0], "{sample}");
        assert_eq!(conformed(first.object.clone()).unwrap(), first.object);
        let again = write(&first.object, Some(&first.object));
        assert_eq!((again.errors, &again.object), (vec![], &first.object));
        assert_eq!(status_errors(&first.object, &first.object), [""; 0], "{sample}");
    }
}

fn scramble(value: &mut Value, rng: &mut Rng) {
    let texts = ["", "-", "é-", "..", "a/b/c", "*.", "['']", "1e30", "-1", "0%", "99999999999999999999%", "1-0", "TZ="];
    match value {
        Value::Object(fields) => {
            fields.retain(|_, _| rng.u8(..20) != 0);
            fields.values_mut().for_each(|field| scramble(field, rng));
        }
        Value::Array(items) => {
            items.extend(items.first().cloned().filter(|_| rng.u8(..5) == 0));
            items.iter_mut().for_each(|item| scramble(item, rng));
        }
        _ if rng.u8(..6) != 0 => {}
        Value::String(_) => *value = json!(rng.choice(texts)),
        Value::Number(_) => *value = json!(rng.choice([i32::MIN, -1, 0, i32::MAX])),
        _ => *value = json!(rng.bool()),
    }
}

#[test]
fn no_object_makes_a_rule_panic_and_every_row_fits_its_table() {
    let (mut rng, mut refused) = (Rng::with_seed(1), 0);
    for sample in samples() {
        let (rules, old) = (rules(&sample), write(&sample, None).object);
        for _ in 0..30 {
            let mut manifest = sample.clone();
            scramble(&mut manifest, &mut rng);
            ["apiVersion", "kind"].iter().for_each(|name| manifest.set(name, sample[name].clone()));
            let Ok(object) = decode(&manifest) else { continue };
            refused += usize::from(!write(&manifest, None).errors.is_empty());
            write(&manifest, Some(&old));
            status_errors(&manifest, &old);
            assert_eq!(rules.cells(&object, now()).len(), rules.columns().len(), "{manifest}");
        }
    }
    assert!(refused > 500, "only {refused} of the scrambled objects reached validation and failed it");
}
