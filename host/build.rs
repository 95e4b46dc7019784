//! Hashes the built-in components. Their digests name them in the compile cache, and on a processor
//! without SHA instructions, hashing them in each run would take a sixth of a small edit's time.

use std::path::PathBuf;
use std::{env, fs, io};

use sha2::{Digest, Sha256};

const COMPONENTS: &str = "host/builtin";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={COMPONENTS}");
    let output = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    for entry in fs::read_dir(COMPONENTS)? {
        let entry = entry?;
        let digest = hex::encode(Sha256::digest(fs::read(entry.path())?));
        let file = output.join(entry.file_name());
        fs::write(file.with_extension("sha256"), digest)?;
    }
    Ok(())
}
