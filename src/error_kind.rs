//! The sorts of failure that a caller may want to tell apart.

/// What sort of failure an error is, from the `kind` of any of this crate's errors, or from
/// [`ErrorKind::of`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An episode, query, state or trajectory file makes no sense, or is past a limit.
    Input,
    /// A trajectory file is in none of the layouts.
    UnknownLayout,
    /// An imported episode has the id of a different one.
    Conflict,
    /// The id is taken.
    DuplicateId,
    /// No episode has the id.
    NoSuchEpisode,
    /// The operating system refused or failed.
    Storage,
    /// There is no file to open.
    NotFound,
    /// A new file was asked for where one already is.
    AlreadyExists,
    /// The disk failed during a commit, which is either whole or absent.
    CommitUncertain,
    /// The file was deleted, renamed or replaced while it was being changed.
    Moved,
    /// Nothing was changed, since what would be deleted could not be erased.
    CannotErase,
    /// Something was deleted, and is still in the file's bytes.
    NotErased,
    /// The caller asked for the work to stop.
    Interrupted,
    /// The file is no database, or one of a later release.
    Format,
    /// The file's bytes are not those that were written.
    Corrupt,
    /// The database is open for reading, or is a reduced copy.
    ReadOnly,
    /// Another writer was in the way.
    Busy,
    /// The embedder is not the file's, cannot be loaded, or failed.
    Embedder,
    /// A text has to be embedded, and there is no embedder.
    EmbedderRequired,
    /// The file's model cannot be found by its name.
    UnknownModel,
    /// A language model's server cannot be reached, or refused.
    Server,
    /// The server's API key is missing or wrong.
    Key,
    /// The server works, but its model's reply was cut off or is unusable.
    Reply,
}
