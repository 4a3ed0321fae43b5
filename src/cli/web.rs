//! `demo --web`: serves a built page on loopback, and tells it where the server is.

use std::any::TypeId;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use clap::Args;
use hyper::StatusCode;
use hyper::header::{self, HeaderValue};
use hyper::http::request::Parts;
use serde_json::{Map, Value, json};

use super::http::{HttpServer, Response, respond, text};
use super::output::{json_line, say};
use crate::arena::Arena;
use crate::{Game, Link, Server};

/// Foretick's own folder, when this program was built.
const SOURCE: &str = env!("CARGO_MANIFEST_DIR");

#[derive(Args)]
#[command(next_help_heading = "Browser")]
pub(super) struct WebFlags {
    /// Also serve a page on loopback, where you play against the bots
    #[arg(long)]
    web: bool,
    /// The page's port; 0 takes a free one
    #[arg(long, value_name = "PORT", default_value_t = 4080, requires = "web")]
    port: u16,
    /// The built page [default: the playground for the bundled game, or else dist]
    #[arg(long, value_name = "DIR", requires = "web")]
    page: Option<PathBuf>,
}

/// A page that has been built.
pub(super) struct Page {
    folder: PathBuf,
    port: u16,
}

impl WebFlags {
    /// The page, if one is wanted.
    pub fn page<G: Game>(self) -> anyhow::Result<Option<Page>> {
        // A checkout that it runs in comes before the one that it was built from.
        let source = if Path::new("web/build.mjs").is_file() { "" } else { SOURCE };
        let (web, bundled) =
            (Path::new(source).join("web"), TypeId::of::<G>() == TypeId::of::<Arena>());
        let usual = if bundled { web.join("playground").join("dist") } else { "dist".into() };
        let folder = self.page.unwrap_or(usual);
        if self.web && !folder.join("index.html").is_file() {
            let here = std::env::current_dir().unwrap_or_default();
            let script = web.strip_prefix(here).unwrap_or(&web).join("build.mjs");
            anyhow::bail!(
                "there is no built page in {}. Name its folder with --page, or with Node.js 20.19 or later, build it: node {}{}",
                folder.display(),
                script.display(),
                if bundled { "" } else { " ." }
            );
        }
        Ok(self.web.then_some(Page { folder, port: self.port }))
    }
}

impl Page {
    /// Serves it until the result is dropped, and says where. Its own link starts as `link`.
    pub fn serve(self, server: &Arc<Server>, link: Link, json: bool) -> anyhow::Result<HttpServer> {
        let (port, host) = (self.port, server.clone());
        // The browser itself then holds the page to this host. The client's timer is a blob, and a
        // server that is started again has another port.
        let policy = HeaderValue::try_from(format!(
            "default-src 'self' data: blob:; script-src 'self' 'wasm-unsafe-eval'; \
             style-src 'self' 'unsafe-inline'; worker-src 'self' blob:; \
             connect-src 'self' data: blob: https://{}:*",
            server.address().ip()
        ))?;
        let site = HttpServer::start((Ipv4Addr::LOCALHOST, port).into(), move |request| {
            let mut response = self.answer(request, &host, link);
            response.headers_mut().insert(header::CONTENT_SECURITY_POLICY, policy.clone());
            response
        })
        .with_context(|| format!("cannot serve the page on port {port}; --port takes another"))?;
        let page = format!("http://{}/", site.address());
        if json {
            let (address, fingerprint) = (server.address(), server.fingerprint().to_string());
            json_line(
                "ready",
                json!({"page": page, "address": address, "fingerprint": fingerprint}),
            )?;
        } else {
            say(format_args!("Play at {page}  (Ctrl-C ends it)\n"))?;
        }
        Ok(site)
    }

    fn answer(&self, request: &Parts, server: &Server, link: Link) -> Response {
        // Another site could point a name of its own at loopback, and then read these files.
        let host = request.headers.get(header::HOST).and_then(|host| host.to_str().ok());
        if !matches!(host.and_then(|host| host.split(':').next()), Some("127.0.0.1" | "localhost"))
        {
            return text(StatusCode::FORBIDDEN, "open this page as 127.0.0.1 or localhost");
        }
        if request.uri.path() == "/server.json" {
            let links = Link::NAMED.iter().map(|&(name, link)| (name.to_owned(), faults(link)));
            let fingerprints = server.fingerprints().into_iter().map(|one| one.to_string());
            let facts = json!({
                "address": server.address(),
                "fingerprints": fingerprints.collect::<Vec<_>>(),
                "link": faults(link),
                "links": links.collect::<Map<_, _>>(),
            });
            return respond(StatusCode::OK, "application/json", facts.to_string());
        }
        let found = within(request.uri.path())
            .and_then(|file| Some((std::fs::read(self.folder.join(&file)).ok()?, file)));
        match found {
            Some((bytes, file)) => respond(StatusCode::OK, media_type(&file), bytes),
            None => text(StatusCode::NOT_FOUND, "the page has no such file"),
        }
    }
}

/// A link as the TypeScript client takes it.
fn faults(link: Link) -> Value {
    json!({
        "rttMs": link.rtt_ms,
        "jitterMs": link.jitter_ms,
        "lossPercent": link.loss_percent,
        "burst": link.burst,
        "duplicatePercent": link.duplicate_percent,
        "capacity": link.capacity,
    })
}

/// The file that a URL's path names, unless it is hidden or could lie outside the folder.
fn within(path: &str) -> Option<PathBuf> {
    let path = percent_encoding::percent_decode_str(path.strip_prefix('/')?).decode_utf8().ok()?;
    let path = if path.is_empty() { "index.html" } else { &path };
    let plain =
        |part: &str| !(part.is_empty() || part.starts_with('.') || part.contains(['\\', ':']));
    path.split('/').map(|part| plain(part).then_some(part)).collect()
}

fn media_type(file: &Path) -> &'static str {
    match file.extension().and_then(|extension| extension.to_str()).unwrap_or_default() {
        "html" => "text/html; charset=utf-8",
        "js" | "mjs" => "text/javascript",
        "css" => "text/css",
        "wasm" => "application/wasm",
        "json" | "map" => "application/json",
        "svg" => "image/svg+xml",
        "png" => "image/png",
        "jpg" | "jpeg" => "image/jpeg",
        "woff2" => "font/woff2",
        _ => "application/octet-stream",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_path_leads_out_of_the_page() {
        assert_eq!(within("/"), Some("index.html".into()));
        assert_eq!(within("/art/my%20car.png"), Some(Path::new("art").join("my car.png")));
        for path in
            ["/../a", "/a/%2e%2e/%2E%2E/b", "//a", "/%2fa", "/a%5c..%5cb", "/C:/a", "/.env", "a"]
        {
            assert_eq!(within(path), None, "{path}");
        }
    }
}
