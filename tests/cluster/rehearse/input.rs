use std::{fs, slice::from_ref};

use super::*;

fn node(name: &str, pods: i64) -> Value {
    json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}, "status": {"capacity": {"pods": pods}}})
}

#[tokio::test]
async fn a_path_is_a_file_a_folder_or_standard_input() {
    let folder = Folder::new();
    fs::create_dir_all(folder.path("old/inner")).unwrap();
    fs::write(folder.path("old/inner/web.yaml"), format!("---\n{}\n", web("app:1", 10))).unwrap();
    fs::write(folder.path("new"), web("app:2", 10).to_string()).unwrap();
    for (setup, paths) in [("exec <new", "--from old -R --to -"), ("exec <old/inner/web.yaml", "--from - --to new")] {
        let ended = folder.spawn_in_shell(setup, &format!("rehearse {paths} -o json")).ended().await;
        assert_eq!(gist(&serde_json::from_str(&ended.stdout).unwrap()), "complete: web 8 13 20");
    }
}

#[tokio::test]
async fn nodes_in_the_input_replace_the_default_ones() {
    let daemon = workload("DaemonSet", "logs", "app:1", json!({}));
    let (two, added) = ([node("a", 1), node("b", 1)], [daemon.clone(), node("c", 1)]);
    assert_eq!(gist(&rehearse(&two, from_ref(&daemon), "").await), "complete: logs 0 2 10");
    assert_eq!(gist(&rehearse(&two, &added, "").await), "complete: logs 0 3 10");
    assert_eq!(gist(&rehearse(from_ref(&daemon), &two, "").await), "complete: logs 2 2 0");
    assert_eq!(gist(&rehearse(&two, from_ref(&daemon), "--nodes 3").await), "complete: logs 0 5 10");
    let report = rehearse(&[node("a", 3), web("app:1", 3)], &[web("app:2", 3)], "").await;
    assert_cause(&report, 0, "Too many pods");
}

#[tokio::test]
async fn a_dump_of_a_real_cluster_is_enough() {
    let folder = Folder::new();
    let dump = include_str!("dump.yaml");
    fs::write(folder.path("dump.yaml"), dump).unwrap();
    fs::write(folder.path("edited.yaml"), dump.replace("web:1", "web:2")).unwrap();
    let ended = folder.run("rehearse --from dump.yaml --to edited.yaml --start-delay 10s -o json").await;
    let report = serde_json::from_str(&ended.stdout).unwrap_or_else(|_| panic!("{ended:?}"));
    assert_eq!(gist(&report), "complete: web 2 3 20, db 1 1 0", "{ended:?}");
    assert!(["Cluster.db.example.com: skipped", "\"shopper\": made up"].iter().all(|it| ended.stderr.contains(it)));
}

#[tokio::test]
async fn rules_and_annotations_hold_over_the_delay_flag() {
    let folder = Folder::new();
    let spec = json!({"match": {"images": ["slow:*"]}, "pods": {"startDelay": "1m"}});
    let rule =
        json!({"apiVersion": "muster.sim/v1", "kind": "SimulationRule", "metadata": {"name": "00"}, "spec": spec});
    fs::write(folder.path("rules"), rule.to_string()).unwrap();
    let bare = |name: &str, image: &str| {
        with(
            workload("Deployment", name, image, json!({})),
            json!({"spec": {"template": {"metadata": {"annotations": null}}}}),
        )
    };
    let flags = format!("--start-delay 1500ms --rules {}", folder.path("rules").display());
    let report = rehearse(&[], &[bare("a", "app:1"), bare("b", "slow:1"), web("slow:1", 1)], &flags).await;
    assert_eq!(gist(&report), "complete: a 0 1 1.5, b 0 1 60, web 0 1 10");
}

#[tokio::test]
async fn bad_input_exits_with_2_and_names_the_cause() {
    let changed = |more: Value| vec![with(web("app:2", 3), more)];
    let widget = vec![json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "w"}})];
    for (to, flags, cause) in [
        (changed(json!({"metadata": {"name": null}})), "", "metadata.name: required"),
        (widget.clone(), "--context to.json", "--context or --rules cannot be applied"),
        (changed(json!({})), "--set a=b", "no path holds a Chart.yaml"),
        (changed(json!({})), "--max-pods strategy", "--min-available only"),
        (vec![], "", "--to has no objects"),
        (changed(json!({})), "--from missing.yaml", "missing.yaml"),
        (changed(json!({})), "--from - --to -", "only one path"),
        (changed(json!({})), "--rules to.json", "only SimulationRules"),
        (changed(json!({})), "--lose-node node-9@1s", "no node \"node-9\""),
        (changed(json!({})), "--lose-node node-1@2h", "--timeout"),
        (changed(json!({})), "--lose-node node-1@soon", "a time with its unit"),
        (changed(json!({})), "--min-available -1", "a count"),
        (changed(json!({})), "--min-available deploy/wbe=1", "deploy/wbe"),
        (changed(json!({})), "--timeout 0s", "above zero"),
    ] {
        let ended = run(&[web("app:1", 3)], &to, flags).await;
        assert!(ended.code == Some(2) && ended.stdout.is_empty() && ended.stderr.contains(cause), "{cause}: {ended:?}");
    }
    assert_eq!(gist(&rehearse(&[], &widget, "--skip-unknown-kinds").await), "complete: ");
}
