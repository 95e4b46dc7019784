//! The user's Unix sockets are closed, and a command's own work.

use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};

use super::*;
use crate::support::Terminal;

fn connect(address: &str) -> String {
    format!(
        "python3 -c \"from socket import *; socket(AF_UNIX).connect('{address}'); print('connected')\""
    )
}

#[test]
fn the_users_sockets_are_closed_wherever_they_lie() {
    on_each_machine(|project| {
        let folder = tempfile::tempdir().unwrap();
        let [agent, log] =
            ["agent", "log"].map(|name| folder.path().join(name).display().to_string());
        let name = format!("brass-test-{}", fastrand::u64(..));
        let listeners = [
            UnixListener::bind(&agent),
            UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()),
        ];
        let _log = UnixDatagram::bind(&log).unwrap();
        std::thread::sleep(std::time::Duration::from_millis(50));
        let attempts = [
            connect(&agent),
            connect(&format!("\\0{name}")),
            format!("ln -s {agent} link; {}", connect("link")),
            format!(
                "python3 -c \"from socket import *; socket(AF_UNIX, SOCK_DGRAM).sendto(b'x', '{log}'); print('connected')\""
            ),
            // Neither a bind that fails nor a name that was once its own makes a socket the command's.
            format!(
                "python3 -c \"from socket import *; socket(AF_UNIX).bind('\\0{name}')\"; {}",
                connect(&format!("\\0{name}"))
            ),
            format!(
                "python3 -c \"from socket import *; socket(AF_UNIX).bind('{agent}2')\"; ln -f {agent} {agent}2; {}",
                connect(&format!("{agent}2"))
            ),
        ];
        let (printed, told) = as_check(project, &[], &attempts.join("\n"));
        assert_lacks(&printed, "\nconnected");
        assert_has(&told, &format!("add \"{agent}\" to sandbox.sockets"));
        for listener in listeners.iter().flatten() {
            listener.set_nonblocking(true).unwrap();
            assert!(listener.accept().is_err());
        }
        project.configure_user(json!({ "sandbox": { "sockets": ["$AGENT"] } }));
        assert_eq!(
            seen(project.set("AGENT", &agent), &connect(&agent)),
            "connected\n"
        );
    });
}

#[test]
fn a_command_uses_its_own_sockets_and_passes_descriptors() {
    const OWN: &str = r"
import multiprocessing, os, struct, threading
from socket import *
def exchange(address):
    server, client = socket(AF_UNIX), socket(AF_UNIX)
    server.bind(address)
    server.listen()
    client.connect(address)
    peer = server.accept()[0]
    send_fds(client, [b'file'], [os.open('note.txt', 0)])
    assert os.read(recv_fds(peer, 9, 1)[1][0], 9) == b'old\n'
if __name__ == '__main__':
    near, far = socketpair()
    far.setsockopt(SOL_SOCKET, SO_PASSCRED, 1)
    near.sendmsg([b'x'])
    assert struct.unpack('3i', far.recvmsg(1, 99)[1][0][2])[0] == os.getpid()
    for address in ('own.socket', f'\0own-{os.getpid()}'):
        thread = threading.Thread(target=exchange, args=[address])
        thread.start()
        thread.join()
    with multiprocessing.get_context('forkserver').Pool(1) as pool:
        print(pool.map(abs, [-1]))
";
    on_each_machine(|project| {
        project.write("own.py", OWN);
        assert_eq!(seen(project, "python3 own.py"), "[1]\n");
    });
}

#[test]
fn only_a_person_lets_a_command_run_outside() {
    let mut project = Project::checked_by("true");
    let daemon = project.home.join("daemon");
    let _listener = UnixListener::bind(&daemon).unwrap();
    let command = connect(&daemon.display().to_string());
    assert_has(&as_model(&mut project, &[], &[&command])[0], "Exit code 1");

    let model = Model::answering(vec![run(&command), run(&command), text("Finished.")]);
    let mut chat = Terminal::start(
        project.using(&model),
        120,
        &["chat", "--mode", "autonomous", "--yes"],
    );
    chat.wait_for_ending("›");
    chat.type_keys("go on\r");
    for answer in ["y", "n"] {
        chat.wait_for_ending("outside the sandbox (there it can do all that you can)? [y/N]");
        chat.type_keys(answer);
        chat.wait_for_ending(&format!("] {answer}"));
        chat.type_keys("\r");
    }
    chat.wait_for("Finished.");
    let told = model.requests().last().unwrap().text();
    assert!(
        told.contains("Exit code 0\nconnected") && told.contains("Exit code 1"),
        "{told}"
    );
}
