//! Crossing between C and Rust: pointers in, and statuses and strings out.

use std::cell::RefCell;
use std::error::Error;
use std::ffi::{CStr, CString, c_char};
use std::iter::successors;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{fmt, ptr, slice};

use episodb::ErrorKind;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// How a call went. A later release may add to these.
#[derive(Clone, Copy)]
#[repr(C)]
#[allow(clippy::enum_variant_names, reason = "C has no namespaces")]
pub enum Status {
    /// It succeeded.
    EpisodbOk = 0,
    /// An argument, its JSON or a trajectory file makes no sense, or is past a limit.
    EpisodbInput = 1,
    /// There is no such file or episode.
    EpisodbNotFound = 2,
    /// The id or the path is taken.
    EpisodbExists = 3,
    /// Another writer was in the way. The call can be tried again.
    EpisodbBusy = 4,
    /// The database is open for reading.
    EpisodbReadOnly = 5,
    /// The file is damaged, is no database, or is one of a later release.
    EpisodbCorrupt = 6,
    /// The model is not the file's, is missing, or failed.
    EpisodbModel = 7,
    /// The operating system refused or failed.
    EpisodbStorage = 8,
    /// The disk failed during a commit, which is either whole or absent.
    EpisodbUncertain = 9,
    /// A fault in the library. The database is as it was last committed.
    EpisodbInternal = 10,
}

impl Status {
    fn of(error: &(dyn Error + 'static)) -> Self {
        use ErrorKind::*;
        match ErrorKind::of(error) {
            None | Some(Input | UnknownLayout) => Self::EpisodbInput,
            Some(NotFound | NoSuchEpisode) => Self::EpisodbNotFound,
            Some(AlreadyExists | DuplicateId | Conflict) => Self::EpisodbExists,
            Some(Busy) => Self::EpisodbBusy,
            Some(ReadOnly) => Self::EpisodbReadOnly,
            Some(Corrupt | Format) => Self::EpisodbCorrupt,
            Some(Embedder | EmbedderRequired | UnknownModel | Server | Key | Reply) => Self::EpisodbModel,
            Some(CommitUncertain) => Self::EpisodbUncertain,
            Some(_) => Self::EpisodbStorage,
        }
    }
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

pub fn last_error() -> *const c_char {
    LAST_ERROR.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// Runs `work`, and lets neither an error nor a panic out.
pub fn guard(work: impl FnOnce() -> Result<()>) -> Status {
    let (status, message) = match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(())) => return Status::EpisodbOk,
        Ok(Err(error)) => {
            let causes = successors(Some(&*error), |&error| error.source()).map(ToString::to_string);
            (Status::of(&*error), Vec::from_iter(causes).join(": "))
        }
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            (Status::EpisodbInternal, format!("internal error: {}", text.unwrap_or("a panic")))
        }
    };
    let _ = LAST_ERROR.try_with(|last| last.replace(c_string(&message)));
    status
}

pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{fffd}")).unwrap_or_default()
}

pub fn refuse<T>(name: &str, problem: impl fmt::Display) -> Result<T> {
    Err(format!("`{name}`: {problem}").into())
}

pub fn required<T>(name: &str, value: Option<T>) -> Result<T> {
    value.map_or_else(|| refuse(name, "it is NULL"), Ok)
}

/// # Safety
///
/// `pointer` is null, or a string that outlives `'a`.
pub unsafe fn text<'a>(name: &str, pointer: *const c_char) -> Result<Option<&'a str>> {
    // SAFETY: the caller vouches for a pointer that is not null.
    let given = (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) });
    given.map(CStr::to_str).transpose().or_else(|_| refuse(name, "it is not UTF-8"))
}

/// Null stands for an empty object.
///
/// # Safety
///
/// `pointer` is null, or a string.
pub unsafe fn json<T: DeserializeOwned>(name: &str, pointer: *const c_char) -> Result<T> {
    // SAFETY: the caller vouches for the pointer.
    serde_json::from_str(unsafe { text(name, pointer) }?.unwrap_or("{}")).or_else(|error| refuse(name, error))
}

/// # Safety
///
/// `pointer` is null, or leads to `count` items that outlive `'a`.
pub unsafe fn array<'a, T>(name: &str, pointer: *const T, count: usize) -> Result<Option<&'a [T]>> {
    if !pointer.is_aligned() || count > isize::MAX as usize / size_of::<T>() {
        return refuse(name, "it is misaligned or impossibly long");
    }
    // SAFETY: the caller vouches for a pointer that is not null, and the rest has been checked.
    Ok((!pointer.is_null()).then(|| unsafe { slice::from_raw_parts(pointer, count) }))
}

/// Runs `work` under a [`guard`], and gives its result to `out`, which may be null if that is not wanted.
pub fn give(out: Option<&mut *mut c_char>, work: impl FnOnce() -> Result<String>) -> Status {
    let out = out.map(|out| (*out = ptr::null_mut(), out).1);
    guard(|| work().map(|text| out.into_iter().for_each(|out| *out = c_string(&text).into_raw())))
}

pub fn to_json(value: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string(value)?)
}

#[test]
fn a_panic_becomes_a_status_and_a_message() {
    assert!(matches!(guard(|| panic!("at {}", 3)), Status::EpisodbInternal));
    assert_eq!(LAST_ERROR.take().to_str(), Ok("internal error: at 3"));
}
