//! An ext4 file system whose power can be cut.
//!
//! It lies in an image file behind a loop device. The image has only what the kernel has sent to the device, so a
//! copy of it is what a disk would hold if the power went at that moment.

use std::{fs, path::PathBuf, process::Command};

use tempfile::TempDir;

pub struct Disk(TempDir);

impl Disk {
    pub fn new() -> Self {
        let disk = Self(TempDir::new().unwrap());
        disk.run("mkdir mounted && truncate -s 256M image");
        disk.run("mkfs.ext4 -q -E lazy_itable_init=0,lazy_journal_init=0 image");
        disk.mount();
        disk
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("mounted").join(name)
    }

    /// Loses all that has not reached the device, and mounts what is left. No process may be using the disk.
    pub fn cut_power(&self) {
        let device = self.run("findmnt --noheadings --output MAJ:MIN mounted");
        let activity = || fs::read_to_string(format!("/sys/dev/block/{}/stat", device.trim())).unwrap();
        // A copy that is made while the device takes a write could mix two moments.
        let has_copy = (0..100).any(|_| {
            let before = activity();
            self.run("cp --sparse=always image left");
            let requests_in_flight = before.split_whitespace().nth(8);
            requests_in_flight == Some("0") && activity() == before
        });
        assert!(has_copy, "the device never came to rest");
        self.run("umount mounted && mv left image");
        self.mount();
    }

    /// Runs a shell command beside the image, and gives what it printed.
    pub fn run(&self, command: &str) -> String {
        let output = Command::new("sh").args(["-c", command]).current_dir(&self.0).output().unwrap();
        assert!(output.status.success(), "{command}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// With so long between its own commits, ext4 makes durable only what it is asked to.
    fn mount(&self) {
        self.run("mount -o loop,commit=600,noauto_da_alloc image mounted");
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        drop(Command::new("umount").arg("--lazy").arg(self.path("")).status());
    }
}
