//! What files on a disk need of Unix.

#[cfg_attr(any(target_os = "linux", target_os = "android", target_vendor = "apple"), path = "attributes.rs")]
#[cfg_attr(
    not(any(target_os = "linux", target_os = "android", target_vendor = "apple")),
    path = "no_attributes.rs"
)]
mod attributes;
#[cfg_attr(not(target_os = "linux"), path = "no_claims.rs")]
mod claims;
mod handle;
mod names;
mod permissions;

pub use handle::{Handle, close_inherited_locks, sync};
pub use names::{check_not_mounted, check_replaceable, create_unnamed, link, sync_name};
pub use permissions::{access_at, access_of, creating_with, inherit, keep_access, restrict};
