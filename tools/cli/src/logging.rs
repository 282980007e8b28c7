//! Structured logs on standard error.

use std::io::{self, Write};

use clap::ValueEnum;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::{Layer, filter::Targets, fmt, layer::SubscriberExt, util::SubscriberInitExt};

use crate::terminal;

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Logging")]
pub struct Args {
    /// The least severe messages to log
    #[arg(long, global = true, env = "MUSTER_LOG_LEVEL", value_name = "LEVEL", default_value = "warn")]
    log_level: Level,
    /// How each message is written
    #[arg(long, global = true, env = "MUSTER_LOG_FORMAT", value_name = "FORMAT", default_value = "text")]
    log_format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Level {
    Error,
    Warn,
    Info,
    Debug,
    Trace,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

impl Args {
    pub fn start(&self) {
        let level = match self.log_level {
            Level::Error => LevelFilter::ERROR,
            Level::Warn => LevelFilter::WARN,
            Level::Info => LevelFilter::INFO,
            Level::Debug => LevelFilter::DEBUG,
            Level::Trace => LevelFilter::TRACE,
        };
        // The HTTP libraries log every frame, headers and all, so only their warnings get through.
        let filter = Targets::new().with_default(level.min(LevelFilter::WARN)).with_target("muster", level);
        let filter = filter.with_target("tower_http", level);
        let layer = fmt::layer().with_ansi(false).with_writer(|| OneLine);
        let layer = match self.log_format {
            Format::Text => layer.boxed(),
            Format::Json => layer.json().flatten_event(true).with_span_list(false).boxed(),
        };
        tracing_subscriber::registry().with(layer).with(filter).init();
    }
}

/// Keeps each record, which arrives in one write, on one line whatever its fields hold.
struct OneLine;

impl Write for OneLine {
    fn write(&mut self, record: &[u8]) -> io::Result<usize> {
        terminal::complain(&terminal::plain(String::from_utf8_lossy(record).trim_end_matches('\n')));
        Ok(record.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
