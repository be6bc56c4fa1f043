//! What a disk file needs of Windows.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::windows::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};

use file_guard::{FileGuard, Lock};
use windows_permissions::constants::SeObjectType::SE_FILE_OBJECT;
use windows_permissions::constants::SecurityInformation;
use windows_permissions::wrappers::{
    ConvertSecurityDescriptorToStringSecurityDescriptor as describe, GetNamedSecurityInfo,
    SetNamedSecurityInfo,
};

use super::Access;
use crate::format::header::FIRST_SECTION;
use crate::mutex::hold;
use crate::storage::medium::Claim;

/// Windows locks block reads too, so the writer locks a byte far past the end of any file.
const LOCKED_BYTE: usize = 0xFFFF_FFFF_FFFF_FFFE;
/// The start of the bytes that are locked to test whether two handles are of the same empty file.
const FIRST_PROBED_BYTE: usize = 1 << 62;
const ERROR_USER_MAPPED_FILE: i32 = 1224;
const BLANKED_AT_ONCE: u64 = 1 << 20;

pub struct Handle {
    file: Arc<File>,
    lock: Mutex<Option<FileGuard<Arc<File>>>>,
}

impl Handle {
    pub fn new(file: File) -> Self {
        Self { file: Arc::new(file), lock: Mutex::default() }
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    pub fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        if self.fill(buffer, offset)? < buffer.len() { Err(ErrorKind::UnexpectedEof.into()) } else { Ok(()) }
    }

    pub fn write_all_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        let mut done = 0;
        while done < bytes.len() {
            match self.file.seek_write(&bytes[done..], offset + done as u64)? {
                0 => return Err(ErrorKind::WriteZero.into()),
                written => done += written,
            }
        }
        Ok(())
    }

    /// Windows cannot shrink a file that anyone has mapped, so in that case its end is zeroed instead.
    pub fn truncate(&self, length: u64) -> io::Result<()> {
        match self.file.set_len(length) {
            Err(error) if error.raw_os_error() == Some(ERROR_USER_MAPPED_FILE) => self.blank_from(length),
            outcome => outcome,
        }
    }

    pub fn try_lock(&self, _path: &Path) -> io::Result<bool> {
        let guard = self.try_lock_byte(LOCKED_BYTE)?;
        Ok(guard.map(|guard| self.set_lock(Some(guard))).is_some())
    }

    pub fn unlock(&self) {
        self.set_lock(None);
    }

    pub fn claim(&self, _path: &Path, byte: u64) -> io::Result<Option<Claim>> {
        Ok(self.try_lock_byte(byte as usize)?.map(|guard| Box::new(guard) as Claim))
    }

    pub fn is_claimed(&self, bytes: Range<u64>) -> io::Result<bool> {
        // A shared lock would be granted over this handle's own claims.
        let (start, length) = (bytes.start as usize, (bytes.end - bytes.start) as usize);
        match file_guard::try_lock(&*self.file, Lock::Exclusive, start, length) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(true),
            outcome => outcome.map(|_| false),
        }
    }

    pub fn is_at(&self, path: &Path) -> io::Result<bool> {
        self.is_same_as(&Self::new(File::open(path)?))
    }

    /// Whether `named` is this file. Stable Rust cannot get a file's id, so this compares the first pages:
    /// a replacement has a new commit in its slots.
    pub fn is_same_as(&self, named: &Self) -> io::Result<bool> {
        loop {
            let pages = self.first_pages()?;
            if pages.is_empty() {
                return self.shares_locks_with(named);
            }
            // They also differ if a writer has committed between the two reads.
            let are_same = pages == named.first_pages()?;
            if are_same || pages == self.first_pages()? {
                return Ok(are_same);
            }
        }
    }

    /// Whether `other` is the same file: locks a byte that nobody else uses, and sees if `other` then cannot.
    fn shares_locks_with(&self, other: &Self) -> io::Result<bool> {
        static PROBES: AtomicU32 = AtomicU32::new(0);
        let (process, probe) = (std::process::id() as usize, PROBES.fetch_add(1, Ordering::Relaxed) as usize);
        let byte = FIRST_PROBED_BYTE + (process << 30) + probe % (1 << 30);
        let _held = self.try_lock_byte(byte)?;
        Ok(other.try_lock_byte(byte)?.is_none())
    }

    fn try_lock_byte(&self, byte: usize) -> io::Result<Option<FileGuard<Arc<File>>>> {
        match file_guard::try_lock(self.file.clone(), Lock::Exclusive, byte, 1) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    fn first_pages(&self) -> io::Result<Vec<u8>> {
        let mut pages = vec![0; FIRST_SECTION as usize];
        let length = self.fill(&mut pages, 0)?;
        pages.truncate(length);
        Ok(pages)
    }

    /// Returns how much of `buffer` the file had bytes for.
    fn fill(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let mut done = 0;
        while done < buffer.len() {
            match self.file.seek_read(&mut buffer[done..], offset + done as u64)? {
                0 => break,
                read => done += read,
            }
        }
        Ok(done)
    }

    /// Zeroes the file from `start` on. It works backwards, so that if the process dies, the next writer
    /// still finds the first leftover section's header and cleans up.
    fn blank_from(&self, start: u64) -> io::Result<()> {
        let mut end = self.file.metadata()?.len();
        while end > start {
            let mut piece = vec![0; (end - start).min(BLANKED_AT_ONCE) as usize];
            end -= piece.len() as u64;
            self.read_exact_at(&mut piece, end)?;
            if piece.iter().any(|&byte| byte != 0) {
                piece.fill(0);
                self.write_all_at(&piece, end)?;
            }
        }
        Ok(())
    }

    fn set_lock(&self, guard: Option<FileGuard<Arc<File>>>) {
        *hold(&self.lock) = guard;
    }
}

/// A new file gets the access list of its folder.
pub fn creating_with(_mode: u32) -> OpenOptions {
    File::options()
}

pub fn access_of(_file: &File) -> io::Result<Access> {
    Ok(Access::ANYONE)
}

pub fn access_at(_path: &Path) -> io::Result<Access> {
    Ok(Access::ANYONE)
}

pub fn inherit(_new: &File, _source: Access) -> io::Result<()> {
    Ok(())
}

pub fn restrict(_file: &File, _source: Access) -> io::Result<()> {
    Ok(())
}

/// Gives the file at `copy` the access list of the one at `original`, and no more from its folder.
pub fn keep_access(original: &Path, copy: &Path) -> io::Result<()> {
    let list = SecurityInformation::Dacl;
    let (wanted, found) = (
        GetNamedSecurityInfo(original, SE_FILE_OBJECT, list)?,
        GetNamedSecurityInfo(copy, SE_FILE_OBJECT, list)?,
    );
    let description = describe(&wanted, list)?;
    // A file with no list is open to all, and `dacl` would panic.
    if description == describe(&found, list)? || description.to_string_lossy().contains("NO_ACCESS_CONTROL") {
        return Ok(());
    }
    let only_this = list | SecurityInformation::ProtectedDacl;
    SetNamedSecurityInfo(copy, SE_FILE_OBJECT, only_this, None, None, wanted.dacl(), None)
}

/// Stable Rust cannot count a file's hard links here.
pub fn check_replaceable(_path: &Path) -> io::Result<()> {
    Ok(())
}

pub fn check_not_mounted(_path: &Path) -> io::Result<()> {
    Ok(())
}

pub fn create_unnamed(_folder: &Path, _mode: u32) -> Option<(File, PathBuf)> {
    None
}

pub fn link(path: &Path, name: &Path) -> io::Result<()> {
    fs::hard_link(path, name)
}

pub fn close_inherited_locks() {}

pub fn sync(file: &File, thorough: fn(&File) -> io::Result<()>) -> io::Result<()> {
    thorough(file)
}

/// NTFS logs a rename with the file's own metadata, so it is the file that is flushed.
pub fn sync_name(path: &Path) -> io::Result<()> {
    File::options().write(true).open(path)?.sync_all()
}
