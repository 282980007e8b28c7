//! A client with several addresses. Each store here has its own data, which shows where a call went.

use muster_testkit::objects::config_map;
use tonic::Code;

use crate::harness::{Folder, Objects, Up, eventually, reserve_port};

async fn has(up: &Up, name: &str) -> bool {
    up.objects().column("configmaps", "/metadata/name").await.iter().any(|found| found == name)
}

/// A client of two stores, the one that it uses, and the other.
async fn two_stores(folder: &Folder, other_folder: &Folder) -> (Objects, Up, Up) {
    for folder in [folder, other_folder] {
        folder.run("init").await;
        std::fs::write(folder.path(".muster/token"), "shared").unwrap();
    }
    let (first, second) = (folder.up("--nodes 0").await, other_folder.up("--nodes 0").await);
    // The store that claims the lead last is believed, so the second is kept quiet until the first has answered.
    second.process.send("STOP").await;
    let client = Objects::new(&format!("{},{}", first.kubeconfig.store, second.kubeconfig.store), "shared");
    client.create(config_map("early")).await.unwrap();
    second.process.send("CONT").await;
    let uses_second = async || client.column("configmaps", "/metadata/name").await.iter().all(|found| found != "early");
    eventually(uses_second, true).await;
    (client, second, first)
}

#[tokio::test]
async fn calls_leave_a_silent_store_and_a_write_that_it_may_have_is_not_repeated() {
    let folders = [Folder::new(), Folder::new()];
    let (client, used, other) = two_stores(&folders[0], &folders[1]).await;
    used.process.send("STOP").await;
    let (write, read) = tokio::join!(client.create(config_map("unsure")), client.list("configmaps"));
    let write = write.unwrap_err();
    assert_eq!(write.code(), Code::Unavailable);
    assert!(write.message().contains("may or may not"), "{write}");
    assert!(read.unwrap().iter().any(|map| map["metadata"]["name"] == "early"));

    client.create(config_map("late")).await.unwrap();
    assert_eq!((has(&other, "unsure").await, has(&other, "late").await), (false, true));
}

#[tokio::test]
async fn a_write_goes_on_to_the_next_store_when_one_has_stopped() {
    let folders = [Folder::new(), Folder::new()];
    let (client, used, other) = two_stores(&folders[0], &folders[1]).await;
    used.process.signal("TERM").await;
    client.list("configmaps").await.unwrap();
    client.create(config_map("late")).await.unwrap();
    assert!(has(&other, "late").await);
}

#[tokio::test]
async fn with_no_leader_the_error_tells_of_each_store() {
    let [(_a, first), (_b, second)] = [(); 2].map(|()| reserve_port().unwrap());
    let error = Objects::new(&format!("{first},{second}"), "").list("pods").await.unwrap_err();
    let parts = ["no store leads", &format!("{first} is out of reach"), &format!("{second} is out of reach")];
    assert!(parts.iter().all(|part| error.message().contains(part)), "{error}");
}
