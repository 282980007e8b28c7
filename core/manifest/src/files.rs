//! Files, folders and standard input.

use std::{
    fs,
    io::{self, Read},
    path::{Path, PathBuf},
};

use crate::Report;

pub const MAX_FILE_BYTES: u64 = 64 << 20;
const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];

pub struct File {
    /// As messages name it.
    pub name: String,
    pub bytes: Vec<u8>,
}

/// Reads each path: `-` is standard input, and a folder is its YAML and JSON files in order of name.
pub fn read(paths: &[PathBuf], recursive: bool, report: &mut Report) -> Vec<File> {
    let mut reader = Reader { recursive, report, files: Vec::new() };
    for path in paths {
        let found = reader.files.len();
        if path.as_os_str() == "-" {
            reader.add("<stdin>".into(), Ok(io::stdin()));
        } else if path.to_str().is_some_and(|path| path.starts_with("http://") || path.starts_with("https://")) {
            reader.report.problem(path.display(), "Muster does not fetch URLs; pipe the download into -f -");
        } else if !path.is_dir() {
            reader.file(path);
        } else if let Err(error) = reader.folder(path) {
            reader.report.problem(path.display(), error);
        } else if reader.files.len() == found && !reader.report.has_problems() {
            reader.report.problem(path.display(), "the folder has no .yaml, .yml or .json file");
        }
    }
    reader.files
}

struct Reader<'a> {
    recursive: bool,
    report: &'a mut Report,
    files: Vec<File>,
}

impl Reader<'_> {
    fn folder(&mut self, folder: &Path) -> io::Result<()> {
        let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        paths.sort();
        // Editors, macOS and Git leave hidden files and folders that are no manifests.
        paths.retain(|path| !path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".")));
        for path in paths {
            if !path.is_dir() {
                if path
                    .extension()
                    .is_some_and(|given| EXTENSIONS.iter().any(|known| given.eq_ignore_ascii_case(known)))
                {
                    self.file(&path);
                }
            } else if !self.recursive {
                self.report.note(path.display(), "skipped this folder; -R reads folders within folders");
            } else if path.is_symlink() {
                self.report.note(path.display(), "skipped this link to a folder");
            } else {
                self.folder(&path)?;
            }
        }
        Ok(())
    }

    fn file(&mut self, path: &Path) {
        self.add(path.display().to_string(), fs::File::open(path));
    }

    fn add(&mut self, name: String, source: io::Result<impl Read>) {
        let mut bytes = Vec::new();
        match source.and_then(|source| source.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)) {
            Ok(length) if length as u64 > MAX_FILE_BYTES => {
                self.report.problem(name, format!("the file is over the limit of {} MiB", MAX_FILE_BYTES >> 20));
            }
            Ok(_) => self.files.push(File { name, bytes }),
            Err(error) => self.report.problem(name, error),
        }
    }
}
