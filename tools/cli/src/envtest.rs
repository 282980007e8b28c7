//! `muster envtest`: stand-ins for the two programs that controller-runtime's envtest starts.
//!
//! Both are links to `muster`, which plays the program whose name it is started under. `kube-apiserver` is a whole bare
//! cluster. `etcd` stores nothing: it answers health checks, and tells `kube-apiserver` where its data folder is.

mod admission_plugins;
mod api_server;
mod arguments;
mod certificates;
mod etcd;
mod feature_gates;
mod flags;
mod runtime_config;
mod variables;

use std::{
    env, fs,
    os::unix::fs::symlink,
    path::{self, Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, anyhow};
use clap::{Parser, error::ContextKind};

use self::arguments::Arguments;
use crate::{logging, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// The folder to put the programs in. It is made if it is missing
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let muster = env::current_exe().and_then(fs::canonicalize).context("cannot find this program's own file")?;
    let folder = path::absolute(&args.folder)?;
    let etcd = folder.join(Program::Etcd.name());
    let api_server = folder.join(Program::ApiServer.name());
    let exports = [
        export("TEST_ASSET_ETCD", &etcd)?,
        export("TEST_ASSET_KUBE_APISERVER", &api_server)?,
        export("KUBEBUILDER_ASSETS", &folder)?,
    ];

    check_replaceable(&etcd, &muster)?;
    check_replaceable(&api_server, &muster)?;
    fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
    link(&etcd, &muster)?;
    link(&api_server, &muster)?;
    // A suite that runs kubectl looks for it beside the other two.
    let kubectl = folder.join("kubectl");
    if let Some(installed) = on_path("kubectl")
        && fs::symlink_metadata(&kubectl).is_err()
    {
        link(&kubectl, &installed)?;
    }
    terminal::say(&exports.join("\n"));
    Ok(())
}

fn export(variable: &str, path: &Path) -> anyhow::Result<String> {
    let text = path.to_str().filter(|text| terminal::plain(text) == *text);
    let text = text.context("the folder's name must be printable text, since a shell is to read it")?;
    Ok(format!("export {variable}={}", terminal::shell_word(text)))
}

/// The folder may be the one in which setup-envtest keeps the real programs, and those must not be lost.
fn check_replaceable(path: &Path, muster: &Path) -> anyhow::Result<()> {
    let is_muster = |target: PathBuf| {
        target == muster || target.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"muster"))
    };
    let is_free = fs::symlink_metadata(path).is_err() || fs::read_link(path).is_ok_and(is_muster);
    anyhow::ensure!(is_free, "{} is not Muster's; move it away, or choose another folder", path.display());
    Ok(())
}

/// The link is replaced in one step, so a suite that is starting meanwhile always finds it.
fn link(path: &Path, target: &Path) -> anyhow::Result<()> {
    let draft = path.with_extension(format!("{:016x}", fastrand::u64(..)));
    let made = symlink(target, &draft).and_then(|()| fs::rename(&draft, path));
    made.with_context(|| format!("cannot write {}", path.display()))
}

fn on_path(program: &str) -> Option<PathBuf> {
    let found = env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(program)).find(|path| path.is_file());
    path::absolute(found?).ok()
}

#[derive(Clone, Copy)]
pub enum Program {
    Etcd,
    ApiServer,
}

/// A stand-in's flags are those of the real program, so it has Muster's log settings only as variables.
#[derive(Parser)]
struct LogVariables {
    #[command(flatten)]
    logging: logging::Args,
}

impl LogVariables {
    /// clap's own report would name flags that a stand-in does not take.
    fn read() -> anyhow::Result<Self> {
        Self::try_parse_from(["muster"]).map_err(|error| {
            let part = |kind| error.get(kind).map(ToString::to_string).unwrap_or_default();
            let is_level = part(ContextKind::InvalidArg).contains("level");
            let variable = if is_level { "MUSTER_LOG_LEVEL" } else { "MUSTER_LOG_FORMAT" };
            anyhow!("{variable}={}: expected one of {}", part(ContextKind::InvalidValue), part(ContextKind::ValidValue))
        })
    }
}

impl Program {
    /// The program that this process was started as, unless that is `muster` itself.
    pub fn of_this_process() -> Option<Self> {
        let started_as = PathBuf::from(env::args_os().next()?);
        [Self::Etcd, Self::ApiServer].into_iter().find(|program| started_as.ends_with(program.name()))
    }

    fn name(self) -> &'static str {
        match self {
            Self::Etcd => "etcd",
            Self::ApiServer => "kube-apiserver",
        }
    }

    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let arguments = Arguments::parse(env::args_os().skip(1))?;
        if arguments.has("help") || arguments.has("h") {
            terminal::say(self.help());
        } else if arguments.has("version") {
            terminal::say(&self.version());
        } else {
            LogVariables::read()?.logging.start();
            match self {
                Self::Etcd => etcd::run(arguments).await?,
                Self::ApiServer => api_server::run(arguments).await?,
            }
        }
        Ok(ExitCode::SUCCESS)
    }

    /// envtest passes `--insecure-port` to a program whose help lists it, so this must not.
    fn help(self) -> &'static str {
        match self {
            Self::Etcd => etcd::HELP,
            Self::ApiServer => api_server::HELP,
        }
    }

    fn version(self) -> String {
        match self {
            Self::Etcd => format!("muster {}", env!("CARGO_PKG_VERSION")),
            Self::ApiServer => format!("Kubernetes {}", muster_model::schema::table().kubernetes),
        }
    }
}
