//! The operator's process, and all that it starts.
//!
//! No process may outlive the check, even if the check is killed outright. So a small shell stands guard. It leads the
//! operator's process group and reads a pipe from the check. When that pipe closes, for whatever reason, it kills them all.

use std::{
    ffi::OsString,
    io::{self, BufRead, BufReader, PipeReader, Read, Write},
    os::unix::process::CommandExt,
    path::Path,
    process::{Child, Command, ExitStatus, Stdio},
    thread::{self, JoinHandle},
};

use anyhow::Context;

use crate::record::Recorder;

/// A line on its input asks the group to end. A process that has left the group is found by the run's own `KUBECONFIG`,
/// which is `$1`, on systems that have `/proc`.
const GUARD: &str = r#"
trap '' HUP INT TERM
while read -r _; do kill -s TERM 0; done
for file in $(grep -lsF -e "$1" /proc/[0-9]*/environ); do
  file=${file%/environ}
  kill -s KILL "${file#/proc/}"
done
kill -s KILL 0
"#;

/// With these a client library would go to the cluster that the check itself runs in.
const OTHER_CLUSTER: [&str; 3] = ["KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT", "KUBERNETES_MASTER"];
const LONGEST_LINE: u64 = 16 << 10;

/// Dropping it kills the operator at once.
pub struct Operator {
    // The guard comes first, so that it has killed the process when that is waited for.
    guard: Reaped,
    process: Reaped,
    reader: JoinHandle<()>,
}

/// A child that is waited for when it is dropped, which also closes its input.
struct Reaped(Child);

impl Drop for Reaped {
    fn drop(&mut self) {
        self.0.wait().ok();
    }
}

impl Operator {
    pub fn start(command: &[OsString], kubeconfig: &Path, recorder: &Recorder) -> anyhow::Result<Self> {
        let (program, arguments) = command.split_first().context("there is no command")?;
        let mut guard = Command::new("/bin/sh");
        guard.args(["-c", GUARD, "muster-guard"]).arg(kubeconfig).process_group(0);
        guard.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let guard = Reaped(guard.spawn().context("cannot start /bin/sh")?);

        let (output, writer) = io::pipe()?;
        let mut process = Command::new(program);
        process.args(arguments).process_group(guard.0.id().try_into()?);
        process.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        // Python would keep its output in a buffer, and lose it at a kill.
        process.env("KUBECONFIG", kubeconfig).env("PYTHONUNBUFFERED", "1");
        for variable in OTHER_CLUSTER {
            process.env_remove(variable);
        }
        let recorder = recorder.clone();
        let reader = thread::Builder::new().spawn(move || record_output(output, &recorder))?;
        let process = Reaped(process.spawn().with_context(|| format!("cannot start {}", program.display()))?);
        Ok(Self { guard, process, reader })
    }

    /// `None` while it runs.
    pub fn exit_status(&mut self) -> io::Result<Option<ExitStatus>> {
        self.process.0.try_wait()
    }

    /// Whether it and all its children have ended, and all that they printed is recorded.
    pub fn is_over(&self) -> bool {
        self.reader.is_finished()
    }

    /// Sends SIGTERM, as a kubelet does.
    pub fn ask_to_stop(&mut self) -> io::Result<()> {
        self.guard.0.stdin.as_mut().map_or(Ok(()), |input| input.write_all(b"\n"))
    }

    /// Sends SIGKILL.
    pub fn kill(&mut self) {
        self.guard.0.stdin = None;
    }
}

impl Drop for Operator {
    /// The guard could not reach a process that has left its group, on a system without `/proc`.
    fn drop(&mut self) {
        self.process.0.kill().ok();
    }
}

fn record_output(output: PipeReader, recorder: &Recorder) {
    let mut output = BufReader::new(output);
    let mut line = Vec::new();
    while output.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line).is_ok_and(|length| length > 0) {
        recorder.lock().print(String::from_utf8_lossy(&line).trim_end().into());
        line.clear();
    }
}
