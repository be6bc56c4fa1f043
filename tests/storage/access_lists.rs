//! Access control lists and other extended attributes, as Linux keeps them.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use episodb::Database;
use rustix::fs::{XattrFlags, getxattr, removexattr, setxattr};

use crate::common::{delete, episode, holds, scratch, store};

const ACCESS: &str = "system.posix_acl_access";
const DEFAULT: &str = "system.posix_acl_default";

/// The owner may read and write, `user` may read, and the group and others nothing.
fn admitting(user: u32) -> Vec<u8> {
    let entries: [(u16, u16, u32); 5] = [(1, 6, !0), (2, 4, user), (4, 0, !0), (0x10, 4, !0), (0x20, 0, !0)];
    let encode = |(tag, rights, id): (u16, u16, u32)| {
        [&tag.to_le_bytes()[..], &rights.to_le_bytes(), &id.to_le_bytes()].concat()
    };
    2u32.to_le_bytes().into_iter().chain(entries.into_iter().flat_map(encode)).collect()
}

fn set(path: &Path, name: &str, value: &[u8]) {
    setxattr(path, name, value, XattrFlags::empty()).unwrap();
}

fn get(path: &Path, name: &str) -> Option<Vec<u8>> {
    let mut value = [0; 256];
    getxattr(path, name, &mut value[..]).ok().map(|length| value[..length].to_vec())
}

fn readers(path: &Path) -> (u32, Option<Vec<u8>>) {
    (path.metadata().unwrap().mode() & 0o777, get(path, ACCESS))
}

fn erase_something(path: &Path) {
    let database = Database::open(path).unwrap();
    store(&database, episode("secret")).unwrap();
    delete(&database, "secret").unwrap();
    database.close().unwrap();
    assert!(!holds(path, "secret"));
}

#[test]
fn a_rewrite_keeps_the_readers_and_the_attributes_whatever_the_folder_would_give() {
    let (folder, path) = scratch();
    set(folder.path(), DEFAULT, &admitting(2001));
    Database::create(&path).unwrap();
    assert_eq!(readers(&path), (0o640, Some(admitting(2001))));

    set(&path, ACCESS, &admitting(2002));
    set(&path, "user.origin", b"the lab");
    set(&path, "user.empty", b"");
    erase_something(&path);
    assert_eq!(readers(&path), (0o640, Some(admitting(2002))));
    assert_eq!(
        [get(&path, "user.origin").unwrap(), get(&path, "user.empty").unwrap()],
        [&b"the lab"[..], b""]
    );

    removexattr(&path, ACCESS).unwrap();
    erase_something(&path);
    assert_eq!(readers(&path), (0o640, None));
}

#[test]
fn a_copy_gets_no_readers_from_a_list() {
    let ((_source, path), (folder, _)) = (scratch(), scratch());
    let snapshot = Database::create(&path).unwrap().snapshot().unwrap();
    set(folder.path(), DEFAULT, &admitting(2001));
    let readers_of_copy = |name| {
        snapshot.copy_to(folder.path().join(name)).unwrap();
        readers(&folder.path().join(name))
    };
    fs::set_permissions(&path, Permissions::from_mode(0o640)).unwrap();
    assert_eq!(readers_of_copy("of the group's"), (0o600, None));
    // Its mode is still 0640, but the group may no longer read it.
    set(&path, ACCESS, &admitting(2002));
    assert_eq!(readers_of_copy("of a listed user's"), (0o600, None));
}
