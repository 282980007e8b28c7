//! The file through which kubectl, and Muster's own commands, find a cluster.

use std::{
    env, fmt,
    path::{Path, PathBuf},
};

use base64::{Engine, engine::general_purpose::STANDARD};
use muster_model::Json;
use serde_json::{Value, json};

use crate::{
    Credentials, Error, SERVER_NAME,
    credentials::HOSTS,
    files::{self, SECRET},
};

const NAME: &str = Kubeconfig::NAME;
const DEFAULT_NAMESPACE: &str = "default";
const CA_DATA: &str = "certificate-authority-data";
const CA_FILE: &str = "certificate-authority";
const TOKEN_FILE: &str = "tokenFile";

#[derive(Clone, PartialEq, Eq)]
pub struct Kubeconfig {
    /// The gateway's URL, such as `https://127.0.0.1:6443`.
    pub server: String,
    /// The store's gRPC address, such as `127.0.0.1:50051`. It starts with `https://` for TLS, and commas part several.
    pub store: String,
    pub ca_pem: String,
    pub token: String,
    /// Where objects go that name no namespace.
    pub namespace: String,
}

impl Kubeconfig {
    /// The name of the cluster, user, context and extension.
    pub const NAME: &str = "muster";

    /// `gateway` and `store` are each `host:port`.
    pub fn new(gateway: impl fmt::Display, store: impl fmt::Display, credentials: &Credentials) -> Self {
        let ca_pem = credentials.ca_pem.clone();
        let token = credentials.token.clone();
        Self {
            server: format!("https://{gateway}"),
            store: store.to_string(),
            ca_pem,
            token,
            namespace: DEFAULT_NAMESPACE.into(),
        }
    }

    /// The file's text. It is JSON, which every reader of YAML takes and scripts can parse too.
    pub fn to_text(&self) -> String {
        let mut cluster = json!({
            "server": self.server,
            CA_DATA: STANDARD.encode(&self.ca_pem),
            "extensions": [{"name": NAME, "extension": {"store": self.store}}],
        });
        if !HOSTS.contains(&self.host()) {
            cluster["tls-server-name"] = SERVER_NAME.into();
        }
        let file = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": NAME, "cluster": cluster}],
            "users": [{"name": NAME, "user": {"token": self.token}}],
            "contexts": [{"name": NAME, "context": {"cluster": NAME, "user": NAME, "namespace": self.namespace}}],
            "current-context": NAME,
        });
        format!("{file:#}\n")
    }

    fn host(&self) -> &str {
        let authority = self.server.trim_start_matches("https://");
        authority.rsplit_once(':').map_or(authority, |(host, _port)| host).trim_matches(['[', ']'])
    }

    /// Writes the file in one step, readable by its owner alone.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        files::write(path.as_ref(), &self.to_text(), SECRET)
    }

    /// Reads the current context, and refuses one that is not a Muster cluster.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::read_merged(&[path.as_ref().to_owned()])
    }

    /// The same for several files, merged as kubectl merges them: the first to name a current context decides that, and
    /// the first to have a cluster, user or context of some name gives all of it.
    pub fn read_merged(paths: &[PathBuf]) -> Result<Self, Error> {
        let mut file = json!({});
        for path in paths {
            let next = muster_manifest::yaml_to_json(files::read(path)?.as_bytes());
            let mut next = next.map_err(|why| Error::Malformed { path: path.clone(), why: why.to_string() })?;
            anchor(&mut next, "clusters", "cluster", CA_FILE, path);
            anchor(&mut next, "users", "user", TOKEN_FILE, path);
            file.set_default("current-context", next["current-context"].as_str().filter(|name| !name.is_empty()));
            for list in ["clusters", "users", "contexts"] {
                file.list(list).extend_from_slice(next[list].items());
            }
        }
        let path = PathBuf::from(env::join_paths(paths).unwrap_or_else(|_| paths[0].clone().into()));
        let malformed = |why: String| Error::Malformed { path: path.clone(), why };

        let context = entry(&file["contexts"], &file["current-context"], "context");
        let cluster = entry(&file["clusters"], &context["cluster"], "cluster");
        if let Some(name) = context["cluster"].as_str().filter(|_| cluster.is_null()) {
            return Err(malformed(format!("its current context names the cluster {name:?}, which is not defined")));
        }
        let user = entry(&file["users"], &context["user"], "user");
        let store = entry(&cluster["extensions"], &NAME.into(), "extension")["store"].as_str();
        let store = store.ok_or_else(|| Error::NotMuster { path: path.to_owned() })?.to_owned();

        let required = |parent: &Value, key: &str| {
            parent[key].as_str().map(String::from).ok_or_else(|| malformed(format!("its current context has no {key}")))
        };
        let ca_pem = match cluster[CA_FILE].as_str() {
            Some(file) if cluster[CA_DATA].is_null() => files::read(file.as_ref())?,
            _ => {
                let ca = STANDARD.decode(required(cluster, CA_DATA)?).ok().and_then(|ca| String::from_utf8(ca).ok());
                ca.ok_or_else(|| malformed(format!("{CA_DATA} is not base64 text")))?
            }
        };
        let token = match user[TOKEN_FILE].as_str() {
            Some(file) => files::read(file.as_ref())?.trim().to_owned(),
            None => required(user, "token")?,
        };
        let namespace =
            context["namespace"].as_str().filter(|name| !name.is_empty()).unwrap_or(DEFAULT_NAMESPACE).into();
        Ok(Self { namespace, server: required(cluster, "server")?, store, ca_pem, token })
    }
}

/// A path in a kubeconfig counts from that file's folder, which is no longer known once several are merged.
fn anchor(file: &mut Value, list: &str, key: &str, field: &str, kubeconfig: &Path) {
    let folder = kubeconfig.parent().unwrap_or(kubeconfig);
    let entries = file.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten();
    for path in entries.filter_map(|entry| entry.get_mut(key)?.get_mut(field)) {
        let relative = path.as_str().filter(|path| !path.is_empty());
        *path = relative.map(|path| folder.join(path).to_string_lossy().into_owned()).into();
    }
}

/// The `key` of the list's entry with this name, or null.
fn entry<'a>(list: &'a Value, name: &Value, key: &str) -> &'a Value {
    let named = list.as_array().into_iter().flatten().find(|entry| name.is_string() && entry["name"] == *name);
    named.map_or(&Value::Null, |entry| &entry[key])
}

/// Leaves the token out, so that it cannot reach a log.
impl fmt::Debug for Kubeconfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Kubeconfig").field("server", &self.server).field("store", &self.store).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use std::{fs, os::unix::fs::PermissionsExt};

    use super::*;

    /// As `kubectl config use-context` leaves a file that also has another cluster.
    const REWRITTEN: &str = "\
apiVersion: v1
clusters:
- cluster:
    server: https://production.test
  name: production
- cluster:
    certificate-authority-data: Y2E=
    extensions:
    - extension:
        store: 127.0.0.1:50051
      name: muster
    server: https://127.0.0.1:6443
  name: muster
contexts:
- context: {cluster: production, user: muster}
  name: production
- context: {cluster: muster, namespace: web, user: muster}
  name: muster
current-context: muster
kind: Config
users:
- name: muster
  user:
    token: secret
";

    fn read(text: &str) -> Result<Kubeconfig, Error> {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, text).unwrap();
        Kubeconfig::read(&file)
    }

    #[test]
    fn it_reads_back_and_only_its_owner_can_read_it() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("deep/kubeconfig");
        let written = Kubeconfig::new("127.0.0.1:6443", "127.0.0.1:50051", &Credentials::generate(&[]).unwrap());
        written.write(&path).unwrap();
        assert_eq!(Kubeconfig::read(&path).unwrap(), written);
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
    }

    #[test]
    fn it_reads_what_kubectl_rewrote() {
        let Kubeconfig { server, store, ca_pem, token, .. } = read(REWRITTEN).unwrap();
        assert_eq!([server, store, ca_pem, token], ["https://127.0.0.1:6443", "127.0.0.1:50051", "ca", "secret"]);
    }

    #[test]
    fn the_authority_and_the_token_may_be_in_files_beside_it() {
        let dir = tempfile::tempdir().unwrap();
        let text = REWRITTEN.replace("certificate-authority-data: Y2E=", "certificate-authority: ca.crt");
        let text = text.replace("token: secret", "tokenFile: token");
        for (name, content) in [("kubeconfig", text.as_str()), ("ca.crt", "authority"), ("token", "from-file\n")] {
            fs::write(dir.path().join(name), content).unwrap();
        }
        let Kubeconfig { ca_pem, token, .. } = Kubeconfig::read(dir.path().join("kubeconfig")).unwrap();
        assert_eq!([ca_pem, token], ["authority", "from-file"]);
    }

    #[test]
    fn of_several_files_the_first_to_give_something_decides() {
        let dir = tempfile::tempdir().unwrap();
        let merged = |texts: &[&str]| {
            let paths: Vec<_> = (0..texts.len()).map(|number| dir.path().join(number.to_string())).collect();
            paths.iter().zip(texts).for_each(|(path, text)| fs::write(path, text).unwrap());
            Kubeconfig::read_merged(&paths)
        };
        let mine = "current-context: ''\ncontexts: [{name: muster, context: {cluster: muster, user: me}}]\n\
                    users: [{name: me, user: {token: mine}}]";
        let Kubeconfig { store, token, namespace, .. } = merged(&["", mine, REWRITTEN]).unwrap();
        assert_eq!([store, token, namespace], ["127.0.0.1:50051", "mine", "default"]);
        assert_eq!(merged(&[REWRITTEN, mine]).unwrap().token, "secret");
        assert!(matches!(merged(&["current-context: production", REWRITTEN]), Err(Error::NotMuster { .. })));
    }

    #[test]
    fn any_other_cluster_is_refused() {
        let elsewhere = REWRITTEN.replace("current-context: muster", "current-context: production");
        for text in [&elsewhere, "{}", "[1]"] {
            assert!(matches!(read(text), Err(Error::NotMuster { .. })), "{text}");
        }
    }

    #[test]
    fn an_address_that_the_certificate_lacks_is_checked_as_localhost() {
        let credentials = Credentials::generate(&[]).unwrap();
        let renamed = |address| Kubeconfig::new(address, "", &credentials).to_text().contains("tls-server-name");
        assert_eq!(["127.0.0.1:1", "[::1]:1", "gateway:1", "192.0.2.7:1"].map(renamed), [false, false, false, true]);
    }
}
