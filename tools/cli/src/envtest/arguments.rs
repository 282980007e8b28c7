//! A command line in the forms that Go programs take: `--name=value`, `--name value`, `-v 3`, or a switch alone.
//!
//! Suites pass any of kube-apiserver's flags, and some of them twice. So the flags are first gathered by name, each part of
//! the stand-in takes those that it honours, and what is left is judged together.

use std::{collections::BTreeMap, ffi::OsString, fmt::Display};

use anyhow::{anyhow, bail};

#[derive(Default)]
pub struct Arguments {
    values: BTreeMap<String, Vec<String>>,
    /// Each is a flag as it was given, and why Muster cannot do as it says.
    objections: Vec<String>,
}

impl Arguments {
    pub fn parse(words: impl Iterator<Item = OsString>) -> anyhow::Result<Self> {
        let words = words.map(|word| word.into_string().map_err(|word| anyhow!("{word:?} is not valid Unicode")));
        let mut words = words.collect::<anyhow::Result<Vec<_>>>()?.into_iter().peekable();
        let mut arguments = Self::default();
        while let Some(word) = words.next() {
            // envtest's older templates leave empty words.
            if word.is_empty() {
                continue;
            }
            if !word.starts_with('-') {
                bail!("{word:?} is not a flag");
            }
            let (name, value) = match word.split_once('=') {
                Some((name, value)) => (name, value.to_owned()),
                None => {
                    let value = words.next_if(|next| !next.is_empty() && !next.starts_with('-'));
                    (word.as_str(), value.unwrap_or_else(|| "true".into()))
                }
            };
            arguments.values.entry(name.trim_start_matches('-').replace('_', "-")).or_default().push(value);
        }
        Ok(arguments)
    }

    pub fn has(&self, name: &str) -> bool {
        self.values.contains_key(name)
    }

    /// Every value that the flag was given.
    pub fn take_all(&mut self, name: &str) -> Vec<String> {
        self.values.remove(name).unwrap_or_default()
    }

    /// The last value wins, and an empty one is as none.
    pub fn take(&mut self, name: &str) -> Option<String> {
        self.take_all(name).pop().filter(|value| !value.is_empty())
    }

    pub fn take_with<T, E: Display>(
        &mut self,
        name: &str,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> anyhow::Result<Option<T>> {
        self.take(name).map(|value| parse(&value).map_err(|why| anyhow!("--{name}={value}: {why}"))).transpose()
    }

    /// The items between commas, of all the times that the flag was given.
    pub fn take_list(&mut self, name: &str) -> Vec<String> {
        let values = self.take_all(name);
        let items = values.iter().flat_map(|value| value.split(',')).map(str::trim);
        items.filter(|item| !item.is_empty()).map(String::from).collect()
    }

    /// A list of `NAME=true` and `NAME=false`. A name alone is switched on, and the last word on a name wins.
    pub fn take_switches(&mut self, name: &str) -> anyhow::Result<BTreeMap<String, bool>> {
        let parse = |item: String| {
            let (key, value) = item.split_once('=').unwrap_or((&item, "true"));
            let is_on = boolean(value.trim()).map_err(|why| anyhow!("--{name}={item}: {why}"))?;
            Ok((key.trim().to_owned(), is_on))
        };
        self.take_list(name).into_iter().map(parse).collect()
    }

    /// The flags that nothing has taken, each with its last value.
    pub fn take_rest(&mut self) -> Vec<(String, String)> {
        let rest = std::mem::take(&mut self.values);
        rest.into_iter().map(|(name, mut values)| (name, values.pop().unwrap_or_default())).collect()
    }

    /// Notes a flag that would change behaviour in a way that Muster cannot follow.
    pub fn object(&mut self, name: &str, value: &str, why: &str) {
        self.objections.push(format!("--{name}={value}: {why}"));
    }

    pub fn into_objections(self) -> Vec<String> {
        self.objections
    }
}

/// The spellings that Go takes.
pub fn boolean(text: &str) -> anyhow::Result<bool> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Ok(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Ok(false),
        _ => bail!("expected true or false"),
    }
}

#[cfg(test)]
impl Arguments {
    pub fn of(line: &str) -> Self {
        Self::parse(line.split(' ').map(OsString::from)).unwrap()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_are_read_in_each_of_gos_forms() {
        let mut arguments = Arguments::of("--a=1 --a 2 --on  -v 3 --cert_dir=x=y --list=p,,q --list r --last");
        assert_eq!(arguments.take("a").unwrap(), "2");
        assert_eq!(arguments.take("cert-dir").unwrap(), "x=y");
        assert_eq!(arguments.take_list("list"), ["p", "q", "r"]);
        let rest = [("last", "true"), ("on", "true"), ("v", "3")].map(|(name, value)| (name.into(), value.into()));
        assert_eq!(arguments.take_rest(), rest);
    }

    #[test]
    fn what_cannot_be_read_is_named() {
        let stray = Arguments::parse(["--a=1", "stray"].into_iter().map(OsString::from));
        assert_eq!(stray.err().unwrap().to_string(), r#""stray" is not a flag"#);
        let unclear = Arguments::of("--gates=A=maybe").take_switches("gates");
        assert_eq!(unclear.unwrap_err().to_string(), "--gates=A=maybe: expected true or false");
    }
}
