//! The subcommands of `mcp`. `add` takes the forms of both Claude Code and Codex.

use clap::{Parser, Subcommand, ValueEnum};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum McpCommand {
    /// Name a server in your config, or in the repository's .mcp.json
    Add {
        /// The server's name, which becomes a part of its tools' names
        name: String,
        /// The server's address, or its command and arguments, best after --
        #[arg(value_name = "URL|COMMAND", trailing_var_arg = true)]
        target: Vec<String>,
        #[command(flatten)]
        flags: Box<ServerFlags>,
    },
    /// List the servers, and start none
    List,
    /// Remove a server, and its login
    Remove {
        /// The server's name
        name: String,
        /// Where to remove it, when several files name it
        #[arg(long, short)]
        scope: Option<McpScope>,
    },
    /// Log in to a server with OAuth, in a browser
    Login {
        /// The server's name
        name: String,
        /// The scopes to request, in place of those that the server asks for
        #[arg(long, value_delimiter = ',', value_name = "SCOPE,…")]
        scopes: Vec<String>,
        /// Only print the address to visit
        #[arg(long)]
        no_browser: bool,
    },
    /// Remove a server's stored login, or all of them
    Logout {
        /// The server's name
        name: Option<String>,
    },
}

#[derive(Clone, Parser)]
pub struct ServerFlags {
    /// The file to change [default: user]
    #[arg(long, short)]
    pub scope: Option<McpScope>,
    /// How the server is reached; it follows from the address or the command
    #[arg(long, short)]
    pub transport: Option<McpTransportKind>,
    /// A variable for the program
    #[arg(long, short, value_name = "NAME=VALUE")]
    pub env: Vec<String>,
    /// The server's address
    #[arg(long)]
    pub url: Option<String>,
    /// A header for each request
    #[arg(long, short = 'H', value_name = "NAME: VALUE")]
    pub header: Vec<String>,
    /// Send this variable's value as a bearer token
    #[arg(long, value_name = "NAME")]
    pub bearer_token_env_var: Option<String>,
    /// The OAuth client that is registered with the server
    #[arg(long, value_name = "ID")]
    pub client_id: Option<String>,
    /// Have `mcp login` read that client's secret from MCP_CLIENT_SECRET
    #[arg(long)]
    pub client_secret: bool,
    /// The port of the client's http://localhost:PORT/callback
    #[arg(long, value_name = "PORT")]
    pub callback_port: Option<u16>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum McpScope {
    /// Your own config
    User,
    /// The repository
    Project,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum McpTransportKind {
    Stdio,
    #[value(alias = "streamable-http")]
    Http,
    #[value(hide = true)]
    Sse,
}
