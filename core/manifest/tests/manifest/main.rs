mod applying;
mod mistakes;
mod saved_forms;
mod yaml;

use muster_manifest::{File, Kind, Placement, Prepared, Report, parse, prepare};
use muster_model::schema::table;

fn built_in_kinds() -> Vec<Kind> {
    let kinds = table().resources.iter().map(|resource| Kind {
        group: resource.group.into(),
        version: resource.version.into(),
        kind: resource.kind.into(),
        plural: resource.plural.into(),
        namespaced: resource.namespaced,
    });
    kinds.collect()
}

/// What `muster apply -f app.yaml` makes of some bytes.
fn load(bytes: impl Into<Vec<u8>>) -> (Vec<Prepared>, Report) {
    let mut report = Report::default();
    let manifests = parse(&[File { name: "app.yaml".into(), bytes: bytes.into() }], &mut report);
    (prepare(manifests, &built_in_kinds(), Placement::Default("default"), &mut report), report)
}

fn load_valid(bytes: impl Into<Vec<u8>>) -> Vec<Prepared> {
    let (objects, report) = load(bytes);
    assert!(!report.has_problems(), "{report}");
    objects
}
