//! The HTTP routes by which a server is watched.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use hyper::StatusCode;

use crate::Server;
use crate::cli::http::{HttpServer, respond, text};

const PROMETHEUS: &str = "text/plain; version=0.0.4; charset=utf-8";

pub(super) fn start(address: SocketAddr, server: Arc<Server>) -> io::Result<HttpServer> {
    HttpServer::start(address, move |request| match request.uri.path() {
        "/metrics" => respond(StatusCode::OK, PROMETHEUS, server.metrics()),
        "/health" | "/healthz" => match server.health() {
            Ok(()) => text(StatusCode::OK, "ok"),
            Err(why) => text(StatusCode::SERVICE_UNAVAILABLE, &why),
        },
        _ => text(StatusCode::NOT_FOUND, "the routes are /metrics and /health"),
    })
}
