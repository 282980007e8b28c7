mod applying;
mod updating;

use muster_field_ownership::Write;
use muster_model::{
    Json, Status, Time,
    schema::{conform, table},
};
use serde_json::{Value, json};

fn yaml(text: &str) -> Value {
    muster_manifest::yaml_to_json(text.as_bytes()).expect("valid YAML")
}

/// One Pod, and a clock that moves a second with each write.
#[derive(Default)]
struct Pod {
    live: Option<Value>,
    writes: i64,
}

impl Pod {
    fn write<T>(&mut self, manager: &str, act: impl FnOnce(Write, Option<&Value>) -> T) -> T {
        let (schema, mut blank) = (table().kind("v1", "Pod").expect("Pod is built in"), json!({}));
        conform(&mut blank, schema).expect("an empty object conforms");
        self.writes += 1;
        let write = Write {
            manager,
            subresource: "",
            now: Time::from_seconds(self.writes),
            api_version: "v1",
            kind: "Pod",
            schema,
            blank: &blank,
            ignored: &["status"],
            controlled: &["metadata.annotations"],
            maker: None,
            translator: None,
        };
        act(write, self.live.as_ref())
    }

    fn try_apply(&mut self, manager: &str, config: &str, force: bool) -> Result<(), Status> {
        let mut config = yaml(config);
        config.set("apiVersion", "v1");
        config.set("kind", "Pod");
        config.field("metadata").set("name", "a");
        self.live = Some(self.write(manager, |write, live| write.apply(live, config, force))?);
        Ok(())
    }

    #[track_caller]
    fn apply(&mut self, manager: &str, config: &str) {
        assert_eq!(self.try_apply(manager, config, false), Ok(()));
    }

    /// An ordinary write, given as a merge patch.
    fn update(&mut self, manager: &str, patch: &str) {
        let mut object = self.live.clone().unwrap_or_else(|| yaml("{apiVersion: v1, kind: Pod, metadata: {name: a}}"));
        muster_model::patch::merge(&mut object, yaml(patch)).expect("a valid patch");
        self.write(manager, |write, live| match live {
            Some(live) => write.update(live, &mut object),
            None => write.create(&mut object),
        });
        self.live = Some(object);
    }

    fn at(&self, pointer: &str) -> Value {
        self.live.as_ref().and_then(|live| live.pointer(pointer)).cloned().unwrap_or_default()
    }

    fn managers(&self) -> Vec<String> {
        self.at("/metadata/managedFields").items().iter().map(|entry| entry["manager"].str().to_owned()).collect()
    }

    fn entry(&self, manager: &str) -> Value {
        let entries = self.at("/metadata/managedFields");
        entries.items().iter().find(|entry| entry["manager"] == manager).cloned().unwrap_or_default()
    }
}
