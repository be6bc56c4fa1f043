//! The options of a handle, and an embedder that is a C function.

use std::collections::BTreeMap;
use std::ffi::{c_char, c_int, c_void};
use std::time::Duration;

use episodb::{Database, EmbedError, EmbedderId, Models, OpenOptions, Upkeep, Value};
use serde::Deserialize;

use crate::boundary::{Result, c_string, refuse, required, text};

/// A model of your own. The struct and its name are copied, and `context` must outlive the handle.
#[repr(C)]
pub struct Embedder {
    /// The file records it, and refuses any other. It must change whenever the vectors would.
    pub name: *const c_char,
    /// The numbers in a vector.
    pub dimension: usize,
    /// Writes `count` vectors, one after another, and returns 0. It may be called from several threads at once.
    pub embed: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            texts: *const *const c_char,
            count: usize,
            vectors: *mut f32,
        ) -> c_int,
    >,
    /// Passed to `embed`.
    pub context: *mut c_void,
}

struct Callback {
    id: EmbedderId,
    embed: unsafe extern "C" fn(*mut c_void, *const *const c_char, usize, *mut f32) -> c_int,
    context: *mut c_void,
}

// SAFETY: the header requires that the function can be called with its context from any thread.
unsafe impl Send for Callback {}
// SAFETY: and from several at once.
unsafe impl Sync for Callback {}

impl episodb::Embedder for Callback {
    fn id(&self) -> EmbedderId {
        self.id.clone()
    }

    fn embed(&self, texts: &[&str]) -> std::result::Result<Vec<Vec<f32>>, EmbedError> {
        let (strings, dimension) =
            (Vec::from_iter(texts.iter().map(|text| c_string(text))), self.id.dimension());
        let pointers = Vec::from_iter(strings.iter().map(|string| string.as_ptr()));
        let mut vectors = vec![0.0; texts.len() * dimension];
        // SAFETY: there are as many strings, and room for as many vectors, as the function is told.
        match unsafe { (self.embed)(self.context, pointers.as_ptr(), texts.len(), vectors.as_mut_ptr()) } {
            0 => Ok(vectors.chunks(dimension).map(Vec::from).collect()),
            status => Err(format!("it returned {status}").into()),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    #[default]
    OpenOrCreate,
    Create,
    Open,
    ReadOnly,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Options {
    #[serde(default)]
    pub mode: Mode,
    /// `none` is for vectors that the caller supplies.
    model: Option<String>,
    #[serde(default)]
    scope: BTreeMap<String, Value>,
    busy_timeout: Option<f64>,
    cache_bytes: Option<usize>,
    upkeep: Option<Upkeep>,
    erasing: Option<bool>,
    mapping: Option<bool>,
}

impl Options {
    /// # Safety
    ///
    /// The embedder is as the header describes it.
    pub unsafe fn open(
        self,
        embedder: Option<&Embedder>,
        open: impl FnOnce(OpenOptions, Mode) -> Result<Database>,
    ) -> Result<Database> {
        let mut options = match (embedder, self.model.as_deref()) {
            (Some(_), Some(_)) => return refuse("options", "they name a model, and there is an embedder"),
            (Some(&Embedder { name, dimension, embed, context }), None) => {
                // SAFETY: the caller vouches for the name.
                let name = required("name", unsafe { text("name", name) }?)?;
                let id = EmbedderId::new(name, name, dimension);
                Database::options().embedder(Callback { id, embed: required("embed", embed)?, context })
            }
            (None, Some("none")) => Database::options(),
            (None, name) => Database::options()
                .models(name.into_iter().fold(Models::from_env().builtin_by_default(), Models::named)),
        };
        let timeout = self.busy_timeout.map(Duration::try_from_secs_f64).transpose()?;
        options = timeout.into_iter().fold(options, OpenOptions::busy_timeout);
        options = self.cache_bytes.into_iter().fold(options, OpenOptions::cache_bytes);
        options = self.upkeep.into_iter().fold(options, OpenOptions::upkeep);
        options = self.erasing.into_iter().fold(options, OpenOptions::erasing);
        options = self.mapping.into_iter().fold(options, OpenOptions::mapping);
        let narrow = |database: Database, (key, value)| database.scoped(key, value);
        Ok(self.scope.into_iter().try_fold(open(options, self.mode)?, narrow)?)
    }
}
