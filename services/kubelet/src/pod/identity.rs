//! The IDs that a runtime gives to containers and images. Tools such as stern follow only a container that has one.
//!
//! Every Pod carries them, so a container's ID is short, and an image's is worked out as the status is written and not
//! kept. Both follow from the Pod alone, so a kubelet that restarts gives the same ones.

use std::hash::BuildHasher;

use muster_model::Name;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize, Serializer};

use super::status::{ContainerStatus, Status};

/// The runtime that the nodes say they have.
const SCHEME: &str = "muster://";

/// Twelve hexadecimal digits, the length to which tools shorten a real ID. Zero stands for none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Name", into = "String")]
pub struct ContainerId(u64);

impl ContainerId {
    /// Each run of a container has an ID of its own.
    fn of(pod_uid: &str, container: &str, run: i32) -> Self {
        Self((FxBuildHasher.hash_one((run, pod_uid, container)) >> 16).max(1))
    }

    pub fn is_none(&self) -> bool {
        self.0 == 0
    }
}

impl From<Name> for ContainerId {
    fn from(text: Name) -> Self {
        Self(text.strip_prefix(SCHEME).and_then(|digits| u64::from_str_radix(digits, 16).ok()).unwrap_or_default())
    }
}

impl From<ContainerId> for String {
    fn from(ContainerId(number): ContainerId) -> Self {
        format!("{SCHEME}{number:012x}")
    }
}

/// Gives an ID to each container that runs or has run, and to each of its runs that the status still shows.
pub fn assign(pod_uid: &str, status: &mut Status) {
    for it in status.containers_mut() {
        let ran_to_an_end = it.state.terminated.as_ref().is_some_and(|ended| ended.started_at.is_some());
        if it.state.running.is_none() && !ran_to_an_end && !it.has_run_before() {
            continue;
        }
        it.container_id = ContainerId::of(pod_uid, &it.name, it.restart_count);
        // A container that waits to restart is still known by the run that last ended.
        let last_run = if it.is_waiting() { it.restart_count } else { it.restart_count.saturating_sub(1) };
        if let Some(ended) = &mut it.last_state.terminated {
            ended.container_id = ContainerId::of(pod_uid, &it.name, last_run);
        }
        if let Some(ended) = &mut it.state.terminated {
            ended.container_id = it.container_id;
        }
    }
}

/// The image's repository and a digest: its own if it names one, or else one that is made from its name.
fn image_id(image: &str) -> String {
    let (name, digest) = image.split_once('@').map_or((image, None), |(name, digest)| (name, Some(digest)));
    // A colon before the last slash belongs to a registry's port.
    let repository = name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or(name, |(untagged, _)| untagged);
    if let Some(digest) = digest {
        return format!("{repository}@{digest}");
    }
    let [a, b, c, d] = [0, 1, 2, 3].map(|part: u8| FxBuildHasher.hash_one((part, image)));
    format!("{repository}@sha256:{a:016x}{b:016x}{c:016x}{d:016x}")
}

/// Writes statuses with the `imageID` of each container that has an ID itself.
pub fn with_image_ids<S: Serializer>(statuses: &[ContainerStatus], serializer: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct WithImageId<'a> {
        #[serde(flatten)]
        status: &'a ContainerStatus,
        #[serde(rename = "imageID")]
        image_id: String,
    }
    serializer.collect_seq(statuses.iter().map(|status| {
        let image_id = if status.container_id.is_none() { String::new() } else { image_id(&status.image) };
        WithImageId { status, image_id }
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_image_id_is_the_repository_and_a_digest() {
        assert_eq!(image_id("host:5000/app:1@sha256:abc"), "host:5000/app@sha256:abc");
        for (image, repository) in [("nginx", "nginx"), ("host:5000/app", "host:5000/app"), ("a/b:1", "a/b")] {
            let id = image_id(image);
            assert_eq!(id.split_once("@sha256:").map(|(name, digest)| (name, digest.len())), Some((repository, 64)));
        }
        assert_ne!(image_id("app:1"), image_id("app:2"));
    }
}
