//! Puts the lines of a watch together again from the pieces in which its body comes.

/// It holds the start of a line whose end has yet to come.
#[derive(Default)]
pub struct Lines(Vec<u8>);

impl Lines {
    /// The lines that this piece completes, each with its line break.
    pub fn feed(&mut self, piece: &[u8]) -> Vec<Vec<u8>> {
        let mut lines = Vec::new();
        for part in piece.split_inclusive(|&byte| byte == b'\n') {
            self.0.extend_from_slice(part);
            if self.0.ends_with(b"\n") {
                lines.push(std::mem::take(&mut self.0));
            }
        }
        lines
    }
}
