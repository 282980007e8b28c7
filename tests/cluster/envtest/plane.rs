//! Starts the two stand-ins as envtest does, and talks to them as its admin.

use std::{fs, sync::Arc};

use muster_credentials::crypto_provider;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair};
use serde_json::Value;
use tokio::{
    io::{self, AsyncReadExt, AsyncWriteExt},
    net::{TcpSocket, TcpStream},
    process::Command,
};
use tokio_rustls::{
    TlsConnector,
    client::TlsStream,
    rustls::{ClientConfig, RootCertStore, pki_types::PrivateKeyDer},
};

use crate::harness::{Folder, Process, eventually, reserve_port};

pub struct ControlPlane {
    pub folder: Folder,
    etcd_address: String,
    address: String,
    tls: TlsConnector,
    _ports: [TcpSocket; 2],
}

impl ControlPlane {
    pub async fn install() -> Self {
        let folder = Folder::new();
        assert_eq!(folder.run("envtest bin").await.code, Some(0));
        let (etcd_port, etcd_address) = reserve_port().unwrap();
        let (port, address) = reserve_port().unwrap();
        let tls = make_certificates(&folder);
        Self { folder, etcd_address, address, tls, _ports: [etcd_port, port] }
    }

    pub async fn start_etcd(&self) -> Process {
        let flags = format!("--data-dir=data --listen-client-urls=http://{}", self.etcd_address);
        let etcd = Process::start(&mut self.folder.program("bin/etcd", &flags));
        eventually(async || TcpStream::connect(&self.etcd_address).await.is_ok(), true).await;
        etcd
    }

    pub fn api_server(&self, more_flags: &str) -> Command {
        let (host, port) = self.address.split_once(':').unwrap();
        let flags = format!(
            "--bind-address={host} --secure-port={port} --cert-dir=. --client-ca-file=ca.crt --authorization-mode=RBAC \
             --etcd-servers=http://{} {more_flags}",
            self.etcd_address
        );
        self.folder.program("bin/kube-apiserver", &flags)
    }

    pub async fn start(&self, api_server: &mut Command) -> Process {
        let process = Process::start(api_server);
        eventually(async || self.open("GET /healthz", "", &Value::Null).await.is_ok(), true).await;
        process
    }

    /// Sends a request such as `GET /api`, and leaves the reply to be read. HTTP/1.0 has no chunks to take apart.
    pub async fn open(&self, request: &str, accept: &str, body: &Value) -> io::Result<TlsStream<TcpStream>> {
        let socket = TcpStream::connect(&self.address).await?;
        let mut stream = self.tls.connect("localhost".try_into().unwrap(), socket).await?;
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let headers = format!("Accept: {accept}\r\nContent-Type: application/json\r\nContent-Length: {}", body.len());
        stream.write_all(format!("{request} HTTP/1.0\r\n{headers}\r\n\r\n{body}").as_bytes()).await?;
        stream.flush().await?;
        Ok(stream)
    }

    pub async fn call(&self, request: &str, accept: &str, body: &Value) -> Value {
        let mut reply = String::new();
        self.open(request, accept, body).await.unwrap().read_to_string(&mut reply).await.unwrap();
        serde_json::from_str(reply.split_once("\r\n\r\n").unwrap().1).unwrap()
    }

    pub async fn get(&self, path: &str) -> Value {
        self.call(&format!("GET {path}"), "*/*", &Value::Null).await
    }

    pub async fn post(&self, path: &str, object: &Value) -> Value {
        self.call(&format!("POST {path}"), "*/*", object).await
    }
}

/// Writes the server's files, and gives a client that has a certificate in `system:masters`.
fn make_certificates(folder: &Folder) -> TlsConnector {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let serving = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    fs::write(folder.path("ca.crt"), authority.pem()).unwrap();
    fs::write(folder.path("apiserver.crt"), serving.cert.pem()).unwrap();
    fs::write(folder.path("apiserver.key"), serving.signing_key.serialize_pem()).unwrap();

    let mut admin = CertificateParams::default();
    admin.distinguished_name.push(DnType::CommonName, "admin");
    admin.distinguished_name.push(DnType::OrganizationName, "system:masters");
    admin.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth];
    let key = KeyPair::generate().unwrap();
    let chain = vec![admin.signed_by(&key, &authority).unwrap().der().clone()];

    let mut roots = RootCertStore::empty();
    roots.add(serving.cert.der().clone()).unwrap();
    let builder = ClientConfig::builder_with_provider(crypto_provider()).with_safe_default_protocol_versions().unwrap();
    let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
    Arc::new(builder.with_root_certificates(roots).with_client_auth_cert(chain, key).unwrap()).into()
}
