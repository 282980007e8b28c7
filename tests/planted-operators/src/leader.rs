//! Leader election with a Lease. It is never released, so a check that waited for it to expire would be slow.

use std::time::Duration;

use k8s_openapi::{
    api::coordination::v1::{Lease, LeaseSpec},
    apimachinery::pkg::apis::meta::v1::MicroTime,
};
use kube::{Api, Client, api::PostParams, core::ObjectMeta};
use tokio::time::{Instant, sleep};

use crate::{HOME, Outcome, now};

const NAME: &str = "database-operator";
const LEASE_SECONDS: i32 = 60;
/// A leader that cannot renew stops well before another may take over.
const RENEW_DEADLINE: Duration = Duration::from_secs(40);
const RETRY_PERIOD: Duration = Duration::from_millis(500);

pub async fn acquire(client: &Client, identity: &str) {
    while !matches!(try_to_lead(client, identity).await, Ok(true)) {
        sleep(RETRY_PERIOD).await;
    }
}

/// Renews the Lease, and fails once the lead is lost.
pub async fn keep(client: &Client, identity: &str) -> Outcome {
    let mut renewed = Instant::now();
    while renewed.elapsed() < RENEW_DEADLINE {
        sleep(RETRY_PERIOD).await;
        match try_to_lead(client, identity).await {
            Ok(true) => renewed = Instant::now(),
            Ok(false) => break,
            Err(error) => eprintln!("cannot renew the Lease: {error}"),
        }
    }
    Err("the lead is lost".into())
}

async fn try_to_lead(client: &Client, identity: &str) -> kube::Result<bool> {
    let leases = Api::<Lease>::namespaced(client.clone(), HOME);
    let spec = Some(LeaseSpec {
        holder_identity: Some(identity.to_owned()),
        lease_duration_seconds: Some(LEASE_SECONDS),
        renew_time: Some(MicroTime(now())),
        ..LeaseSpec::default()
    });
    match leases.get_opt(NAME).await? {
        Some(lease) if lease.spec.as_ref().is_some_and(|held| is_held_by_another(held, identity)) => return Ok(false),
        Some(lease) => leases.replace(NAME, &PostParams::default(), &Lease { spec, ..lease }).await?,
        None => {
            let metadata = ObjectMeta { name: Some(NAME.to_owned()), ..ObjectMeta::default() };
            leases.create(&PostParams::default(), &Lease { metadata, spec }).await?
        }
    };
    Ok(true)
}

fn is_held_by_another(lease: &LeaseSpec, identity: &str) -> bool {
    let renewed = lease.renew_time.as_ref().map_or(0, |time| time.0.as_second());
    let expires = renewed + i64::from(lease.lease_duration_seconds.unwrap_or(0));
    let is_another = lease.holder_identity.as_deref().is_some_and(|holder| !holder.is_empty() && holder != identity);
    is_another && now().as_second() < expires
}
