//! Locks on single bytes that belong to an open file description, and so exclude threads as well as processes.

use std::fs::File;
use std::io;
use std::ops::Range;

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, fcntl};
use nix::libc::{F_UNLCK, F_WRLCK, SEEK_SET, c_int, flock};

/// NFS, the three kinds of SMB, 9P and FUSE may make `flock` a lock on every byte, which a claim would block.
const REMOTE: [u32; 6] = [0x6969, 0x517B, 0xFF53_4D42, 0xFE53_4D42, 0x0102_1997, 0x6573_5546];

fn request(kind: c_int, bytes: Range<u64>) -> io::Result<flock> {
    let offset = |number: u64| number.try_into().map_err(io::Error::other);
    let (l_start, l_len) = (offset(bytes.start)?, offset(bytes.end - bytes.start)?);
    Ok(flock { l_type: kind as _, l_whence: SEEK_SET as _, l_start, l_len, l_pid: 0 })
}

pub fn take(file: &File, byte: u64) -> io::Result<bool> {
    if REMOTE.contains(&(rustix::fs::fstatfs(file)?.f_type as u32)) {
        return Err(io::ErrorKind::Unsupported.into());
    }
    match fcntl(file, FcntlArg::F_OFD_SETLK(&request(F_WRLCK, byte..byte + 1)?)) {
        Err(Errno::EAGAIN | Errno::EACCES) => Ok(false),
        outcome => Ok(outcome.map(|_| true)?),
    }
}

/// Gives up every claim that was taken through `file`.
pub fn release(file: &File) -> io::Result<()> {
    Ok(fcntl(file, FcntlArg::F_OFD_SETLK(&request(F_UNLCK, 0..0)?)).map(drop)?)
}

pub fn is_taken(file: &File, bytes: Range<u64>) -> io::Result<bool> {
    let mut found = request(F_WRLCK, bytes)?;
    fcntl(file, FcntlArg::F_OFD_GETLK(&mut found))?;
    // A claim is one byte long, and an emulated `flock` has no end.
    Ok(c_int::from(found.l_type) != F_UNLCK && found.l_len == 1)
}
