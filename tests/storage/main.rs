//! The storage under crashes, faults, races and damage. `docs/testing.md` describes the method.

#[cfg(target_os = "linux")]
mod access_lists;
mod child;
mod common;
mod compaction;
mod concurrency;
mod damage;
mod erasure;
mod forged_files;
mod group_commit;
mod indexes;
mod interleaving;
mod interrupts;
mod io_errors;
mod kills;
mod large_files;
#[cfg(unix)]
mod moved_files;
mod newer_formats;
mod optimistic;
mod power_loss;
mod properties;
mod retention;
mod salvage;
mod stale_bytes;
#[cfg(unix)]
mod unix;
mod unmapped;
mod upkeep;
mod value_lists;
