//! Answers a command's name look-ups without asking anybody, so that a query carries nothing out.
//!
//! A name that may be reached gets a made-up address, by which a later `connect` is recognised.

use std::net::{IpAddr, Ipv4Addr, SocketAddr, UdpSocket};
use std::sync::Mutex;
use std::{fs, io};

use simple_dns::rdata::RData;
use simple_dns::{CLASS, Packet, PacketFlag, QTYPE, RCODE, ResourceRecord, TYPE};

use super::CommandGateway;
use crate::base::hosts::Destination;
use crate::base::lock;
use crate::effects::platform::Refusal;

pub(super) const DNS_PORT: u16 = 53;
/// RFC 2544 sets 198.18.0.0/15 aside for benchmarks, so no real host has such an address.
const FIRST_ADDRESS: Ipv4Addr = Ipv4Addr::new(198, 18, 0, 1);
const MAX_NAMES: usize = 4096;
/// Tests use names with these endings to provoke a failed look-up, so nobody is asked about them.
const RESERVED_ENDINGS: [&str; 3] = [".invalid", ".example", ".arpa"];

/// The names that have an address, in the order of their addresses.
#[derive(Default)]
pub(super) struct Names(Mutex<Vec<String>>);

impl Names {
    fn address_of(&self, name: String) -> Option<Ipv4Addr> {
        let mut names = lock(&self.0);
        let index = names
            .iter()
            .position(|known| *known == name)
            .unwrap_or(names.len());
        if index == names.len() {
            names.push(Some(name).filter(|_| index < MAX_NAMES)?);
        }
        Some(Ipv4Addr::from_bits(FIRST_ADDRESS.to_bits() + index as u32))
    }

    /// The host that a command means by `address`.
    pub(super) fn destination(&self, address: SocketAddr) -> Destination {
        let made_up = match address.ip() {
            IpAddr::V4(host) => (host.to_bits().checked_sub(FIRST_ADDRESS.to_bits()))
                .and_then(|index| lock(&self.0).get(index as usize).cloned()),
            IpAddr::V6(_) => None,
        };
        Destination {
            host: made_up.unwrap_or_else(|| address.ip().to_string()),
            port: address.port(),
        }
    }
}

impl CommandGateway {
    /// The address of the name server, which starts with the first call.
    pub(super) fn name_server(&self) -> io::Result<SocketAddr> {
        let mut address = lock(&self.name_server);
        if let Some(address) = *address {
            return Ok(address);
        }
        let (socket, gateway) = (UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?, self.shared()?);
        let bound = socket.local_addr()?;
        socket.set_nonblocking(true)?;
        self.spawn(async move {
            let (socket, mut query) = (tokio::net::UdpSocket::from_std(socket)?, [0; 1500]);
            while let Ok((length, sender)) = socket.recv_from(&mut query).await {
                if let Some(reply) = gateway.reply_to(&query[..length]) {
                    socket.send_to(&reply, sender).await?;
                }
            }
            io::Result::Ok(())
        })?;
        Ok(*address.insert(bound))
    }

    /// A program finds a name in `/etc/hosts` by itself, and connects to the address there.
    pub(super) fn by_allowed_name(&self, to: Destination) -> Destination {
        let hosts = fs::read_to_string("/etc/hosts").unwrap_or_default();
        let entries = hosts
            .lines()
            .filter_map(|line| line.split('#').next()?.trim().split_once([' ', '\t']));
        let mut names = entries
            .filter(|(address, _)| *address == to.host)
            .flat_map(|(_, names)| names.split_whitespace());
        let known = names.find(|name| self.knows(name));
        known
            .and_then(|name| Destination::new(name, to.port))
            .unwrap_or(to)
    }

    fn reply_to(&self, query: &[u8]) -> Option<Vec<u8>> {
        let query = Packet::parse(query).ok()?;
        let question = query.questions.first()?.clone();
        let mut reply = Packet::new_reply(query.id());
        reply.set_flags(PacketFlag::RECURSION_DESIRED | PacketFlag::RECURSION_AVAILABLE);
        let name = Destination::new(&question.qname.to_string(), 0).map(|it| it.host);
        match name.and_then(|name| self.resolve(name)) {
            Some(address) if question.qtype == QTYPE::TYPE(TYPE::A) => {
                let data = RData::A(address.into());
                reply.answers.push(ResourceRecord::new(
                    question.qname.clone(),
                    CLASS::IN,
                    0,
                    data,
                ));
            }
            Some(_) => {}
            None => *reply.rcode_mut() = RCODE::NameError,
        }
        reply.questions.push(question);
        reply.build_bytes_vec().ok()
    }

    /// A person is asked only when the command connects, since a look-up does not wait that long.
    fn resolve(&self, name: String) -> Option<Ipv4Addr> {
        if name.rsplit('.').next() == Some("localhost") {
            return Some(Ipv4Addr::LOCALHOST);
        }
        let is_reserved = RESERVED_ENDINGS.iter().any(|ending| name.ends_with(ending));
        if self.knows(&name) || (self.can_ask && !is_reserved) {
            return self.names.address_of(name);
        }
        if !is_reserved {
            self.refusals.add(Refusal::Host(name));
        }
        None
    }
}

/// The name that a query asks for.
pub(super) fn asked_in(query: &[u8]) -> Option<String> {
    let name = Packet::parse(query)
        .ok()?
        .questions
        .first()?
        .qname
        .to_string();
    Destination::new(&name, 0).map(|it| it.host)
}
