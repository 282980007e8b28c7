//! What the buttons do. Each is one write, on condition that the object is still the one that was shown.

mod kinds;
mod subject;
mod undo;

pub use kinds::Kind;
use muster_client::Client;
use muster_model::{Json, Status, keys::DOWN, quote};
use muster_proto::PatchType;
use serde::Deserialize;
use serde_json::json;
pub use undo::revision_of;

use self::subject::Subject;

#[derive(Deserialize)]
pub struct Order {
    object: Named,
    #[serde(default)]
    uid: String,
    #[serde(flatten)]
    action: Action,
}

#[derive(Deserialize)]
struct Named {
    #[serde(default)]
    group: String,
    kind: String,
    #[serde(default)]
    namespace: String,
    name: String,
}

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "camelCase")]
enum Action {
    Scale { replicas: i32 },
    SetImage { container: String, image: String },
    Undo,
    DeletePod,
    SetDown { down: bool },
}

impl Order {
    /// Gives a line that says what was done.
    pub async fn carry_out(self, client: &Client) -> Result<String, Status> {
        let Self { object, uid, action } = self;
        let title = format!("{}/{}", object.kind.to_lowercase(), object.name);
        let unfit = || Status::bad_request(format!("That cannot be done to {title}."));
        let kind = Kind::named(&object.group, &object.kind).ok_or_else(unfit)?;
        let subject = Subject { client, resource: kind.resource, namespace: object.namespace, name: object.name, uid };
        let done = match action {
            Action::Scale { replicas } if kind.scales => {
                subject.patch("scale", PatchType::Merge, &json!({"spec": {"replicas": replicas}})).await?;
                format!("scaled to {replicas}")
            }
            Action::SetImage { container, image } => {
                set_image(&subject, kind.containers.as_deref().ok_or_else(unfit)?, &container, &image).await?;
                format!("set to {image}")
            }
            Action::Undo => {
                let revision = undo::roll_back(&subject, kind.history.ok_or_else(unfit)?).await?;
                format!("rolled back to revision {revision}")
            }
            Action::DeletePod if kind.is_pod() => {
                subject.delete().await?;
                "deleted".into()
            }
            Action::SetDown { down } if kind.is_node() => {
                let patch = json!({"metadata": {"annotations": {DOWN: down.then_some("true")}}});
                subject.patch("", PatchType::Merge, &patch).await?;
                if down { "taken down" } else { "brought back" }.into()
            }
            _ => return Err(unfit()),
        };
        Ok(format!("{title} {done}"))
    }
}

async fn set_image(subject: &Subject<'_>, containers: &str, name: &str, image: &str) -> Result<(), Status> {
    let object = subject.get().await?;
    let place = object.pointer(containers).and_then(|all| all.items().iter().position(|one| one["name"] == name));
    let place = place.ok_or_else(|| Status::bad_request(format!("There is no container {}.", quote(name))))?;
    let patch = json!([
        {"op": "test", "path": format!("{containers}/{place}/name"), "value": name},
        {"op": "add", "path": format!("{containers}/{place}/image"), "value": image},
    ]);
    subject.patch("", PatchType::Json, &patch).await
}
