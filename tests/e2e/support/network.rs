//! A network of a test's own: this machine, with a resolver on its loopback, and one host outside.

#![cfg(target_os = "linux")]

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream, UdpSocket};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::thread;

use simple_dns::rdata::RData;
use simple_dns::{CLASS, Packet, PacketFlag, QTYPE, ResourceRecord, TYPE};

/// Every name resolves to this documentation address.
pub const OUTSIDE: &str = "192.0.2.10";
const IS_INSIDE: &str = "BRASS_TEST_PRIVATE_NETWORK";

type Log = Arc<Mutex<Vec<String>>>;

pub struct Network {
    /// It serves on port 80 of the outside host.
    pub outside: Server,
    look_ups: Log,
    datagrams: UdpSocket,
}

/// Serves files by their paths, also as a proxy.
#[derive(Clone, Default)]
pub struct Server {
    pub port: u16,
    files: Arc<Mutex<HashMap<String, Vec<u8>>>>,
    redirects: Arc<Mutex<HashMap<String, String>>>,
    requests: Log,
}

/// Runs the calling test once more in namespaces of its own, and there calls `test`.
pub fn in_private_network(test: impl FnOnce(&Network)) {
    if std::env::var_os(IS_INSIDE).is_some() {
        return test(&Network::start());
    }
    let output = Command::new("unshare")
        .args(["--user", "--map-root-user", "--net", "--mount"])
        .arg(std::env::current_exe().unwrap())
        .args([
            "--exact",
            thread::current().name().unwrap(),
            "--include-ignored",
        ])
        .env(IS_INSIDE, "1")
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(said.contains("ok. 1 passed"), "{said}");
}

impl Network {
    fn start() -> Self {
        let settings = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&settings, "nameserver 127.0.0.53\n").unwrap();
        shell(&format!(
            "ip link set lo up && mount --bind {} /etc/resolv.conf",
            settings.path().display()
        ));
        let far_side = thread::spawn(|| {
            // SAFETY: this moves only the calling thread to a new network.
            assert_eq!(unsafe { libc::unshare(libc::CLONE_NEWNET) }, 0);
            let near = std::process::id();
            shell(&format!(
                "ip link add far type veth peer name near netns {near} && ip addr add {OUTSIDE}/24 dev far && ip link set far up"
            ));
            (
                TcpListener::bind((OUTSIDE, 80)).unwrap(),
                UdpSocket::bind((OUTSIDE, 80)).unwrap(),
            )
        });
        let (listener, datagrams) = far_side.join().unwrap();
        shell(
            "ip addr add 192.0.2.1/24 dev near && ip link set near up && ip route add default dev near",
        );
        datagrams.set_nonblocking(true).unwrap();
        let (resolver, look_ups) = (UdpSocket::bind("127.0.0.53:53").unwrap(), Log::default());
        let log = Arc::clone(&look_ups);
        thread::spawn(move || resolve(&resolver, &log));
        Self {
            outside: Server::on(listener),
            look_ups,
            datagrams,
        }
    }

    /// All that has left this machine since the last call.
    pub fn traffic(&self) -> Vec<String> {
        let mut all = self.outside.take_requests();
        all.append(&mut self.look_ups.lock().unwrap());
        all.extend(
            self.datagrams
                .recv(&mut [0])
                .ok()
                .map(|_| "a datagram".to_owned()),
        );
        all
    }
}

impl Server {
    pub fn on_loopback() -> Self {
        Self::on(TcpListener::bind("127.0.0.1:0").unwrap())
    }

    fn on(listener: TcpListener) -> Self {
        let server = Self {
            port: listener.local_addr().unwrap().port(),
            ..Self::default()
        };
        server.put("/", "served");
        let shared = server.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let shared = shared.clone();
                thread::spawn(move || shared.answer(&stream));
            }
        });
        server
    }

    pub fn put(&self, path: &str, content: impl AsRef<[u8]>) {
        self.files
            .lock()
            .unwrap()
            .insert(path.to_owned(), content.as_ref().to_vec());
    }

    pub fn redirect(&self, path: &str, url: &str) {
        self.redirects
            .lock()
            .unwrap()
            .insert(path.to_owned(), url.to_owned());
    }

    /// The head of each request since the last call, in lower case.
    pub fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }

    fn answer(&self, mut stream: &TcpStream) -> io::Result<()> {
        let lines = BufReader::new(stream).lines().map_while(Result::ok);
        let head = Vec::from_iter(lines.take_while(|line| !line.is_empty())).join("\n");
        self.requests.lock().unwrap().push(head.to_lowercase());
        if head.starts_with("CONNECT") {
            stream.write_all(b"HTTP/1.1 200 Open\r\n\r\n")?;
            return self.answer(stream);
        }
        let target = head.split([' ', '?']).nth(1).unwrap_or_default();
        let path = target
            .strip_prefix("http://")
            .map_or(target, |it| &it[it.find('/').unwrap_or(0)..]);
        if let Some(url) = self.redirects.lock().unwrap().get(path) {
            return write!(
                stream,
                "HTTP/1.1 302 Found\r\nconnection: close\r\nlocation: {url}\r\ncontent-length: 0\r\n\r\n"
            );
        }
        let body = self.files.lock().unwrap().get(path).cloned();
        let (status, body) = body.map_or((404, Vec::new()), |body| (200, body));
        let kind = if body.starts_with(b"<a") {
            "text/html"
        } else {
            "application/json"
        };
        write!(
            stream,
            "HTTP/1.1 {status} Scripted\r\nconnection: close\r\ncontent-type: {kind}\r\ncontent-length: {}\r\n\r\n",
            body.len()
        )?;
        stream.write_all(if head.starts_with("HEAD") { &[] } else { &body })
    }
}

fn resolve(socket: &UdpSocket, log: &Log) {
    let mut query = [0; 1500];
    while let Ok((length, sender)) = socket.recv_from(&mut query) {
        let Ok(query) = Packet::parse(&query[..length]) else {
            log.lock()
                .unwrap()
                .push("a datagram to the resolver".to_owned());
            continue;
        };
        let question = query.questions[0].clone();
        log.lock().unwrap().push(question.qname.to_string());
        let mut reply = Packet::new_reply(query.id());
        reply.set_flags(PacketFlag::RECURSION_AVAILABLE);
        if question.qtype == QTYPE::TYPE(TYPE::A) {
            let address = RData::A(OUTSIDE.parse::<Ipv4Addr>().unwrap().into());
            reply.answers.push(ResourceRecord::new(
                question.qname.clone(),
                CLASS::IN,
                0,
                address,
            ));
        }
        reply.questions.push(question);
        socket
            .send_to(&reply.build_bytes_vec().unwrap(), sender)
            .unwrap();
    }
}

fn shell(script: &str) {
    let path = format!("{}:/usr/sbin:/sbin", std::env::var("PATH").unwrap());
    let status = Command::new("sh")
        .args(["-c", script])
        .env("PATH", path)
        .status();
    assert!(status.unwrap().success(), "{script}");
}
