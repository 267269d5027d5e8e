//! Asks an MCP client for the directories that it works in.
#![allow(deprecated, reason = "clients on protocol versions before 2026-07-28 offer roots")]

use percent_encoding::percent_decode_str;
use rmcp::{Peer, RoleServer};
use std::path::PathBuf;
use std::time::Duration;

const ROOTS_TIMEOUT: Duration = Duration::from_secs(2);

/// Returns the client's roots that are local directories. Returns `None` if it has no such
/// capability or does not answer.
///
/// The result is not cached, because Claude Code changes its roots without a notification.
pub async fn list_root_directories(peer: &Peer<RoleServer>) -> Option<Vec<PathBuf>> {
    peer.peer_info()?.capabilities.roots.as_ref()?;
    let result = tokio::time::timeout(ROOTS_TIMEOUT, peer.list_roots()).await.ok()?.ok()?;
    let paths = result.roots.iter().filter_map(|root| parse_file_uri(&root.uri));
    Some(paths.filter(|path| path.is_dir()).collect())
}

fn parse_file_uri(uri: &str) -> Option<PathBuf> {
    let location = percent_decode_str(uri.strip_prefix("file://")?).decode_utf8().ok()?;
    let path = location.strip_prefix("localhost/").or(location.strip_prefix('/'));
    match path {
        Some(path) if cfg!(windows) => Some(path.into()),
        Some(path) => Some(format!("/{path}").into()),
        // A drive letter in the place of the host is a common error.
        None if cfg!(windows) && location.get(1..2) == Some(":") => Some(location.as_ref().into()),
        None if cfg!(windows) => Some(format!("//{location}").into()),
        None => None,
    }
}
