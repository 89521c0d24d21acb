//! A loopback API that answers from a script and records each request as it came off the wire.
//!
//! ```ignore
//! let api = RecordingApi::start([Answer::status(503), Answer::json(&json!({"id": 1}))]).await;
//! // ... call `api.origin()`, with `api.host()` allowed ...
//! assert_eq!(api.targets(), ["/pets", "/pets"]);
//! ```

mod answer;
mod recorded;

use std::{
    net::SocketAddr,
    sync::{Arc, Mutex},
};

use tokio::{
    io::BufReader,
    net::{TcpListener, TcpStream},
    task::{JoinHandle, JoinSet},
};

pub use self::{answer::Answer, recorded::Recorded};

type Script = Box<dyn FnMut(&Recorded) -> Answer + Send>;

struct State {
    script: Script,
    requests: Vec<Recorded>,
}

/// Stops, and closes its connections, when it is dropped.
pub struct RecordingApi {
    address: SocketAddr,
    state: Arc<Mutex<State>>,
    server: JoinHandle<()>,
}

impl RecordingApi {
    /// Gives the answers in order, and the last from then on. With none, gives `{"ok":true}`.
    pub async fn start(answers: impl IntoIterator<Item = Answer>) -> Self {
        Self::answering(in_order(answers.into_iter().collect())).await
    }

    /// Answers each request with what `script` makes of it.
    pub async fn answering(script: impl FnMut(&Recorded) -> Answer + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let state = Arc::new(Mutex::new(State { script: Box::new(script), requests: Vec::new() }));
        let server = tokio::spawn(accept(listener, Arc::clone(&state)));
        Self { address, state, server }
    }

    /// Starts a new script, for answers that name this server's own address.
    pub fn script(&self, answers: impl IntoIterator<Item = Answer>) {
        self.state.lock().unwrap().script = Box::new(in_order(answers.into_iter().collect()));
    }

    /// `http://127.0.0.1:PORT`
    pub fn origin(&self) -> String {
        format!("http://{}", self.address)
    }

    /// `127.0.0.1:PORT`, as an allow list takes it.
    pub fn host(&self) -> String {
        self.address.to_string()
    }

    pub fn port(&self) -> u16 {
        self.address.port()
    }

    pub fn requests(&self) -> Vec<Recorded> {
        self.state.lock().unwrap().requests.clone()
    }

    /// The path and query of each request.
    pub fn targets(&self) -> Vec<String> {
        self.requests().into_iter().map(|request| request.target).collect()
    }
}

impl Drop for RecordingApi {
    fn drop(&mut self) {
        self.server.abort();
    }
}

fn in_order(answers: Vec<Answer>) -> impl FnMut(&Recorded) -> Answer + Send {
    let mut current = Answer::json(&serde_json::json!({"ok": true}));
    let mut answers = answers.into_iter();
    move |_| {
        if let Some(next) = answers.next() {
            current = next;
        }
        current.clone()
    }
}

async fn accept(listener: TcpListener, state: Arc<Mutex<State>>) {
    let mut connections = JoinSet::new();
    while let Ok((stream, _)) = listener.accept().await {
        connections.spawn(converse(stream, Arc::clone(&state)));
    }
}

/// Ends with `None` when either side hangs up.
async fn converse(stream: TcpStream, state: Arc<Mutex<State>>) -> Option<()> {
    stream.set_nodelay(true).ok()?;
    let mut stream = BufReader::new(stream);
    loop {
        let request = Recorded::read(&mut stream).await?;
        let is_head = request.method == "HEAD";
        let answer = {
            let mut state = state.lock().unwrap();
            let answer = (state.script)(&request);
            state.requests.push(request);
            answer
        };
        answer.write(stream.get_mut(), is_head).await?;
    }
}
