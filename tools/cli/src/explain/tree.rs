//! `muster tree`.

use std::{
    io::{self, IsTerminal, Write},
    process::ExitCode,
    time::Duration,
};

use anyhow::ensure;
use muster_client::Client;
use muster_explain::{Explainer, Health, Node, Scope, Snapshot};
use muster_model::{Status, Time};
use muster_proto::Source;
use tokio::time::{Instant, sleep, timeout_at};

use super::{
    Mirror, Output,
    subject::{self, Place},
};
use crate::{signals, terminal};

/// Changes are gathered for this long, so that a busy cluster is not drawn for each.
const FRAME: Duration = Duration::from_millis(100);
/// How long a watch tries to find the store again, as it must after a restart or a failover.
const PATIENCE: Duration = Duration::from_secs(10);
const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

#[derive(clap::Args)]
pub struct Args {
    /// The object at the top, as in deploy/web, or a kind [default: the whole namespace]
    #[arg(value_name = "KIND/NAME", num_args = 0..=2)]
    object: Vec<String>,
    /// Show every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// Draw the tree again whenever it changes, until interrupted
    #[arg(short, long)]
    watch: bool,
    /// The form of the tree
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Output,
    #[command(flatten)]
    place: Place,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let interrupted = args.watch.then(signals::interrupted).transpose()?;
    let named = (!args.object.is_empty()).then(|| subject::split(&args.object)).transpose()?;
    let (client, namespace) = args.place.find()?;
    let namespace = if args.all_namespaces { String::new() } else { namespace };
    let (scope, namespace) = scope_of(&client, named, namespace).await?;
    let sources = vec![Source { resource: "*".into(), namespace: namespace.clone(), ..Source::default() }];
    let mirror = Mirror::open(&client, sources.clone()).await?;
    if let Scope::Object(target) = &scope {
        ensure!(mirror.snapshot.find(target).is_some(), subject::not_found(&mirror.snapshot, target));
    }
    subject::check_namespace(&mirror.snapshot, &namespace)?;

    let view = View { scope, output: args.output, shows_namespaces: namespace.is_empty() };
    match interrupted {
        None => drop(io::stdout().write_all(view.draw(&mirror.snapshot).as_bytes())),
        Some(interrupted) => tokio::select! {
            ended = watch(&view, mirror, &client, &sources) => ended?,
            () = interrupted => {}
        },
    }
    Ok(ExitCode::SUCCESS)
}

/// With the namespace to read, which is empty for all.
async fn scope_of(
    client: &Client,
    named: Option<(&str, Option<&str>)>,
    namespace: String,
) -> anyhow::Result<(Scope, String)> {
    let Some((kind, name)) = named else {
        return Ok((
            if namespace.is_empty() { Scope::Cluster } else { Scope::Namespace((&namespace).into()) },
            namespace,
        ));
    };
    ensure!(name.is_none() || !namespace.is_empty(), "an object cannot be named across all namespaces; leave out -A");
    let target = subject::resolve(client, kind, &namespace, name.unwrap_or_default()).await?;
    let namespace = target.namespace.to_string();
    Ok(match name {
        Some(name) if target.kind == "Namespace" && target.group.is_empty() => {
            (Scope::Namespace(name.into()), name.into())
        }
        Some(_) => (Scope::Object(target), namespace),
        None => (Scope::Kind(target), namespace),
    })
}

/// Ends when nobody reads any more.
async fn watch(view: &View, mut mirror: Mirror, client: &Client, sources: &[Source]) -> Result<(), Status> {
    let (before, after) = if io::stdout().is_terminal() { (CLEAR_SCREEN, "") } else { ("", "\n") };
    let mut shown = String::new();
    loop {
        let frame = view.draw(&mirror.snapshot);
        if frame != shown && io::stdout().write_all([before, &frame, after].concat().as_bytes()).is_err() {
            return Ok(());
        }
        shown = frame;
        if gather(&mut mirror).await.is_err() {
            mirror = reopen(client, sources).await?;
        }
    }
}

async fn gather(mirror: &mut Mirror) -> Result<(), Status> {
    mirror.advance().await?;
    let end = Instant::now() + FRAME;
    while Instant::now() < end
        && let Ok(advanced) = timeout_at(end, mirror.advance()).await
    {
        advanced?;
    }
    Ok(())
}

async fn reopen(client: &Client, sources: &[Source]) -> Result<Mirror, Status> {
    let end = Instant::now() + PATIENCE;
    loop {
        match Mirror::open(client, sources.to_vec()).await {
            Err(_) if Instant::now() < end => sleep(FRAME).await,
            opened => return opened,
        }
    }
}

struct View {
    scope: Scope,
    output: Output,
    shows_namespaces: bool,
}

impl View {
    fn draw(&self, snapshot: &Snapshot) -> String {
        let roots = Explainer::new(snapshot, Time::wall_clock()).tree(&self.scope);
        match (self.output, &self.scope) {
            (Output::Json, _) => terminal::plain(&serde_json::json!(roots).to_string()) + "\n",
            (_, Scope::Object(target)) if roots.is_empty() => terminal::plain(&format!("{target} is gone.")) + "\n",
            _ if roots.is_empty() => "Nothing was found.\n".into(),
            _ => self.table(&roots),
        }
    }

    fn table(&self, roots: &[Node]) -> String {
        let heading = ["NAMESPACE", "OBJECT", "REVISION", "STATE"].map(String::from);
        let mut rows = vec![Row { cells: heading, health: None }];
        roots.iter().for_each(|root| add_rows(root, "", "", "", &mut rows));
        let width = |column: usize| rows.iter().map(|row| row.cells[column].chars().count()).max().unwrap_or(0) + 3;
        let widths = [0, 1, 2].map(width);
        let is_coloured = terminal::has_colour();
        let line = |Row { cells: [before @ .., state], health }: &Row| {
            let columns = before.iter().zip(widths).skip(usize::from(!self.shows_namespaces));
            let padded: String = columns.map(|(cell, width)| format!("{cell:width$}")).collect();
            match health.filter(|_| is_coloured && !state.is_empty()) {
                Some(health) => format!("{padded}\x1b[{}m{state}\x1b[0m\n", colour_of(health)),
                None => format!("{}\n", [&padded, state.as_str()].concat().trim_end()),
            }
        };
        rows.iter().map(line).collect()
    }
}

struct Row {
    cells: [String; 4],
    health: Option<Health>,
}

/// `branch` leads to the node, `trunk` passes it, and `twig` leads to the line for the Pods folded into it.
fn add_rows(node: &Node, branch: &str, trunk: &str, twig: &str, rows: &mut Vec<Row>) {
    let mut add = |label: String| {
        let cells = [&node.object.namespace, label.as_str(), node.revision.as_deref().unwrap_or_default(), &node.state];
        rows.push(Row { cells: cells.map(terminal::plain), health: Some(node.health) });
    };
    add(format!("{branch}{}", node.object));
    if node.like > 0 {
        add(format!("{twig}and {} more Pods", node.like));
    }
    for (place, child) in node.children.iter().enumerate() {
        let (twig, below) = if place + 1 == node.children.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
        let branch = if child.like > 0 { "├─ " } else { twig };
        let [branch, below, twig] = [branch, below, twig].map(|part| format!("{trunk}{part}"));
        add_rows(child, &branch, &below, &twig, rows);
    }
}

fn colour_of(health: Health) -> u8 {
    match health {
        Health::Healthy => 32,
        Health::Progressing => 33,
        Health::Failing => 31,
    }
}
