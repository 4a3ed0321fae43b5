//! A small HTTP/1 server on a thread of its own, for pages that are read and never written.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper::header::{self, HeaderValue};
use hyper::http::request::Parts;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::oneshot;

const MOST_CONNECTIONS: usize = 128;
const MOST_HEAD_BYTES: usize = 16 * 1024;
const HEAD_TIME: Duration = Duration::from_secs(5);
/// For a request and its whole answer. A connection carries only one.
const CONNECTION_TIME: Duration = Duration::from_secs(60);

pub(super) type Response = hyper::Response<Full<Bytes>>;

/// An answer that no cache keeps, and that no browser takes for another type.
pub(super) fn respond(status: StatusCode, kind: &'static str, body: impl Into<Bytes>) -> Response {
    let mut response = Response::new(Full::new(body.into()));
    *response.status_mut() = status;
    for (name, value) in [
        (header::CONTENT_TYPE, kind),
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

/// An answer of one line of plain text.
pub(super) fn text(status: StatusCode, line: &str) -> Response {
    respond(status, "text/plain; charset=utf-8", format!("{line}\n"))
}

/// Serves until it is dropped, and by then has dropped its handler.
pub(super) struct HttpServer {
    address: SocketAddr,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl HttpServer {
    /// Answers each GET and HEAD with `handler`, which holds up the others while it runs.
    pub fn start(
        address: SocketAddr,
        handler: impl Fn(&Parts) -> Response + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let listener = std::net::TcpListener::bind(address)?;
        listener.set_nonblocking(true)?;
        let address = listener.local_addr()?;
        let listener = {
            let _inside = runtime.enter();
            TcpListener::from_std(listener)?
        };
        let (stop, stopped) = oneshot::channel();
        let thread = std::thread::Builder::new().name("http".into()).spawn(move || {
            runtime.spawn(accept(listener, Arc::new(handler)));
            runtime.block_on(stopped).ok();
        })?;
        Ok(Self { address, running: Some((stop, thread)) })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }
}

impl Drop for HttpServer {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            thread.join().ok();
        }
    }
}

type Handler = Arc<dyn Fn(&Parts) -> Response + Send + Sync>;

async fn accept(listener: TcpListener, handler: Handler) {
    let mut open = VecDeque::<tokio::task::JoinHandle<()>>::new();
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // Out of file descriptors, most likely, and trying again at once would spin.
            tokio::time::sleep(Duration::from_millis(50)).await;
            continue;
        };
        open.retain(|task| !task.is_finished());
        // The oldest makes way, so that idle connections cannot keep a health probe out.
        if open.len() == MOST_CONNECTIONS
            && let Some(oldest) = open.pop_front()
        {
            oldest.abort();
        }
        open.push_back(tokio::spawn(answer(stream, handler.clone())));
    }
}

async fn answer(stream: TcpStream, handler: Handler) {
    let service = service_fn(|request: Request<Incoming>| {
        let (head, _) = request.into_parts();
        let response = if matches!(head.method, Method::GET | Method::HEAD) {
            handler(&head)
        } else {
            let mut refusal = text(StatusCode::METHOD_NOT_ALLOWED, "only GET and HEAD are served");
            refusal.headers_mut().insert(header::ALLOW, HeaderValue::from_static("GET, HEAD"));
            refusal
        };
        std::future::ready(Ok::<_, Infallible>(response))
    });
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEAD_TIME)
        .max_buf_size(MOST_HEAD_BYTES)
        .keep_alive(false)
        .half_close(true)
        .serve_connection(TokioIo::new(stream), service);
    // Whatever went wrong is the peer's loss alone.
    tokio::time::timeout(CONNECTION_TIME, connection).await.ok();
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::net::{Ipv4Addr, TcpStream};

    use super::*;

    fn echo() -> HttpServer {
        let address = (Ipv4Addr::LOCALHOST, 0).into();
        HttpServer::start(address, |request| text(StatusCode::OK, request.uri.path())).unwrap()
    }

    /// All that comes back before the server hangs up.
    fn ask(server: &HttpServer, request: &str) -> String {
        let (mut stream, mut answer) = (TcpStream::connect(server.address()).unwrap(), Vec::new());
        stream.write_all(request.as_bytes()).ok();
        stream.read_to_end(&mut answer).ok();
        String::from_utf8(answer).unwrap()
    }

    #[test]
    fn only_a_sound_get_or_head_reaches_the_handler() {
        let server = echo();
        assert!(ask(&server, "GET /a?b HTTP/1.1\r\n\r\n").ends_with("\r\n\r\n/a\n"));
        let head = ask(&server, "HEAD /a HTTP/1.1\r\n\r\n");
        assert!(head.starts_with("HTTP/1.1 200") && head.ends_with("\r\n\r\n"), "{head}");
        assert!(ask(&server, "POST /a HTTP/1.1\r\n\r\n").starts_with("HTTP/1.1 405"));
        assert!(ask(&server, "\x01junk\r\n\r\n").starts_with("HTTP/1.1 400"));
        let long = format!("GET /a HTTP/1.1\r\nx: {}\r\n\r\n", "x".repeat(4 * MOST_HEAD_BYTES));
        assert!(!ask(&server, &long).starts_with("HTTP/1.1 200"));
    }

    #[test]
    fn idle_connections_keep_nobody_out_and_are_closed() {
        let server = echo();
        let connect = |_| TcpStream::connect(server.address()).unwrap();
        let idle: Vec<_> = (0..MOST_CONNECTIONS + 8).map(connect).collect();
        assert!(ask(&server, "GET /a HTTP/1.1\r\n\r\n").starts_with("HTTP/1.1 200"));
        for mut stream in idle {
            stream.set_read_timeout(Some(CONNECTION_TIME / 2)).unwrap();
            stream.read_to_end(&mut Vec::new()).unwrap();
        }
    }

    #[test]
    fn a_dropped_server_has_let_go_of_its_handler() {
        let held = Arc::new(());
        let copy = held.clone();
        let handler = move |_: &Parts| text(StatusCode::OK, &format!("{copy:?}"));
        let server = HttpServer::start((Ipv4Addr::LOCALHOST, 0).into(), handler).unwrap();
        let _idle = TcpStream::connect(server.address()).unwrap();
        drop(server);
        assert_eq!(Arc::strong_count(&held), 1);
    }
}
