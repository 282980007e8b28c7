//! One line on standard error that says how far a long command has got. Only a terminal gets it.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish};

use crate::terminal;

const TICK: Duration = Duration::from_millis(100);

/// Dropping it clears the line, so drop it before anything else is printed.
pub struct Progress(ProgressBar);

impl Progress {
    pub fn new(text: &str) -> Self {
        let progress = Self(ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear));
        progress.show(|| text.to_owned());
        progress.0.enable_steady_tick(TICK);
        progress
    }

    pub fn show(&self, text: impl FnOnce() -> String) {
        self.0.set_message(terminal::plain(&text()).to_string());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_line_holds_the_newest_text_without_its_control_characters() {
        let progress = Progress::new("starting");
        progress.show(|| "2 of 3\x1b".to_owned());
        assert_eq!(progress.0.message(), "2 of 3\\u001b");
    }
}
