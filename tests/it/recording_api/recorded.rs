//! One HTTP/1.1 request, with nothing normalised.

use std::time::Instant;

use serde_json::Value;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, BufReader},
    net::TcpStream,
};

type Stream = BufReader<TcpStream>;

#[derive(Debug, Clone)]
pub struct Recorded {
    pub method: String,
    /// The path and query, still encoded.
    pub target: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
    pub at: Instant,
}

impl Recorded {
    /// The first value of a header, whatever the case of its name.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.header_values(name).first().copied()
    }

    pub fn header_values(&self, name: &str) -> Vec<&str> {
        let named = self.headers.iter().filter(|(found, _)| found.eq_ignore_ascii_case(name));
        named.map(|(_, value)| value.as_str()).collect()
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    /// The body as JSON, or as a string if it is not JSON.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_else(|_| self.text().into())
    }

    pub(super) async fn read(stream: &mut Stream) -> Option<Self> {
        let first = line(stream).await?;
        let mut words = first.split(' ').map(str::to_owned);
        let (method, target) = (words.next()?, words.next()?);
        let mut headers = Vec::new();
        while let Some((name, value)) = line(stream).await?.split_once(':') {
            headers.push((name.to_owned(), value.trim().to_owned()));
        }
        let mut request = Self { method, target, headers, body: Vec::new(), at: Instant::now() };
        request.body = match request.header("content-length") {
            Some(length) => exactly(stream, length.parse().ok()?).await?,
            None if request.header("transfer-encoding").is_some() => chunks(stream).await?,
            None => Vec::new(),
        };
        Some(request)
    }
}

async fn line(stream: &mut Stream) -> Option<String> {
    let mut bytes = Vec::new();
    stream.read_until(b'\n', &mut bytes).await.ok()?;
    Some(String::from_utf8_lossy(bytes.strip_suffix(b"\r\n")?).into_owned())
}

async fn exactly(stream: &mut Stream, length: usize) -> Option<Vec<u8>> {
    let mut bytes = vec![0; length];
    stream.read_exact(&mut bytes).await.ok()?;
    Some(bytes)
}

async fn chunks(stream: &mut Stream) -> Option<Vec<u8>> {
    let mut body = Vec::new();
    loop {
        let size = usize::from_str_radix(&line(stream).await?, 16).ok()?;
        body.extend(exactly(stream, size).await?);
        line(stream).await?;
        if size == 0 {
            return Some(body);
        }
    }
}
