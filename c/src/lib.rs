//! The C interface. The comments on its functions become those of `episodb.h`.
#![allow(unsafe_code, reason = "C's pointers cannot be read without it")]
#![allow(clippy::missing_safety_doc, reason = "the header says once what a pointer must be")]

mod boundary;

mod opening;
mod vectors;

use std::ffi::{CString, c_char};
use std::ptr;

use episodb::import::Import;
use episodb::request::{Edit, Request};
use episodb::{Conversation, Database, Episode, OpenOptions, Threads};

use boundary::{Result, Status, array, give, guard, json, refuse, required, text, to_json};
use opening::{Embedder, Mode, Options};
use vectors::Vectors;

/// An open database.
pub struct Handle(Database);

fn database(handle: Option<&Handle>) -> Result<&Database> {
    required("db", handle).map(|handle| &handle.0)
}

fn give_handle(out: Option<&mut *mut Handle>, open: impl FnOnce() -> Result<Database>) -> Status {
    guard(|| {
        let out = required("db", out)?;
        *out = ptr::null_mut();
        open().map(|database| *out = Box::into_raw(Box::new(Handle(database))))
    })
}

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn episodb_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Why this thread's last failed call failed. It lasts until the thread's next failure.
#[unsafe(no_mangle)]
pub extern "C" fn episodb_last_error() -> *const c_char {
    boundary::last_error()
}

/// Keeps all later work on its caller's thread, for every handle in the process.
#[unsafe(no_mangle)]
pub extern "C" fn episodb_forbid_threads() {
    episodb::set_threads(Threads::Forbidden);
}

/// Opens the file at `path` or, with NULL, a new database in memory. `options`, `bases` and `embedder` may be NULL.
///
/// It is read over the `base_count` handles of `bases`, the lowest first, which may be closed at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn episodb_open(
    path: *const c_char,
    options: *const c_char,
    bases: *const *mut Handle,
    base_count: usize,
    embedder: Option<&Embedder>,
    db: Option<&mut *mut Handle>,
) -> Status {
    // SAFETY: the caller passes what the header asks for.
    give_handle(db, || unsafe {
        let (path, bases) = (text("path", path)?, array("bases", bases, base_count)?.unwrap_or_default());
        if bases.len() < base_count {
            return refuse("bases", "it is NULL");
        }
        json::<Options>("options", options)?.open(embedder, |mut options, mode| {
            for base in bases {
                options = options.base(required("bases", base.as_ref())?.0.clone());
            }
            let open = match mode {
                Mode::OpenOrCreate => OpenOptions::open_or_create,
                Mode::Create => OpenOptions::create,
                Mode::Open => OpenOptions::open,
                Mode::ReadOnly => OpenOptions::open_read_only,
            };
            Ok(path.map_or_else(|| options.in_memory(), |path| open(&options, path))?)
        })
    })
}

/// Opens a database file's contents for reading. `options` and `embedder` may be NULL.
///
/// The bytes are read in place, so they must not change or go until this handle and all those over it are closed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn episodb_open_bytes(
    bytes: *const u8,
    length: usize,
    options: *const c_char,
    embedder: Option<&Embedder>,
    db: Option<&mut *mut Handle>,
) -> Status {
    // SAFETY: the caller passes what the header asks for. Only handles refer to the bytes, since answers are copies.
    give_handle(db, || unsafe {
        let bytes: &'static [u8] = required("bytes", array("bytes", bytes, length)?)?;
        json::<Options>("options", options)?.open(embedder, |options, _| Ok(options.from_bytes(bytes)?))
    })
}

/// Erases what the handle has deleted, and frees it even if that fails. No other call may be using it. NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn episodb_close(db: *mut Handle) -> Status {
    // SAFETY: a pointer that is not null came from `give_handle`, and the caller uses it no more.
    let handle = (!db.is_null()).then(|| unsafe { Box::from_raw(db) });
    guard(|| Ok(handle.map_or(Ok(()), |handle| handle.0.close())?))
}

/// Frees a string that a call gave through a `char **`. NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn episodb_free(string: *mut c_char) {
    // SAFETY: a pointer that is not null came from `give`, and the caller uses it no more.
    drop((!string.is_null()).then(|| unsafe { CString::from_raw(string) }));
}

/// Answers a JSON request. `kind` is "next", "advise", "suggest", "similar", "search" or "match". `request` or
/// `vectors` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn episodb_query(
    db: Option<&Handle>,
    kind: *const c_char,
    request: *const c_char,
    vectors: Option<&Vectors>,
    answer: Option<&mut *mut c_char>,
) -> Status {
    // SAFETY: the caller passes what the header asks for.
    give(answer, || unsafe {
        let (kind, mut request) =
            (required("kind", text("kind", kind)?)?, json::<Request>("request", request)?);
        vectors.map_or(Ok(()), |vectors| vectors.add_to_request(&mut request))?;
        to_json(&database(db)?.snapshot()?.answer(kind.parse()?, &request)?)
    })
}

/// Gives the database's counts, an episode, a page of them, their success rates or rewards, as the JSON `lookup` asks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn episodb_look_up(
    db: Option<&Handle>,
    lookup: *const c_char,
    answer: Option<&mut *mut c_char>,
) -> Status {
    // SAFETY: the caller passes what the header asks for.
    give(answer, || to_json(&database(db)?.snapshot()?.look_up(&unsafe { json("lookup", lookup) }?)?))
}

/// Stores a JSON episode of the native layout, durably, and gives its id, which is a new one if it has none.
/// `vectors` and `id` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn episodb_insert(
    db: Option<&Handle>,
    episode: *const c_char,
    vectors: Option<&Vectors>,
    id: Option<&mut *mut c_char>,
) -> Status {
    // SAFETY: the caller passes what the header asks for.
    give(id, || unsafe {
        let mut episode: Episode = json("episode", episode)?;
        vectors.map_or(Ok(()), |vectors| vectors.add_to_episode(&mut episode))?;
        let id = episode.id.clone();
        Ok(database(db)?.insert([episode]).map(|()| id)?)
    })
}

/// Stores a chat's JSON messages under `id`, without their secrets, and again as it grows. It is unfinished for as
/// long as `outcome` is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn episodb_remember(
    db: Option<&Handle>,
    id: *const c_char,
    messages: *const c_char,
    outcome: Option<&f64>,
) -> Status {
    // SAFETY: the caller passes what the header asks for.
    guard(|| unsafe {
        let conversation = Conversation::from_json(required("messages", text("messages", messages)?)?)?;
        let conversation = outcome.copied().into_iter().fold(conversation, Conversation::outcome);
        Ok(database(db)?.remember(required("id", text("id", id)?)?, conversation)?)
    })
}

/// Makes a JSON list of edits, all or none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn episodb_edit(db: Option<&Handle>, edits: *const c_char) -> Status {
    // SAFETY: the caller passes what the header asks for.
    guard(|| Ok(database(db)?.edit(&unsafe { json::<Vec<Edit>>("edits", edits) }?)?))
}

/// Imports a trajectory file or a folder of logs, and gives the counts as JSON. `summary` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn episodb_import(
    db: Option<&Handle>,
    path: *const c_char,
    summary: Option<&mut *mut c_char>,
) -> Status {
    give(summary, || {
        let mut import = Import::new().since(&database(db)?.snapshot()?);
        // SAFETY: the caller passes what the header asks for.
        import.add_file(required("path", unsafe { text("path", path) }?)?)?;
        to_json(&import.run(database(db)?, |_| {})?)
    })
}

/// Does the merging, indexing, eviction and compaction that are due.
#[unsafe(no_mangle)]
pub extern "C" fn episodb_maintain(db: Option<&Handle>) -> Status {
    guard(|| Ok(database(db)?.maintain()?))
}
