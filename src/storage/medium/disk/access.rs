//! Who may read a file, and so what is made from it.

const OWNER: u32 = 0o600;
const GROUP_AND_OTHERS_READ: u32 = 0o044;

/// A file's Unix permissions and group. A file with an access control list counts as its owner's alone.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub(super) mode: u32,
    pub(super) group: u32,
}

#[cfg_attr(windows, allow(dead_code, reason = "Windows has no such permissions"))]
impl Access {
    /// What a new file gets, before the umask narrows it.
    pub const ANYONE: Self = Self { mode: 0o666, group: 0 };
    pub(super) const OWNER_ALONE: Self = Self { mode: OWNER, group: 0 };

    pub(super) fn is_public(self) -> bool {
        self.mode & GROUP_AND_OTHERS_READ == GROUP_AND_OTHERS_READ
    }

    /// The most that a file made from this one may allow, if it has the same group.
    pub(super) fn widest_mode(self) -> u32 {
        self.mode & Self::ANYONE.mode | OWNER
    }

    /// The same for a file of `group`. Members of another group may be in this one or not, so they and all
    /// others get only what both would.
    pub(super) fn widest_mode_in(self, group: u32) -> u32 {
        let common = self.mode >> 3 & self.mode & 0o6;
        if group == self.group { self.widest_mode() } else { OWNER | common << 3 | common }
    }
}
