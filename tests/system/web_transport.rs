//! The server's side of WebTransport, against a client that speaks as a browser does.

use std::net::Ipv4Addr;
use std::sync::Arc;

use foretick::*;
use foretick_proto::control::{self, Hello, MAX_TO_CLIENT, Resume, ToClient, ToServer};
use foretick_proto::input_log::PackedInput;
use foretick_transport::{local_for, runtime};
use quinn::crypto::rustls::QuicClientConfig;
use quinn::{Connection, RecvStream, SendStream};
use web_transport_proto::{Capsule, ConnectRequest, ConnectResponse, Settings};

use crate::hostile_packets::packet;
use crate::sockets::*;
use crate::toy::*;

/// A server with a certificate that a test can trust, and the way to speak HTTP/3 to it.
struct Site {
    server: Server,
    config: quinn::ClientConfig,
    _folder: tempfile::TempDir,
}

struct Page {
    connection: Connection,
    session: (SendStream, RecvStream),
    writer: SendStream,
    reader: Reader,
}

fn request() -> Vec<u8> {
    let url: url::Url = "https://localhost/".parse().unwrap();
    with(Vec::new(), |bytes| ConnectRequest::new(url).encode(bytes).unwrap())
}

impl Site {
    fn open(change: impl FnOnce(&mut ServerSettings)) -> Self {
        let made = rcgen::generate_simple_self_signed([Ipv4Addr::LOCALHOST.to_string()]).unwrap();
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("server.pem");
        std::fs::write(&file, made.cert.pem() + &made.signing_key.serialize_pem()).unwrap();
        let server = serve_with(Switches::default(), |settings| {
            settings.certificate = Some(CertificateFiles::new(&file, &file));
            change(settings);
        });
        let roots = with(rustls::RootCertStore::empty(), |roots| {
            roots.add(made.cert.der().clone()).unwrap()
        });
        #[allow(deprecated, reason = "ring is the only provider in the build")]
        let mut tls =
            rustls::ClientConfig::builder().with_root_certificates(roots).with_no_client_auth();
        tls.alpn_protocols = vec![b"h3".to_vec()];
        let config = quinn::ClientConfig::new(Arc::new(QuicClientConfig::try_from(tls).unwrap()));
        Self { server, config, _folder: folder }
    }

    async fn ask(&self, request: &[u8]) -> (Connection, (SendStream, RecvStream)) {
        let address = self.server.address();
        let connecting = quinn::Endpoint::client(local_for(address)).unwrap().connect_with(
            self.config.clone(),
            address,
            "127.0.0.1",
        );
        let connection = connecting.unwrap().await.unwrap();
        let mut session = connection.open_bi().await.unwrap();
        session.0.write_all(request).await.unwrap();
        (connection, session)
    }

    async fn visit(&self, hello: &Hello) -> Page {
        let (connection, mut session) = self.ask(&request()).await;
        let mut control = connection.accept_uni().await.unwrap();
        assert_eq!(Settings::read(&mut control).await.unwrap().supports_webtransport(), 1);
        ConnectResponse::read(&mut session.1).await.unwrap();
        let (mut writer, reader) = connection.open_bi().await.unwrap();
        let ready = hello.resume.map_or(control::frame(&ToServer::Ready), |_| Vec::new());
        writer.write_all(&[vec![0x40, 0x41, 0], hello.frame(), ready].concat()).await.unwrap();
        Page { connection, session, writer, reader: Reader::new(reader, MAX_TO_CLIENT) }
    }
}

impl Page {
    async fn close(&mut self, code: u32) {
        let close = Capsule::CloseWebTransportSession { code, reason: String::new() };
        let capsule = with(Vec::new(), |bytes| close.encode(bytes));
        self.writer.reset(0u8.into()).unwrap();
        self.session.0.write_all(&[vec![0, capsule.len() as u8], capsule].concat()).await.unwrap();
        self.session.0.finish().unwrap();
        self.connection.closed().await;
    }
}

#[test]
fn a_browser_plays_beside_a_native_client_and_comes_back_or_leaves_by_its_close_code() {
    let site = Site::open(|settings| settings.grace = seconds(120.0));
    let (mut native, network) = (join(&site.server, Link::PERFECT), runtime().unwrap());
    let mut page = network.block_on(site.visit(&hello()));
    let (ticket, welcome) = network.block_on(be_seated(&mut page.reader)).unwrap();
    play(&mut native, Pad::default(), |native| {
        let now = native.confirmed().0;
        let input = [vec![0], packet(now + 20, now, PackedInput::pack(&RIGHT))].concat();
        page.connection.send_datagram(input.into()).unwrap();
        assert_eq!(network.block_on(page.connection.read_datagram()).unwrap()[0], 0);
        find(native.draw().entities(), welcome.player).is_some_and(|pawn| pawn.at.x > 1.0)
    });
    network.block_on(async {
        page.close(1).await;
        let resume = Some(Resume { ticket, attempt: 1, heard: 1 });
        let mut page = site.visit(&Hello { resume, ..hello() }).await;
        assert_eq!(hear(&mut page.reader).await, Ok(ToClient::Resumed(0)));
        page.close(0).await;
    });
    until(|| site.server.stats().players == 1);
}

#[test]
fn a_browser_needs_a_token_like_anyone_else() {
    let site = Site::open(|settings| settings.tokens = TokenKey::secret(&"x".repeat(32)).ok());
    let farewell = runtime()
        .unwrap()
        .block_on(async { last_words(&mut site.visit(&hello()).await.reader).await });
    assert_eq!(farewell.reason(), Reason::Token);
}

#[test]
fn a_damaged_request_costs_only_its_own_connection() {
    let (site, mut rng) = (Site::open(|_| {}), Rng::new(1));
    runtime().unwrap().block_on(async {
        let mut connections = Vec::new();
        for _ in 0..100 {
            let mut bytes = request();
            bytes.iter_mut().for_each(|byte| {
                *byte = if rng.chance(0.05) { rng.between(0.0, 256.0) as u8 } else { *byte }
            });
            connections.push(site.ask(&bytes).await);
        }
        let (flood, _session) = site.ask(&[request(), vec![0x21; 20_000]].concat()).await;
        assert!(flood.closed().await.to_string().contains("too much"));
        assert!(be_seated(&mut site.visit(&hello()).await.reader).await.is_ok());
    });
    assert!(metric(&site.server, r#"refusals_total{reason="malformed"}"#) > 20.0);
}
