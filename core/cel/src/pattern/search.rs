//! Compiles a pattern's tree into instructions, and runs them over a text.
//!
//! The search follows every way through the pattern at once, one character at a time, and keeps those ways (threads) in
//! the order of preference. So it never backtracks, and takes at most the text's length times the program's. Of the
//! matches that start leftmost, it finds the one that a backtracking engine would.

use std::ops::Range;

use super::{
    class::Class,
    parse::{Look, Node},
};

/// After an instruction without a target comes the next one.
#[derive(Clone, Copy)]
pub enum Instruction {
    Character(u32),
    Class(u32),
    Look(Look),
    /// Goes on at both targets, and prefers the first.
    Fork(u32, u32),
    Jump(u32),
    Match,
}

pub fn compile(root: &Node) -> Vec<Instruction> {
    let mut program = Program(Vec::new());
    program.add(root);
    program.0.push(Instruction::Match);
    program.0.shrink_to_fit();
    program.0
}

struct Program(Vec<Instruction>);

impl Program {
    fn end(&self) -> u32 {
        self.0.len() as u32
    }

    /// Keeps a place for an instruction whose target is not known yet.
    fn reserve(&mut self) -> u32 {
        self.0.push(Instruction::Match);
        self.end() - 1
    }

    fn add(&mut self, node: &Node) {
        match node {
            Node::Character(code) => self.0.push(Instruction::Character(*code)),
            Node::Class(place) => self.0.push(Instruction::Class(*place)),
            Node::Look(look) => self.0.push(Instruction::Look(*look)),
            Node::Sequence(parts) => parts.iter().for_each(|part| self.add(part)),
            Node::Choice(choices) => self.add_choice(choices),
            Node::Repeat { inner, min, max, is_greedy } => self.add_repeat(inner, *min, *max, *is_greedy),
        }
    }

    fn add_choice(&mut self, choices: &[Node]) {
        let Some((last, others)) = choices.split_last() else { return };
        let mut exits = Vec::new();
        for choice in others {
            let fork = self.reserve();
            self.add(choice);
            exits.push(self.reserve());
            self.0[fork as usize] = Instruction::Fork(fork + 1, self.end());
        }
        self.add(last);
        for exit in exits {
            self.0[exit as usize] = Instruction::Jump(self.end());
        }
    }

    /// `x{2,4}` becomes `xx(x(x)?)?`, `x{2,}` becomes `xx+`, and `x*` becomes `(x+)?`.
    fn add_repeat(&mut self, inner: &Node, min: u32, max: Option<u32>, is_greedy: bool) {
        let fork = |more, done| if is_greedy { Instruction::Fork(more, done) } else { Instruction::Fork(done, more) };
        let mut optional_copies = Vec::new();
        let mut last_copy = self.end();
        for copy in 0..max.unwrap_or(min.max(1)) {
            if copy >= min {
                optional_copies.push(self.reserve());
            }
            last_copy = self.end();
            self.add(inner);
        }
        if max.is_none() {
            self.0.push(fork(last_copy, self.end() + 1));
        }
        for place in optional_copies {
            self.0[place as usize] = fork(place + 1, self.end());
        }
    }
}

/// One way through the pattern.
#[derive(Clone, Copy)]
struct Thread {
    instruction: u32,
    /// Where in the text its match would start.
    start: usize,
}

pub struct Search<'s> {
    program: &'s [Instruction],
    classes: &'s [Class],
    text: &'s str,
    steps_left: &'s mut u64,
    /// A number for the place in the text that threads are being gathered for.
    round: u32,
    /// For each instruction, the last round in which a thread reached it. A second thread there would add nothing.
    reached_in: Vec<u32>,
    /// The instructions that [`Self::gather`] has yet to follow.
    pending: Vec<u32>,
}

impl<'s> Search<'s> {
    /// Here and below, `None` means that the steps ran out.
    pub fn new(program: &'s [Instruction], classes: &'s [Class], text: &'s str, steps: &'s mut u64) -> Option<Self> {
        *steps = steps.checked_sub(program.len() as u64 / 32)?;
        let reached_in = vec![0; program.len()];
        Some(Self { program, classes, text, steps_left: steps, round: 0, reached_in, pending: Vec::new() })
    }

    /// The first match at or after an offset. If `any_will_do`, its end may not be the preferred one.
    pub fn find(&mut self, from: usize, any_will_do: bool) -> Option<Option<Range<usize>>> {
        let is_anchored = matches!(self.program[0], Instruction::Look(Look::TextStart));
        let mut found = None;
        let mut threads = Vec::new();
        let mut advanced = Vec::new();
        let mut at = from;
        self.round += 1;
        loop {
            if found.is_none() {
                self.gather(&mut threads, Thread { instruction: 0, start: at }, at)?;
            }
            let character = self.text[at..].chars().next();
            let after = at + character.map_or(0, char::len_utf8);
            self.round += 1;
            for thread in threads.drain(..) {
                let takes_character = match (self.program[thread.instruction as usize], character) {
                    (Instruction::Match, _) => {
                        // The threads after this one are less preferred, and are dropped.
                        found = Some(thread.start..at);
                        break;
                    }
                    (Instruction::Character(code), Some(character)) => code == u32::from(character),
                    (Instruction::Class(place), Some(character)) => {
                        let class = &self.classes[place as usize];
                        self.spend(class.effort(character))?;
                        class.contains(character)
                    }
                    _ => false,
                };
                if takes_character {
                    self.gather(&mut advanced, Thread { instruction: thread.instruction + 1, ..thread }, after)?;
                }
            }
            let is_settled = advanced.is_empty() && (found.is_some() || is_anchored);
            if is_settled || character.is_none() || (any_will_do && found.is_some()) {
                return Some(found);
            }
            std::mem::swap(&mut threads, &mut advanced);
            at = after;
        }
    }

    /// Follows a thread through forks, jumps and looks, and adds each place at which it waits for a character or ends.
    fn gather(&mut self, threads: &mut Vec<Thread>, from: Thread, at: usize) -> Option<()> {
        self.pending.push(from.instruction);
        while let Some(instruction) = self.pending.pop() {
            self.spend(1)?;
            if std::mem::replace(&mut self.reached_in[instruction as usize], self.round) == self.round {
                continue;
            }
            match self.program[instruction as usize] {
                Instruction::Fork(first, second) => self.pending.extend([second, first]),
                Instruction::Jump(target) => self.pending.push(target),
                Instruction::Look(look) if look.holds(self.text.as_bytes(), at) => self.pending.push(instruction + 1),
                Instruction::Look(_) => {}
                _ => threads.push(Thread { instruction, ..from }),
            }
        }
        Some(())
    }

    fn spend(&mut self, steps: u64) -> Option<()> {
        let left = self.steps_left.checked_sub(steps);
        *self.steps_left = left.unwrap_or(0);
        left.map(drop)
    }
}

impl Look {
    fn holds(self, text: &[u8], at: usize) -> bool {
        let before = text[..at].last();
        let after = text.get(at);
        let is_word = |byte: Option<&u8>| byte.is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
        match self {
            Self::TextStart => before.is_none(),
            Self::TextEnd => after.is_none(),
            Self::LineStart => before.is_none_or(|byte| *byte == b'\n'),
            Self::LineEnd => after.is_none_or(|byte| *byte == b'\n'),
            Self::WordBoundary => is_word(before) != is_word(after),
            Self::NoWordBoundary => is_word(before) == is_word(after),
        }
    }
}
