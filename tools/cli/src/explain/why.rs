//! `muster why`.

use std::process::ExitCode;

use anyhow::Context;
use muster_client::Client;
use muster_explain::{Explainer, Refusal, Trial};
use muster_grpc::from_grpc;
use muster_model::{Reason, Status, Time};
use muster_proto::{BatchRequest, CreateRequest, Parking, Write, write::Request, write_result::Outcome};

use super::{
    Mirror, Output,
    subject::{self, Place},
};
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// The object, as in deploy/web or deploy web
    #[arg(value_name = "KIND/NAME", required = true, num_args = 1..=2)]
    object: Vec<String>,
    /// The form of the answer
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Output,
    #[command(flatten)]
    place: Place,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (kind, name) = subject::split(&args.object)?;
    let name = name.context("name one object as KIND/NAME, such as deploy/web")?;
    let (client, namespace) = args.place.find()?;
    let target = subject::resolve(&client, kind, &namespace, name).await?;
    let snapshot = Mirror::open(&client, muster_explain::sources()).await?.snapshot;

    let mut explainer = Explainer::new(&snapshot, Time::wall_clock());
    // The first answer only shows which creates are in question.
    explainer.why(&target);
    for Trial { owner, creates } in explainer.take_trials() {
        if let Ok(refusal) = first_refusal(&client, creates).await {
            explainer.note_trial(owner, refusal);
        }
    }
    let explanation = explainer.why(&target).ok_or_else(|| subject::not_found(&snapshot, &target))?;
    terminal::say(&match args.output {
        Output::Text => explanation.to_string(),
        Output::Json => serde_json::to_string_pretty(&explanation)?,
    });
    Ok(if explanation.healthy { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Fails if the store gives no verdict on the objects themselves, as when it would have to call a webhook.
async fn first_refusal(client: &Client, creates: Vec<CreateRequest>) -> anyhow::Result<Option<Refusal>> {
    let write = |create| Write { request: Some(Request::Create(create)), after_previous: false };
    let writes = creates.into_iter().map(write).collect();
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
