//! An OpenAI-compatible server on the loopback address, which answers as a test tells it to.

#![allow(dead_code, reason = "the library's tests and the command's each use a part")]

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};

pub const KEY: &str = "sk-secret/0123456789";

#[derive(Clone, Debug)]
pub struct Request {
    /// The request line and the headers.
    pub head: String,
    pub text: String,
    pub body: Value,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Extract,
    Merge,
    Goal,
    Embed,
}

impl Request {
    pub fn instructions(&self) -> &str {
        self.body["messages"][0]["content"].as_str().unwrap()
    }

    /// The record that a factorizer sends as the user's turn.
    pub fn facts(&self) -> Value {
        serde_json::from_str(self.body["messages"][1]["content"].as_str().unwrap()).unwrap()
    }

    pub fn inputs(&self) -> Vec<&str> {
        self.body["input"].as_array().unwrap().iter().map(|input| input.as_str().unwrap()).collect()
    }

    pub fn kind(&self) -> Kind {
        if self.head.starts_with("POST /v1/embeddings ") {
            Kind::Embed
        } else if self.facts().get("seen").is_some() {
            Kind::Merge
        } else if self.instructions().contains("final conditions") {
            Kind::Goal
        } else {
            Kind::Extract
        }
    }
}

/// The bytes to send, and whether to keep the client waiting after them.
#[derive(Clone)]
pub struct Reply {
    bytes: String,
    hangs: bool,
}

impl Reply {
    pub fn raw(bytes: impl Into<String>) -> Self {
        Self { bytes: bytes.into(), hangs: false }
    }

    pub fn status(status: u16, body: impl ToString) -> Self {
        let body = body.to_string();
        let length = body.len();
        Self::raw(format!(
            "HTTP/1.1 {status} Mock\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n{body}"
        ))
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self::status(status, json!({"error": {"message": message}}))
    }

    pub fn choice(message: Value, finish_reason: &str) -> Self {
        Self::status(200, json!({"choices": [{"message": message, "finish_reason": finish_reason}]}))
    }

    pub fn saying(content: impl ToString) -> Self {
        Self::choice(json!({"role": "assistant", "content": content.to_string()}), "stop")
    }

    pub fn header(self, header: &str) -> Self {
        Self::raw(self.bytes.replacen("\r\n", &format!("\r\n{header}\r\n"), 1))
    }

    pub fn cut_short(mut self) -> Self {
        self.bytes.truncate(self.bytes.len() - 5);
        self
    }

    pub fn then_hang(self) -> Self {
        Self { hangs: true, ..self }
    }
}

pub struct Mock {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Mock {
    /// `answer` runs on a thread for each connection, so it may block.
    pub fn new(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock =
            Self { url: format!("http://{}/v1", listener.local_addr().unwrap()), requests: Arc::default() };
        let requests = mock.requests.clone();
        let answer = Arc::new(move |request: Request| {
            requests.lock().unwrap().push(request.clone());
            answer(&request)
        });
        thread::spawn(move || {
            for stream in listener.incoming() {
                let answer = answer.clone();
                // An error means that the client has hung up, as it may.
                thread::spawn(move || serve(&stream?, &*answer));
            }
        });
        mock
    }

    /// Gives these replies in turn, and then the last one for good.
    pub fn replying(replies: impl Into<Vec<Reply>>) -> Self {
        let replies = Mutex::new(replies.into());
        Self::new(move |_| {
            let mut replies = replies.lock().unwrap();
            if replies.len() > 1 { replies.remove(0) } else { replies[0].clone() }
        })
    }

    /// Returns the requests since the last call.
    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }
}

fn serve(mut stream: &TcpStream, answer: &dyn Fn(Request) -> Reply) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    let mut head = String::new();
    while reader.read_line(&mut head)? > "\r\n".len() {}
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut text = String::new();
    reader.by_ref().take(length.unwrap_or(0)).read_to_string(&mut text)?;
    let reply = answer(Request { head, body: serde_json::from_str(&text)?, text });
    stream.write_all(reply.bytes.as_bytes())?;
    if reply.hangs {
        io::copy(&mut reader, &mut io::sink())?;
    }
    Ok(())
}

/// An address that refuses connections for as long as the streams are kept. The port is that of a
/// connection's own end, so nothing listens there and nothing else can take it.
pub fn closed_port() -> (String, [TcpStream; 2]) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let stream = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    (format!("http://{}/v1", stream.local_addr().unwrap()), [stream, listener.accept().unwrap().0])
}

/// The objects of a text such as `mug is dirty, tap is on`.
pub fn objects(text: &str) -> Value {
    let object = |fact: &str| {
        let (name, _) = fact.split_once(" is ")?;
        Some(json!({"name": name, "attributes": [{"key": "status", "value": fact}]}))
    };
    text.split(", ").filter_map(object).collect()
}

pub fn letter_counts(text: &str) -> Vec<f32> {
    ('a'..='z').map(|letter| text.matches(letter).count() as f32).collect()
}

/// Lists the vectors last to first, as their indices allow.
pub fn embeddings(request: &Request, embed: impl Fn(&str) -> Vec<f32>) -> Reply {
    let entry = |(index, text)| json!({"index": index, "embedding": embed(text)});
    let data: Value = request.inputs().into_iter().enumerate().rev().map(entry).collect();
    Reply::status(200, json!({"data": data}))
}

/// A model that understands the language of [`objects`], and embeds by counting letters.
pub fn sensible(request: &Request) -> Reply {
    let read = |field: &str| json!({"objects": objects(request.facts()[field].as_str().unwrap())});
    match request.kind() {
        Kind::Extract => Reply::saying(read("observation")),
        Kind::Merge => Reply::saying(json!({"objects": request.facts()["seen"], "gone": []})),
        Kind::Goal => Reply::saying(read("task")),
        Kind::Embed => embeddings(request, letter_counts),
    }
}

/// A server that takes `context` tokens, where every byte is one. It refuses more with `status`, or else cuts it.
pub fn with_context(context: usize, status: Option<u16>) -> Mock {
    Mock::new(move |request| match status {
        Some(status) if request.inputs().iter().any(|input| input.len() > context) => {
            Reply::error(status, "input is too large to process")
        }
        _ => embeddings(request, |text| {
            let read = &text[..text.floor_char_boundary(context)];
            letter_counts(read).into_iter().chain([1.0]).collect()
        }),
    })
}

/// The refusal that one of OpenAI's reasoning models has for a request, if any.
pub fn reasoning(request: &Request) -> Option<Reply> {
    let refusals = [
        ("max_tokens", "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
        ("temperature", "Unsupported value: 'temperature' does not support this value with this model."),
    ];
    let (_, message) = refusals.into_iter().find(|(name, _)| request.body.get(name).is_some())?;
    Some(Reply::error(400, message))
}
