//! A faulty way to etcd.

use std::{io, sync::Arc};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{
        TcpListener, TcpStream,
        tcp::{OwnedReadHalf, OwnedWriteHalf},
    },
    sync::watch,
};

/// How many more bytes may pass one way. The rest vanish, and the connection stays open.
#[derive(Clone)]
pub struct Allowance(Arc<watch::Sender<usize>>);

impl Allowance {
    pub fn set(&self, bytes: usize) {
        self.0.send_replace(bytes);
    }

    pub async fn used_up(&self) {
        self.0.subscribe().wait_for(|left| *left == 0).await.unwrap();
    }

    async fn pass(self, mut from: OwnedReadHalf, mut to: OwnedWriteHalf) -> io::Result<()> {
        let mut buffer = vec![0; 64 << 10];
        while let mut length @ 1.. = from.read(&mut buffer).await? {
            self.0.send_modify(|left| {
                length = length.min(*left);
                *left -= length;
            });
            to.write_all(&buffer[..length]).await?;
        }
        Ok(())
    }
}

pub struct Proxy {
    pub url: String,
    pub requests: Allowance,
    pub replies: Allowance,
}

impl Proxy {
    /// It runs until the test ends.
    pub async fn to(address: &str) -> Self {
        let (listener, address) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), address.to_owned());
        let url = format!("http://{}", listener.local_addr().unwrap());
        let [requests, replies] = [(); 2].map(|()| Allowance(watch::Sender::new(usize::MAX).into()));
        let proxy = Self { url, requests: requests.clone(), replies: replies.clone() };
        tokio::spawn(async move {
            while let Ok((store, _)) = listener.accept().await {
                let Ok(etcd) = TcpStream::connect(&address).await else { continue };
                [&store, &etcd].into_iter().for_each(|stream| stream.set_nodelay(true).unwrap());
                let ((from_store, to_store), (from_etcd, to_etcd)) = (store.into_split(), etcd.into_split());
                tokio::spawn(requests.clone().pass(from_store, to_etcd));
                tokio::spawn(replies.clone().pass(from_etcd, to_store));
            }
        });
        proxy
    }
}
