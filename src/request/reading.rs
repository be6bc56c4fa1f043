//! Reading requests as they arrive.

use std::cell::RefCell;
use std::io::{self, BufReader, Read};
use std::mem::take;

use super::fields::Request;
use crate::import::ImportError;
use crate::import::deserialize::read_each;

/// Enough to share among threads and to embed together.
const BATCH_REQUESTS: usize = 256;
/// Room for a whole batch of vectors.
const BUFFER_BYTES: usize = 1 << 20;

/// Reads JSON Lines, or a JSON list, of requests, and gives them to `answer` in order. Errors call the file `name`.
///
/// A batch ends as soon as no more input is waiting. So a file is answered many requests at a time, and a
/// program at the other end of a pipe can wait for each answer. The requests before a broken one are answered.
///
/// ```
/// use episodb::import::ImportError;
/// use episodb::request::read_requests;
///
/// let file = r#"{"id": 1, "task": "make tea", "exclude": ["monday"]} {"id": 2, "task": "boil an egg"}"#;
/// let mut ids = Vec::new();
/// read_requests("the example", file.as_bytes(), |batch| {
///     ids.extend(batch.into_iter().filter_map(|request| request.id));
///     Ok::<(), ImportError>(())
/// })?;
/// assert_eq!(ids, ["1", "2"]);
/// # Ok::<(), ImportError>(())
/// ```
pub fn read_requests<E: From<ImportError>>(
    name: &str,
    reader: impl Read,
    mut answer: impl FnMut(Vec<Request>) -> Result<(), E>,
) -> Result<(), E> {
    let batch = RefCell::new(Batch { requests: Vec::new(), answer: &mut answer, failure: None });
    let mut input = Input { reader: BufReader::with_capacity(BUFFER_BYTES, reader), batch: &batch };
    let read = read_each(name, &mut input, &mut |place, request: Request| {
        let mut batch = batch.borrow_mut();
        batch.requests.push(Request { place: Some(place.clone()), ..request });
        if batch.requests.len() == BATCH_REQUESTS { batch.flush() } else { Ok(()) }
    });
    let mut batch = batch.into_inner();
    batch.failure.take().map_or_else(|| batch.flush().and(read), Err)
}

struct Batch<'a, E> {
    requests: Vec<Request>,
    answer: &'a mut dyn FnMut(Vec<Request>) -> Result<(), E>,
    /// The real error, while a stand-in unwinds the parser.
    failure: Option<E>,
}

impl<E> Batch<'_, E> {
    fn flush(&mut self) -> Result<(), E> {
        if self.requests.is_empty() { Ok(()) } else { (self.answer)(take(&mut self.requests)) }
    }
}

/// Answers what it has before each read that may block.
struct Input<'a, 'b, R, E> {
    reader: BufReader<R>,
    batch: &'a RefCell<Batch<'b, E>>,
}

impl<R: Read, E> Read for Input<'_, '_, R, E> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut batch = self.batch.borrow_mut();
        if self.reader.buffer().is_empty() && batch.failure.is_none() {
            batch.failure = batch.flush().err();
        }
        if batch.failure.is_some() { Err(io::Error::other("stopped")) } else { self.reader.read(buffer) }
    }
}
