//! Who may read a file, so that its copies and exports can be kept as private.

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

    /// For what is derived from both files.
    pub(crate) fn and(self, other: Self) -> Self {
        Self { mode: self.mode & other.widest_mode_in(self.group), ..self }
    }

    pub(super) fn is_public(self) -> bool {
        self.mode & GROUP_AND_OTHERS_READ == GROUP_AND_OTHERS_READ
    }

    /// The widest permissions for a file derived from this one, if it has the same group.
    pub(super) fn widest_mode(self) -> u32 {
        self.mode & Self::ANYONE.mode | OWNER
    }

    /// The widest permissions for a derived file of `group`. If that is another group, anyone may or may not
    /// be in this file's, so group and others get only the rights that both have here.
    pub(super) fn widest_mode_in(self, group: u32) -> u32 {
        let common = self.mode >> 3 & self.mode & 0o6;
        if group == self.group { self.widest_mode() } else { OWNER | common << 3 | common }
    }
}
