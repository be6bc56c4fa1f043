//! Extended attributes, among which Linux keeps a file's access control list.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;

use rustix::fs::{
    XattrFlags, fgetxattr, fgetxattr_query, flistxattr, flistxattr_query, fremovexattr, fsetxattr,
};
use rustix::io::Errno;

const ACCESS_LIST: &[u8] = b"system.posix_acl_access";
/// Attributes that must be copied: they control access, or were set by users. Failure to copy any other is
/// ignored.
const ESSENTIAL: [&[u8]; 3] = [b"system.", b"user.", b"security.selinux"];
/// Integrity signatures of a file's contents. They are not copied, since they would be wrong for the new
/// file.
const SIGNATURES: [&[u8]; 2] = [b"security.ima", b"security.evm"];

fn names(file: &File) -> io::Result<Vec<Vec<u8>>> {
    let mut list = match flistxattr_query(file) {
        Ok(0) | Err(Errno::NOTSUP | Errno::NOSYS) => return Ok(Vec::new()),
        length => vec![0; length?],
    };
    let length = flistxattr(file, &mut list[..])?;
    let names = list[..length].split(|&byte| byte == 0);
    Ok(names.filter(|name| !name.is_empty() && !SIGNATURES.contains(name)).map(Vec::from).collect())
}

fn value(file: &File, name: &[u8]) -> io::Result<Vec<u8>> {
    let mut value = vec![0; fgetxattr_query(file, name)?];
    if !value.is_empty() {
        let length = fgetxattr(file, name, &mut value[..])?;
        value.truncate(length);
    }
    Ok(value)
}

pub fn has_access_list(file: &File) -> io::Result<bool> {
    Ok(names(file)?.iter().any(|name| name == ACCESS_LIST))
}

pub fn remove_access_list(file: &File) -> io::Result<()> {
    Ok(fremovexattr(file, ACCESS_LIST)?)
}

/// Gives `copy` the attributes of `original`, and no others.
pub fn copy(original: &File, copy: &File) -> io::Result<()> {
    let unwanted = names(copy)?.into_iter().map(|name| (name, false));
    let all: BTreeMap<_, _> = unwanted.chain(names(original)?.into_iter().map(|name| (name, true))).collect();
    for (name, is_wanted) in all {
        let outcome = if is_wanted {
            copy_one(original, copy, &name)
        } else {
            fremovexattr(copy, &*name).map_err(Into::into)
        };
        if let Err(cause) = outcome
            && ESSENTIAL.iter().any(|prefix| name.starts_with(prefix))
        {
            let problem =
                format!("a new file would differ in the attribute {}: {cause}", name.escape_ascii());
            return Err(io::Error::new(cause.kind(), problem));
        }
    }
    Ok(())
}

fn copy_one(original: &File, copy: &File, name: &[u8]) -> io::Result<()> {
    let wanted = value(original, name)?;
    // Skip a value that is already right, since setting a security label may be forbidden.
    if value(copy, name).is_ok_and(|found| found == wanted) {
        return Ok(());
    }
    Ok(fsetxattr(copy, name, &wanted, XattrFlags::empty())?)
}
