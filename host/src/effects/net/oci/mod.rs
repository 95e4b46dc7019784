//! Components in OCI registries, in the standard layout of a Wasm artifact: a manifest, a config,
//! and one layer that is the component.
//!
//! `oci-client` is not used because it cannot take our HTTP client: its own follows a registry to
//! plain HTTP, password and all, and reads a manifest of any size.

mod address;
mod client;
mod exchange;
mod login;

use std::collections::HashMap;
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use oci_spec::image::{
    ANNOTATION_TITLE, Descriptor, Digest, ImageManifest, ImageManifestBuilder, MediaType,
    SCHEMA_VERSION,
};
use serde_json::json;

pub use address::Address;

use crate::base::stored;
use client::RegistryClient;
use exchange::quote;

const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
const LAYER_TYPE: &str = "application/wasm";
/// The size that registries must accept, by the distribution specification.
const MAX_MANIFEST_BYTES: u64 = 4 << 20;

/// A component with what its artifact says about it.
pub struct Artifact<'a> {
    pub component: &'a [u8],
    /// Other clients save the component under this name.
    pub file_name: String,
    pub imports: Vec<String>,
    pub exports: Vec<String>,
}

/// The component at `address`, checked against every digest that leads to it.
pub fn pull(address: &Address, max_bytes: u64) -> Result<Vec<u8>> {
    let mut client = RegistryClient::connect(address, "pull")?;
    let (manifest, announced) = client.get_manifest(MAX_MANIFEST_BYTES)?;
    for expected in address.digest().into_iter().chain(announced.as_deref()) {
        check_digest("manifest", &manifest, expected)?;
    }
    let layer = component_layer(&manifest)?;
    ensure!(
        layer.size() <= max_bytes,
        "it is larger than the limit of {} MiB.",
        max_bytes >> 20
    );
    let component = client.get_blob(&layer)?;
    check_digest("component", &component, layer.digest().as_ref())?;
    Ok(component)
}

/// Returns the address that names this very artifact, wherever the tag moves later.
pub fn push(address: &Address, artifact: &Artifact) -> Result<Address> {
    ensure!(
        address.digest().is_none(),
        "a digest cannot be chosen. End the address with a tag, such as :1.0.0."
    );
    let mut layer = describe(LAYER_TYPE, artifact.component)?;
    let title = (ANNOTATION_TITLE.to_owned(), artifact.file_name.clone());
    layer.set_annotations(Some(HashMap::from([title])));
    let config = serde_json::to_vec(&json!({
        "created": humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
        "architecture": "wasm",
        "os": "wasip2",
        "layerDigests": [layer.digest()],
        "component": { "exports": artifact.exports, "imports": artifact.imports },
    }))?;
    let manifest = ImageManifestBuilder::default()
        .schema_version(SCHEMA_VERSION)
        .media_type(MediaType::ImageManifest)
        .config(describe(CONFIG_TYPE, &config)?)
        .layers([layer])
        .build()?;
    let manifest = serde_json::to_vec(&manifest)?;

    let mut client = RegistryClient::connect(address, "pull,push")?;
    for blob in [artifact.component, &config] {
        client.put_blob(&digest(blob), blob)?;
    }
    client.put_manifest(&manifest)?;
    Ok(address.with_digest(digest(&manifest)))
}

fn component_layer(manifest: &[u8]) -> Result<Descriptor> {
    let advice = "Publish the plugin with `brass-agent plugin push`.";
    let manifest: ImageManifest = serde_json::from_slice(manifest).ok().with_context(|| {
        format!("it is not a Wasm artifact: it is an index of images, or no manifest. {advice}")
    })?;
    match &manifest.layers()[..] {
        [layer] if *layer.media_type() == LAYER_TYPE.into() => Ok(layer.clone()),
        [layer] => bail!(
            "it is not a Wasm artifact: its layer is {}, not {LAYER_TYPE}. {advice}",
            quote(layer.media_type().as_ref())
        ),
        layers => bail!(
            "it is not a Wasm artifact: it has {} layers, not one. {advice}",
            layers.len()
        ),
    }
}

fn check_digest(what: &str, bytes: &[u8], expected: &str) -> Result<()> {
    let actual = digest(bytes);
    ensure!(
        actual == expected,
        "the digest of its {what} is {actual}, not {}. It was damaged or replaced: try again, or ask its publisher.",
        quote(expected)
    );
    Ok(())
}

fn describe(media_type: &str, bytes: &[u8]) -> Result<Descriptor> {
    let digest = Digest::try_from(digest(bytes))?;
    Ok(Descriptor::new(
        media_type.into(),
        bytes.len() as u64,
        digest,
    ))
}

fn digest(bytes: &[u8]) -> String {
    format!("sha256:{}", stored::sha256(bytes))
}
