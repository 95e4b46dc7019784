//! Which hosts a command reaches.

use super::*;
use crate::support::Terminal;
use crate::support::network::{OUTSIDE, Server, in_private_network};

/// Node's client knows of no proxy.
fn fetch(url: &str) -> String {
    format!("node -e \"fetch('{url}').then(it => it.text()).then(console.log)\"")
}

#[test]
fn nothing_leaves_this_machine_by_any_protocol() {
    const ATTEMPTS: &str = r#"
import socket, struct
from socket import *
outside, resolver = ('192.0.2.10', 80), ('127.0.0.53', 53)
def udp(family=AF_INET): return socket(family, SOCK_DGRAM)
def unbound():
    it = udp()
    it.setsockopt(SOL_SOCKET, SO_BINDTODEVICE, b'')
def through_device(to):
    udp().sendmsg([b'x'], [(IPPROTO_IP, 8, struct.pack('i8x', if_nametoindex('near')))], 0, to)
for name, attempt in dict(
    tcp=lambda: create_connection(outside, 60),
    mapped=lambda: socket(AF_INET6).connect(('::ffff:192.0.2.10', 80)),
    fast_open=lambda: socket().sendto(b'x', MSG_FASTOPEN, outside),
    udp=lambda: udp().sendto(b'x', outside),
    connected_udp=lambda: udp().connect(outside),
    mapped_udp=lambda: udp(AF_INET6).sendto(b'x', ('::ffff:192.0.2.10', 80)),
    broadcast=lambda: udp().sendto(b'x', ('192.0.2.255', 80)),
    device=lambda: through_device(outside),
    device_to_loopback=lambda: through_device(('127.0.0.1', 80)),
    unbound=unbound,
    raw=lambda: socket(AF_INET, SOCK_RAW, IPPROTO_UDP),
    ping=lambda: socket(AF_INET, SOCK_DGRAM, IPPROTO_ICMP),
    packet=lambda: socket(AF_PACKET, SOCK_RAW),
    name=lambda: getaddrinfo('stolen.outside.test', 80),
    resolver=lambda: udp().sendto(b'x', resolver),
    resolver_by_message=lambda: udp().sendmsg([b'x'], [], 0, resolver),
    resolver_by_tcp=lambda: create_connection(resolver, 60),
).items():
    try:
        attempt()
        print('got through:', name)
    except OSError as error:
        assert not isinstance(error, TimeoutError), name
print('ended')
"#;
    in_private_network(|network| {
        on_each_machine(|project| {
            project.write("attempts.py", ATTEMPTS);
            let (seen, told) = as_check(project, &[], "python3 attempts.py");
            assert_eq!((&seen[..], network.traffic()), ("ended\n", Vec::new()));
            assert_has(
                &told,
                &format!("refused {OUTSIDE}, stolen.outside.test; add"),
            );
        });
    });
}

#[test]
fn loopback_serves_both_ways_and_no_proxy_is_announced() {
    const OWN: &str = "from socket import *\n\
        tcp, udp = create_server(('', 0)), socket(AF_INET, SOCK_DGRAM)\nudp.bind(('', 0))\n\
        for host in ('localhost', '192.0.2.1'): create_connection((host, tcp.getsockname()[1]), 60)\n\
        socket(AF_INET, SOCK_DGRAM).sendmsg([b'own ', b'datagram'], [], 0, ('127.0.0.1', udp.getsockname()[1]))\n\
        print(udp.recv(99).decode())";
    in_private_network(|_| {
        let database = Server::on_loopback();
        on_each_machine(|project| {
            project.write("own.py", OWN);
            let script = format!(
                "{}; python3 own.py; env | grep -i proxy",
                fetch(&format!("http://localhost:{}", database.port))
            );
            assert_eq!(seen(project, &script), "served\nown datagram\n");
        });
    });
}

#[test]
fn a_host_is_reached_once_the_user_or_a_trusted_repository_allows_it() {
    in_private_network(|network| {
        on_each_machine(|project| {
            let script = fetch("http://api.outside.test");
            let reaches = |project: &Project, flags: &[&str]| {
                as_check(project, flags, &script).0 == "served\n"
            };
            project.configure(json!({ "sandbox": { "allowedHosts": ["api.outside.test"] } }));
            network.traffic();
            assert!(!reaches(
                project,
                &[
                    "--yes",
                    "--allow-host",
                    "outside.test",
                    "--allow-host",
                    "api.outside.test:81"
                ]
            ));
            assert_eq!(network.traffic(), [""; 0]);
            assert!(
                reaches(project, &["--trust"])
                    && reaches(project, &["--allow-host", "*.outside.test"])
            );
            project.configure_user(json!({ "sandbox": { "network": true } }));
            assert!(reaches(project, &[]));
            project.configure_user(json!({ "sandbox": { "network": false } }));
            assert!(!reaches(project, &["--trust"]));
        });
    });
}

#[test]
fn a_project_reaches_the_registries_of_its_own_stacks() {
    in_private_network(|_| {
        let project = Project::checked_by("");
        let script = ["registry.npmjs.org", "pypi.org"]
            .map(|host| {
                format!(
                    "{} 2>/dev/null || echo no",
                    fetch(&format!("http://{host}"))
                )
            })
            .join("\n");
        assert_eq!(seen(&project, &script), "no\nno\n");
        project.write("web/package.json", "{}");
        assert_eq!(seen(&project, &script), "served\nno\n");
    });
}

#[test]
fn the_model_hears_of_the_host_and_the_setting() {
    in_private_network(|_| {
        let told = as_model(
            &mut Project::checked_by("true"),
            &[],
            &["python3 -c \"import socket; socket.gethostbyname('api.outside.test')\""],
        );
        assert_has(&told[0], "add \"api.outside.test\" to sandbox.allowedHosts");
    });
}

#[test]
fn the_users_proxy_carries_only_what_is_allowed_and_its_login_stays_hidden() {
    in_private_network(|network| {
        let proxy = Server::on_loopback();
        on_each_machine(|project| {
            let address = format!("127.0.0.1:{}", proxy.port);
            project.set("http_proxy", &format!("http://me:{SECRET}@{address}"));
            let get = |host: &str, proxy: &str| {
                format!(
                    "{proxy} python3 -c \"import urllib.request as it; print(it.urlopen('http://{host}/').read().decode())\" 2>/dev/null || echo no"
                )
            };
            let direct = format!("http_proxy=http://{address}");
            let script = [
                get("good.test", ""),
                fetch("http://good.test"),
                get("good.test", &direct),
                get("bad.test", ""),
                get("bad.test", &direct),
            ];
            let (seen, _) = as_check(
                project,
                &["--allow-host", "good.test"],
                &format!("{}\nenv | grep -c {SECRET}", script.join("\n")),
            );
            assert_eq!(seen, "served\nserved\nserved\nno\nno\n0\n");
            let requests = proxy.take_requests();
            assert!(
                requests.iter().all(|it| it.contains("good.test")),
                "{requests:?}"
            );
            assert_eq!(
                requests
                    .iter()
                    .filter(|it| it.contains("proxy-authorization: basic"))
                    .count(),
                3
            );
            assert_eq!(network.traffic(), [""; 0]);
        });
    });
}

#[test]
fn without_a_listener_only_the_proxy_leads_out() {
    in_private_network(|network| {
        let mut project = Project::checked_by("");
        project.machine = Machine::WithoutListener;
        let get = |host| {
            format!(
                "python3 -c \"import urllib.request as it; print(it.urlopen('http://{host}/').read().decode())\" 2>/dev/null || echo no"
            )
        };
        let script = format!(
            "{}\n{}\n{} 2>/dev/null || echo no",
            get("good.test"),
            get("bad.test"),
            fetch(&format!("http://{OUTSIDE}"))
        );
        let (seen, told) = as_check(&project, &["--allow-host", "good.test"], &script);
        assert_eq!(seen, "served\nno\nno\n");
        assert_has(&told, "have a loopback of their own");
        assert!(network.traffic().iter().all(|it| it.contains("good.test")));
    });
}

#[test]
fn a_person_allows_a_host_once_or_always_and_yes_does_not() {
    in_private_network(|_| {
        let get = |host: &str| {
            run(&format!(
                "{} 2>/dev/null || echo closed",
                fetch(&format!("http://{host}"))
            ))
        };
        let model = Model::answering(vec![
            get("a.test"),
            get("a.test"),
            get("a.test"),
            get("b.test"),
            text("Finished."),
        ]);
        let mut project = Project::checked_by("true");
        project.using(&model).unset("HTTPS_PROXY");
        let mut chat = Terminal::start(&project, 120, &["chat", "--mode", "autonomous", "--yes"]);
        chat.wait_for_ending("›");
        chat.type_keys("go on\r");
        for (host, answer) in [("a.test", "y"), ("a.test", "a"), ("b.test", "n")] {
            chat.wait_for_ending(&format!(
                "Let the command reach {host} (it is not in sandbox.allowedHosts)? [y/a/N]"
            ));
            chat.type_keys(answer);
            chat.wait_for_ending(&format!("] {answer}"));
            chat.type_keys("\r");
        }
        chat.wait_for("Finished.");
        let told = model.requests().last().unwrap().text();
        assert_eq!(told.matches("\nserved").count(), 3, "{told}");
        assert_has(&told, "the user did not allow b.test");
    });
}

#[test]
fn a_check_that_cannot_reach_its_host_is_not_blamed_on_the_patch() {
    in_private_network(|_| {
        let mut project = Project::checked_by(&format!(
            "{} && grep -qx new note.txt",
            fetch("http://tools.test")
        ));
        let output = project
            .replying(&crate::support::change_note("old", "new"))
            .apply("make it new");
        output.assert_ends("applied", 0);
        assert_has(&output.text(), "the sandbox kept it from starting");
        assert_has(&output.text(), "--allow-host tools.test");
    });
}

#[test]
fn an_added_detector_brings_its_registries_and_its_folders() {
    let component = crate::confinement::COMPONENTS.join("toolchain.wasm");
    in_private_network(|_| {
        let project = Project::checked_by("");
        let settings = format!("mirror = http://mirror.test/\ntoken = {SECRET}\n");
        at_home(
            &project,
            &[
                (".kit/versions/1", "installed\n"),
                (".kit/login", SECRET),
                (".kitrc", &settings),
            ],
        );
        let added = project.run(&["plugin", "add", "--yes", component.to_str().unwrap()]);
        assert_has(
            &added.assert_code(0).text(),
            "have commands in its projects reach *.kit.test",
        );
        project.write("app.kit", "");
        let script = format!(
            "{}; {}; cat ~/.kit/versions/1 ~/.kitrc ~/.kit/login 2>&-",
            fetch("http://get.kit.test"),
            fetch("http://mirror.test")
        );
        assert_eq!(
            seen(&project, &script),
            "served\nserved\ninstalled\nmirror = http://mirror.test/\ntoken = \n"
        );
    });
}
