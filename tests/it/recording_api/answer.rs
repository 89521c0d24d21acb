//! One scripted response, with its faults.

use std::{io::Write, time::Duration};

use flate2::{Compression, write::GzEncoder};
use serde_json::Value;
use tokio::{io::AsyncWriteExt, net::TcpStream, time::sleep};

#[derive(Clone, Default)]
pub struct Answer {
    /// `None` closes the connection without a word.
    status: Option<u16>,
    headers: Vec<(String, String)>,
    body: Vec<u8>,
    delay: Duration,
    drip: Option<Duration>,
    chunks: Option<Chunks>,
}

/// A body with no length.
#[derive(Clone)]
struct Chunks {
    pieces: Vec<Vec<u8>>,
    pause: Duration,
    hold: Duration,
}

impl Answer {
    /// No headers and no body.
    pub fn status(status: u16) -> Self {
        Self { status: Some(status), ..Self::default() }
    }

    /// 200 with this body and `Content-Type`.
    pub fn typed(media_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self::status(200).with_header("Content-Type", media_type).with_body(body)
    }

    pub fn json(value: &Value) -> Self {
        Self::typed("application/json", value.to_string())
    }

    /// Reads the request, then closes the connection.
    pub fn hang_up() -> Self {
        Self::default()
    }

    pub fn with_status(self, status: u16) -> Self {
        Self { status: Some(status), ..self }
    }

    /// Adds a line. A `Content-Length` replaces the true one, and the connection then closes
    /// after the body, so a larger one makes a truncated reply.
    pub fn with_header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn with_body(self, body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..self }
    }

    /// Compresses the body that is set.
    pub fn gzipped(self) -> Self {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(&self.body).unwrap();
        self.with_header("Content-Encoding", "gzip").with_body(encoder.finish().unwrap())
    }

    /// Stays silent for this long first.
    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    /// Sends the body a byte at a time, with this pause after each.
    pub fn dripping(self, pause: Duration) -> Self {
        Self { drip: Some(pause), ..self }
    }

    /// Sends these chunks in place of the body, with `pause` after each, and stays open for `hold`.
    pub fn streaming(
        self,
        pieces: impl IntoIterator<Item = impl Into<Vec<u8>>>,
        pause: Duration,
        hold: Duration,
    ) -> Self {
        let pieces = pieces.into_iter().map(Into::into).collect();
        Self { chunks: Some(Chunks { pieces, pause, hold }), ..self }
    }

    /// `None` when the connection is to close.
    pub(super) async fn write(&self, stream: &mut TcpStream, is_head: bool) -> Option<()> {
        if !self.delay.is_zero() {
            sleep(self.delay).await;
        }
        let mut head = format!("HTTP/1.1 {} Scripted\r\n", self.status?);
        for (name, value) in &self.headers {
            head += &format!("{name}: {value}\r\n");
        }
        if let Some(chunks) = &self.chunks {
            stream
                .write_all((head + "Transfer-Encoding: chunked\r\n\r\n").as_bytes())
                .await
                .ok()?;
            return chunks.write(stream).await;
        }
        let has_own_length =
            self.headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("content-length"));
        if !has_own_length {
            head += &format!("Content-Length: {}\r\n", self.body.len());
        }
        stream.write_all((head + "\r\n").as_bytes()).await.ok()?;
        match self.drip {
            _ if is_head => {}
            None => stream.write_all(&self.body).await.ok()?,
            Some(pause) => {
                for byte in &self.body {
                    stream.write_u8(*byte).await.ok()?;
                    sleep(pause).await;
                }
            }
        }
        (!has_own_length).then_some(())
    }
}

impl Chunks {
    async fn write(&self, stream: &mut TcpStream) -> Option<()> {
        for piece in &self.pieces {
            let size = format!("{:x}\r\n", piece.len());
            stream.write_all(&[size.as_bytes(), piece, b"\r\n"].concat()).await.ok()?;
            sleep(self.pause).await;
        }
        sleep(self.hold).await;
        stream.write_all(b"0\r\n\r\n").await.ok()
    }
}
