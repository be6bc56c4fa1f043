//! Files on a file system.

// Each uses only those above it.
mod access;
mod errors;
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

mod new_file;

mod file;

mod new_place;
mod place;

pub use access::Access;
#[cfg(feature = "hub")]
pub(crate) use new_file::PARTIAL_PREFIX;
pub(crate) use new_file::follow_links;
pub use new_file::{NewFile, remove_partial_files};
pub(crate) use new_place::NewPlace;
pub(crate) use place::DiskPlace;

/// Releases the write locks that a process inherits from `fork`. Call it at once in a child that does not
/// `exec`.
///
/// The parent keeps them. Otherwise the child would hold them for good if the parent were killed.
pub fn after_fork() {
    system::close_inherited_locks();
}
