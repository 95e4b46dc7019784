//! Everything that reaches a server: HTTP, MCP servers and OCI registries.

pub mod http;
pub mod mcp;
pub mod oci;
pub mod page;
pub mod web;
