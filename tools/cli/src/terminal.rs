//! Output for people. Names, paths and messages come from users, so their control characters never reach the terminal.

use std::io::{self, IsTerminal, Write};

/// The text on one line, with control characters written out as JSON would write them.
pub fn plain(text: &str) -> String {
    let reorders_text = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let is_refused_by_xml = |c| matches!(c, '\u{fffe}' | '\u{ffff}');
    let mut line = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || reorders_text(c) || is_refused_by_xml(c) {
            line.push_str(&format!("\\u{:04x}", u32::from(c)));
        } else {
            line.push(c);
        }
    }
    line
}

/// Whether standard output is a terminal whose user has not turned colour off.
pub fn has_colour() -> bool {
    let variable = |name| std::env::var_os(name).unwrap_or_default();
    io::stdout().is_terminal() && variable("NO_COLOR").is_empty() && variable("TERM") != "dumb"
}

/// Prints lines to standard output.
pub fn say(text: &str) {
    print_lines(io::stdout(), text);
}

/// Prints a line to standard output, in green or in red.
pub fn say_verdict(line: &str, is_good: bool) {
    match has_colour() {
        true => drop(writeln!(io::stdout(), "\x1b[1;{}m{}\x1b[0m", if is_good { 32 } else { 31 }, plain(line))),
        false => say(line),
    }
}

/// Prints lines to standard error.
pub fn complain(text: &str) {
    print_lines(io::stderr(), text);
}

fn print_lines(mut out: impl Write, text: &str) {
    let lines: String = text.split('\n').map(|line| plain(line) + "\n").collect();
    // A closed pipe is no reason to stop a cluster.
    out.write_all(lines.as_bytes()).ok();
}

/// The text as one word of a shell command.
pub fn shell_word(text: &str) -> String {
    if !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "/._-:,".contains(c)) {
        text.into()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_written_out() {
        assert_eq!(plain("a\x1b[2J\r\n\u{9b}\u{202e}é"), r"a\u001b[2J\u000d\u000a\u009b\u202eé");
    }

    #[test]
    fn a_path_is_quoted_only_when_a_shell_needs_it() {
        assert_eq!(shell_word("/home/é/.muster/kube-config"), "/home/é/.muster/kube-config");
        assert_eq!(shell_word("/my $files/it's"), r"'/my $files/it'\''s'");
    }
}
