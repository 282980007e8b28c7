//! Numbers a controller's sources, so that the reflector keeps a small number with each object and not a name.

use crate::Source;

/// A source's number, which stays the same for as long as its controller runs.
pub(crate) type Slot = usize;

/// The names of the sources that a controller has ever asked for, indexed by slot.
pub(crate) struct Slots<I>(Vec<I>);

impl<I: PartialEq> Slots<I> {
    pub fn new() -> Self {
        Self(Vec::new())
    }

    /// Puts each source in its slot, and gives a new name the next one. A slot whose name is absent is switched off.
    pub fn arrange(&mut self, named: Vec<(I, Source)>) -> Vec<Source> {
        let mut sources = vec![Source::OFF; self.0.len()];
        for (name, source) in named {
            match self.0.iter().position(|known| *known == name) {
                Some(slot) => sources[slot] = source,
                None => {
                    self.0.push(name);
                    sources.push(source);
                }
            }
        }
        sources
    }

    pub fn name(&self, slot: Slot) -> Option<&I> {
        self.0.get(slot)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_keeps_its_slot_wherever_it_is_listed() {
        let named = |name| (name, Source::resource(name));
        let mut slots = Slots::new();
        slots.arrange(vec![named("pods"), named("nodes")]);
        let sources = slots.arrange(vec![named("secrets"), named("nodes")]);
        assert_eq!(sources, [Source::OFF, Source::resource("nodes"), Source::resource("secrets")]);
        assert_eq!(slots.name(0), Some(&"pods"), "its objects must still be told to leave");
    }
}
