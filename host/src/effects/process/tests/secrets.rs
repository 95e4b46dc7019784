//! What a command sees of the repository's secret files when they are hidden from it.

use super::sandbox::COMMIT;
use super::*;

fn hiding(mut fixture: Fixture) -> Fixture {
    fixture.sandbox.hides_secrets = true;
    fixture
}

#[test]
fn secret_files_read_as_empty_and_keep_their_content() {
    for mut fixture in [Fixture::new(), Fixture::new().through_user_namespace()].map(hiding) {
        fixture.sandbox.secrets = Arc::new(SecretFiles::new(vec![fixture.path("keys")]));
        for name in ["work/.env", "work/a/b/tls.key", "keys", "shared"] {
            fixture.write(name, "made-up");
        }
        fixture.unconfined("ln -s ../shared .env.local && ln -s .env alias");
        for name in [".env", "a/b/tls.key", "../keys", ".env.local", "alias"] {
            fixture.denies(&format!("grep -q made-up {name}"));
        }
        fixture.confined("echo lost > .env; rm .env; mv a c");
        assert_eq!(fixture.confined("cat c/b/tls.key .env").stdout, "");
        assert_eq!(fixture.unconfined("cat .env").stdout, "made-up");
        fixture.sandbox.hides_secrets = false;
        fixture.allows("grep -q made-up .env");
    }
}

#[test]
fn a_secret_that_appears_in_a_remembered_folder_is_hidden_too() {
    let fixture = hiding(Fixture::new());
    fixture.write("work/deep/code.js", "");
    std::thread::sleep(Duration::from_secs(3));
    fixture.allows("true");
    fixture.write("work/deep/.env", "made-up");
    fixture.denies("grep -q made-up deep/.env");
}

#[test]
fn installed_packages_keep_their_certificates() {
    let fixture = hiding(Fixture::new());
    for name in [
        ".env/lib/site-packages/certifi/cacert.pem",
        "node_modules/a/root.pem",
    ] {
        fixture.write(&format!("work/{name}"), "public");
        fixture.allows(&format!("grep -q public {name}"));
    }
}

#[test]
fn git_passes_over_a_hidden_file_that_it_tracks() {
    let fixture = hiding(Fixture::new());
    fixture.write("work/.env", "made-up\n");
    fixture.write("work/code", "old\n");
    fixture.unconfined(&format!("git init -q && git add . && {COMMIT}"));
    fixture.write("work/code", "new\n");
    let seen = fixture.confined("git status --short && git diff && git diff HEAD");
    assert!(
        seen.exit_code == 0 && seen.stdout.contains("+new"),
        "{seen:?}"
    );
    assert!(!seen.stdout.contains(".env"), "{seen:?}");
    assert_eq!(
        fixture.unconfined("git ls-files -v .env").stdout,
        "H .env\n"
    );
}

#[test]
fn npm_keeps_its_settings_and_loses_its_written_credentials() {
    let mut fixture = hiding(Fixture::new());
    fixture.sandbox.network = false;
    let kept =
        "@a:registry=http://127.0.0.1:9/\nlegacy-peer-deps=true\n//a.test/:_authToken=${EXTRA}\n";
    let dropped = "//b.test/:_authToken=made-up\r\n_auth = \"made-up\"\n; _password=made-up\n\
                   registry=http://me:made-up@127.0.0.1:9/\n";
    fixture.write("work/.npmrc", &format!("\u{feff}{kept}{dropped}"));
    assert_eq!(fixture.confined("cat .npmrc").stdout, kept);
    assert_eq!(
        fixture.confined("npm config get legacy-peer-deps").stdout,
        "true\n"
    );
    fixture.denies("echo >> .npmrc");
}

#[test]
fn without_namespaces_the_gap_is_reported() {
    let fixture = hiding(Fixture::new().without_namespaces());
    fixture.write("work/.env", "made-up");
    assert!(fixture.confined("true").notes[0].contains("can read the repository's secret files"));
}
