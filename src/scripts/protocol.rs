//! The messages between the server and a script's child, on the child's stdin and stdout.
//!
//! A frame is the lengths of its head and its payload, as two big-endian `u32`, then the head as
//! JSON, then the payload. The server's first frame has a saved tool's input as its head, and the
//! code as its payload. Each later one is an [`Answer`]. The child's frames are [`Message`]s.

use std::io::{self, Read};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncReadExt};

use super::limits::MESSAGE_BYTES;

/// The child's arguments are this, [`VERSION`], and the seconds of processor time that it may use.
pub const SUBCOMMAND: &str = "script-child";
/// The program that a library user names may be of another release.
pub const VERSION: &str = "3";

/// The limit on the head of a child's frame. Only an operation's or a file's name can be long.
const MAX_HEAD_BYTES: usize = 4096;

/// What the child says.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Message {
    /// The payload is the arguments.
    Call {
        id: u32,
        name: String,
    },
    ReadFile {
        id: u32,
        name: String,
        format: Format,
    },
    /// The payload is the content. The answer's is the name that the file got.
    WriteFile {
        id: u32,
        name: String,
    },
    /// The payload is a line of the log.
    Log,
    /// The payload is the result. `unsent` counts the calls that the child still held.
    Returned {
        has_value: bool,
        unsent: u32,
    },
    /// The payload is the error's text.
    Failed {
        line: Option<usize>,
    },
    OutOfMemory,
}

/// How a call ended. The payload is the body.
#[derive(Default, Serialize, Deserialize)]
pub struct Answer {
    pub id: u32,
    pub format: Format,
    pub status: Option<u16>,
    /// `None` if the call brought no response.
    pub headers: Option<IndexMap<String, String>>,
    pub complete: bool,
    /// What `call` throws.
    pub failure: Option<String>,
}

/// What a body is to become. JSON or XML that does not parse stays text.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Format {
    #[default]
    Empty,
    Json,
    Xml,
    Text,
    Binary,
}

pub struct Frame {
    pub head: Vec<u8>,
    pub payload: Vec<u8>,
}

/// All of a frame that comes before its payload.
pub fn frame_start(head: &[u8], payload: &[u8]) -> io::Result<Vec<u8>> {
    let length = |part: &[u8]| u32::try_from(part.len()).map_err(io::Error::other);
    Ok([&length(head)?.to_be_bytes(), &length(payload)?.to_be_bytes(), head].concat())
}

/// Reads a frame from the server. Its lengths are trusted.
pub fn read_from_server(input: &mut impl Read) -> io::Result<Frame> {
    let mut lengths = [[0; 4]; 2];
    input.read_exact(lengths.as_flattened_mut())?;
    let [mut head, mut payload] = lengths.map(|it| vec![0; u32::from_be_bytes(it) as usize]);
    input.read_exact(&mut head)?;
    input.read_exact(&mut payload)?;
    Ok(Frame { head, payload })
}

/// Reads a frame from the child. A malformed or oversized one is `InvalidData`.
pub async fn read_from_child(
    input: &mut (impl AsyncRead + Unpin),
) -> io::Result<(Message, Vec<u8>)> {
    let (head, payload) = (input.read_u32().await? as usize, input.read_u32().await? as usize);
    if head > MAX_HEAD_BYTES || payload > MESSAGE_BYTES {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let (mut head, mut payload) = (vec![0; head], vec![0; payload]);
    input.read_exact(&mut head).await?;
    let message = serde_json::from_slice(&head).map_err(|_| io::ErrorKind::InvalidData)?;
    input.read_exact(&mut payload).await?;
    Ok((message, payload))
}
