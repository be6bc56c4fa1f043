//! In place of `attributes.rs`, on systems that have no such calls.

use std::fs::File;
use std::io;

pub fn has_access_list(_file: &File) -> io::Result<bool> {
    Ok(false)
}

pub fn remove_access_list(_file: &File) -> io::Result<()> {
    Ok(())
}

pub fn copy(_original: &File, _copy: &File) -> io::Result<()> {
    Ok(())
}
