//! The stand-in's own settings. They are variables, because a suite fixes the flags and passes its environment on.

use std::env::{self, VarError};

use anyhow::{Context, anyhow, bail};
use muster_cluster::{Options, controller_names};

use super::arguments::{Arguments, boolean};
use crate::{flags, terminal};

const GO_ON: &str = "MUSTER_IGNORE_UNSUPPORTED_FLAGS";

/// A bare cluster, with what the variables add to it.
pub fn options() -> anyhow::Result<Options> {
    Ok(Options {
        bare: true,
        with: read("MUSTER_CONTROLLERS", controllers)?.unwrap_or_default(),
        nodes: read("MUSTER_NODES", node_count)?.unwrap_or(0),
        speed: read("MUSTER_SPEED", flags::speed)?.unwrap_or(1.0),
        webhook_hosts: read("MUSTER_WEBHOOK_HOSTS", |text| list(text, flags::host))?.unwrap_or_default(),
        ..Options::default()
    })
}

/// Stops the start if any flag cannot be honoured. A warning would not do, since suites hide this program's output.
pub fn settle_objections(arguments: Arguments) -> anyhow::Result<()> {
    let goes_on = read(GO_ON, boolean)?.unwrap_or(false);
    let objections = arguments.into_objections();
    if objections.is_empty() {
        return Ok(());
    }
    let lines: String = objections.iter().map(|objection| format!("\n  {}", terminal::plain(objection))).collect();
    if !goes_on {
        bail!("Muster cannot honour these flags:{lines}\nSet {GO_ON}=true to start without them.");
    }
    terminal::complain(&format!("warning: starting without these flags:{lines}"));
    Ok(())
}

/// An empty variable is as none.
fn read<T>(name: &str, parse: impl FnOnce(&str) -> anyhow::Result<T>) -> anyhow::Result<Option<T>> {
    match env::var(name) {
        Err(VarError::NotPresent) => Ok(None),
        Err(error) => Err(anyhow!("{name}: {error}")),
        Ok(text) if text.trim().is_empty() => Ok(None),
        Ok(text) => parse(text.trim()).map(Some).with_context(|| format!("{name}={text}")),
    }
}

fn list(text: &str, parse: fn(&str) -> anyhow::Result<String>) -> anyhow::Result<Vec<String>> {
    text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(parse).collect()
}

fn controllers(text: &str) -> anyhow::Result<Vec<String>> {
    if text == "none" { Ok(Vec::new()) } else { list(text, controller) }
}

fn controller(name: &str) -> anyhow::Result<String> {
    let names: Vec<_> = controller_names().collect();
    anyhow::ensure!(names.contains(&name), "{name:?} is not a controller; give any of {}", names.join(", "));
    Ok(name.into())
}

fn node_count(text: &str) -> anyhow::Result<u32> {
    let count = text.parse().ok().filter(|count| i64::from(*count) <= flags::MAX_NODES);
    count.with_context(|| format!("expected a number from 0 to {}", flags::MAX_NODES))
}
