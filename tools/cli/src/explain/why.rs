//! `muster why`.

use std::{fmt::Display, process::ExitCode};

use anyhow::{Context, ensure};
use muster_client::Client;
use muster_explain::{Explainer, Refusal, Snapshot, Trial};
use muster_grpc::from_grpc;
use muster_model::{Reason, Status, Time};
use muster_proto::{BatchRequest, Parking, Write, write_result::Outcome};
use serde::Serialize;

use super::{
    Mirror, Output,
    subject::{self, Place},
};
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// The object, as in deploy/web or deploy web [default: the whole namespace]
    #[arg(value_name = "KIND/NAME", num_args = 0..=2)]
    object: Vec<String>,
    /// Cover every namespace, and the cluster-wide objects
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// The form of the answer
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Output,
    #[command(flatten)]
    place: Place,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let is_healthy = if args.object.is_empty() { survey(&args).await? } else { explain(&args).await? };
    Ok(if is_healthy { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Answers for a namespace or the cluster, and returns whether it is healthy.
async fn survey(args: &Args) -> anyhow::Result<bool> {
    let (client, namespace) = args.place.find()?;
    let namespace = if args.all_namespaces { "" } else { &namespace };
    let snapshot = Mirror::open(&client, muster_explain::sources()).await?.snapshot;
    subject::check_namespace(&snapshot, namespace)?;
    let survey = ask(&client, &snapshot, |explainer| explainer.survey(namespace)).await;
    print(&survey, args.output)?;
    Ok(survey.healthy)
}

/// Answers for one object, and returns whether it is healthy.
async fn explain(args: &Args) -> anyhow::Result<bool> {
    let (kind, name) = subject::split(&args.object)?;
    let name = name.context("name one object as KIND/NAME, such as deploy/web, or none for the whole namespace")?;
    ensure!(!args.all_namespaces, "an object cannot be named across all namespaces; leave out -A");
    let (client, namespace) = args.place.find()?;
    let target = subject::resolve(&client, kind, &namespace, name).await?;
    let snapshot = Mirror::open(&client, muster_explain::sources()).await?.snapshot;
    let explanation = ask(&client, &snapshot, |explainer| explainer.why(&target)).await;
    let explanation = explanation.ok_or_else(|| subject::not_found(&snapshot, &target))?;
    print(&explanation, args.output)?;
    Ok(explanation.healthy)
}

/// Asks twice. The first answer only shows which writes are in question, and those are then tried in dry runs.
async fn ask<T>(client: &Client, snapshot: &Snapshot, question: impl Fn(&Explainer) -> T) -> T {
    let mut explainer = Explainer::new(snapshot, Time::wall_clock());
    question(&explainer);
    for Trial { key, writes } in explainer.take_trials() {
        if let Ok(refusal) = first_refusal(client, writes).await {
            explainer.note_trial(key, refusal);
        }
    }
    question(&explainer)
}

fn print(answer: &(impl Display + Serialize), output: Output) -> serde_json::Result<()> {
    terminal::say(&match output {
        Output::Text => answer.to_string(),
        Output::Json => serde_json::to_string_pretty(answer)?,
    });
    Ok(())
}

/// Fails if the store gives no verdict on the objects themselves, as when it would have to call a webhook.
async fn first_refusal(client: &Client, writes: Vec<Write>) -> anyhow::Result<Option<Refusal>> {
    // A batch that may not wait calls nobody.
    let batch = BatchRequest { writes, parking: Parking::Never.into(), ..BatchRequest::default() };
    let response = client.store().batch(batch).await.map_err(|error| from_grpc(&error))?.into_inner();
    for result in response.results {
        let Some(Outcome::Failed(failure)) = result.outcome else { continue };
        let status = Status::from(failure);
        let is_verdict = status.refuser.is_some() || matches!(status.reason, Reason::Forbidden | Reason::Invalid);
        return if is_verdict { Ok(Some(status.into())) } else { Err(status.into()) };
    }
    Ok(None)
}
