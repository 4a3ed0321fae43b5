//! Requests to the REST API of Agones' sidecar, which shares the pod's loopback.

use std::net::Ipv4Addr;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use foretick_proto::text::plain;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::{Method, Request, header};
use hyper_util::rt::TokioIo;
use serde_json::Value;
use tokio::net::TcpStream;
use tokio::task::JoinSet;

/// For a request and its whole answer.
const TIMEOUT: Duration = Duration::from_secs(2);
/// For an answer, or one line of the watch. Kubernetes keeps annotations under 256 KiB.
const MOST_BYTES: usize = 1 << 20;

pub(super) struct Sidecar {
    pub port: u16,
}

/// An answer on its way. Dropping it closes the connection.
struct Answer {
    body: Incoming,
    _connection: JoinSet<hyper::Result<()>>,
}

impl Sidecar {
    /// Makes one request, on a connection of its own, since the sidecar may have restarted.
    pub async fn send(&self, method: Method, path: &str, body: Value) -> anyhow::Result<()> {
        let exchange = async { read_all(self.ask(method, path, body.to_string()).await?).await };
        tokio::time::timeout(TIMEOUT, exchange).await.context("no answer")?.map(drop)
    }

    /// Hands each version of the GameServer to `seen`, until the stream ends.
    pub async fn watch(&self, mut seen: impl FnMut(&Value)) -> anyhow::Result<()> {
        let mut answer = self.ask(Method::GET, "/watch/gameserver", String::new()).await?;
        let mut line = Vec::new();
        while let Some(frame) = answer.body.frame().await {
            for byte in frame?.into_data().unwrap_or_default() {
                ensure!(line.len() < MOST_BYTES, "a line is over 1 MiB");
                if byte != b'\n' {
                    line.push(byte);
                } else if !line.trim_ascii().is_empty() {
                    let message: Value = serde_json::from_slice(&std::mem::take(&mut line))?;
                    let failure = || plain(&message.to_string(), 200);
                    seen(message.get("result").with_context(failure)?);
                }
            }
        }
        Ok(())
    }

    async fn ask(&self, method: Method, path: &str, body: String) -> anyhow::Result<Answer> {
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).await?;
        let (mut sender, driver) =
            hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
        let mut connection = JoinSet::new();
        connection.spawn(driver);
        let request = Request::builder()
            .method(method)
            .uri(path)
            .header(header::HOST, format!("localhost:{}", self.port))
            .header(header::CONTENT_TYPE, "application/json")
            .body(Full::new(Bytes::from(body)))?;
        let (head, body) = sender.send_request(request).await?.into_parts();
        let answer = Answer { body, _connection: connection };
        if !head.status.is_success() {
            let why = tokio::time::timeout(TIMEOUT, read_all(answer)).await;
            let why = why.ok().and_then(Result::ok).unwrap_or_default();
            bail!("{} {}", head.status, plain(String::from_utf8_lossy(&why).trim(), 200));
        }
        Ok(answer)
    }
}

async fn read_all(mut answer: Answer) -> anyhow::Result<Bytes> {
    let body = Limited::new(&mut answer.body, MOST_BYTES).collect().await;
    Ok(body.map_err(anyhow::Error::from_boxed)?.to_bytes())
}
