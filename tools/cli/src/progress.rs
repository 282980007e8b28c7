//! One line on standard error that says how far a long command has got. Only a terminal gets it.

use std::{
    io::{self, IsTerminal, Write},
    sync::mpsc::{self, Receiver, RecvTimeoutError, Sender},
    thread::{self, JoinHandle},
    time::Duration,
};

use crate::terminal;

/// A command that is quicker than this shows nothing.
const QUIET_TICKS: usize = 3;
const TICK: Duration = Duration::from_millis(100);
const CLEAR_LINE: &str = "\r\x1b[K";

/// Dropping it clears the line, so drop it before anything else is printed.
pub struct Progress(Option<(Sender<String>, JoinHandle<()>)>);

impl Progress {
    pub fn new(text: &str) -> Self {
        let is_wanted = io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb");
        let ((sender, texts), first) = (mpsc::channel(), text.to_owned());
        let painter = is_wanted.then(|| thread::Builder::new().spawn(move || paint(first, &texts, io::stderr())).ok());
        Self(painter.flatten().map(|painter| (sender, painter)))
    }

    pub fn show(&self, text: impl FnOnce() -> String) {
        if let Some((sender, _)) = &self.0 {
            sender.send(text()).ok();
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((sender, painter)) = self.0.take() {
            drop(sender);
            painter.join().ok();
        }
    }
}

fn paint(mut text: String, texts: &Receiver<String>, mut out: impl Write) {
    let (began, mut ticks) = (std::time::Instant::now(), 0);
    loop {
        match texts.recv_timeout(TICK) {
            Ok(newer) => text = newer,
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => break,
        }
        let due = began.elapsed().div_duration_f32(TICK) as usize;
        if std::mem::replace(&mut ticks, due) < due && due >= QUIET_TICKS {
            write!(out, "{CLEAR_LINE}{} {}", ['|', '/', '-', '\\'][due % 4], terminal::plain(&text)).ok();
        }
    }
    if ticks >= QUIET_TICKS {
        write!(out, "{CLEAR_LINE}").ok();
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[test]
    fn the_line_shows_the_newest_text_and_is_cleared_at_the_end() {
        let ((sender, texts), (mut screen, out)) = (mpsc::channel(), io::pipe().unwrap());
        sender.send("2 of 3\x1b".to_owned()).unwrap();
        thread::spawn(move || paint("starting".into(), &texts, out));
        let mut shown = vec![0];
        screen.read_exact(&mut shown).unwrap();
        drop(sender);
        screen.read_to_end(&mut shown).unwrap();
        assert!(String::from_utf8(shown).unwrap().ends_with(" 2 of 3\\u001b\r\x1b[K"));
    }
}
