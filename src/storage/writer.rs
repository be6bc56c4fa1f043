//! The commit protocol. `format-spec.md` argues it crash by crash.

use std::sync::Arc;
use std::time::Duration;

use bytemuck::bytes_of;

use super::lock::{Lock, claim_upkeep};
use super::medium::{Access, Claim, File, MemoryPlace, Replacement, Scratch};
use super::tail::Tail;
use super::{Commit, Section, SectionWriter, Store, reserve};
use crate::error::{Error, Result};
use crate::format::commit::{COMMIT, SECTIONS, TOTALS, Totals};
use crate::format::header::{FIRST_SECTION, FileHeader, SLOT_OFFSETS, Slot};
use crate::format::section::{Link, Span};
use crate::interrupt::Interrupt;
use crate::limits;

/// A replacement is synced after each so many bytes. One sync of it all would hold up other writers' syncs.
const SYNCED_AT_ONCE: u64 = 16 << 20;

/// One commit in progress. Dropping it rolls back whatever was not published.
pub(crate) struct Writer {
    pub out: SectionWriter,
    store: Arc<Store>,
    /// The file being written.
    file: Arc<dyn File>,
    target: Target,
    published: bool,
    /// The size that the file is to stay within.
    pub bound: u64,
}

enum Target {
    /// The commit goes after `base`, in the same file, which has `size` bytes so far.
    Append { base: Arc<Commit>, slots: [Slot; 2], size: u64, _lock: Lock },
    /// The commit is the first of a new file, which will take the name of the one that `original` locks.
    /// It is discarded before it is unlocked, when another may begin one under its temporary name.
    Replace {
        install: Option<Box<dyn FnOnce() -> Result<()> + Send + Sync>>,
        original: Option<Box<Writer>>,
        _held: (Lock, Option<Claim>),
    },
    /// There is no commit. The sections are to be copied into one, whose file must then be so restricted.
    Scratch { restrictions: Vec<Access> },
    /// Only the lock of an empty file.
    Empty { _lock: Lock },
}

impl Writer {
    /// Begins the only commit of a file in memory.
    pub fn in_memory() -> Result<Self> {
        let store = Store::new(Arc::new(MemoryPlace::default()), true);
        store.initialise(Duration::ZERO)?.ok_or(Error::Busy { timeout: Duration::ZERO })
    }

    /// Begins the commit after `base`, which was read with `lock` held.
    pub fn append(store: Arc<Store>, lock: Lock, base: Arc<Commit>) -> Result<Self> {
        limits::check("the database", base.sequence() as usize, "commits", usize::MAX - 1)?;
        let file = lock.0.clone();
        let mut size = file.size()?;
        if size < base.end() {
            return Err(Error::corrupt(size, "the file was cut short while it was open"));
        }
        if !base.name_is_durable {
            store.place.discard_leftover();
        }
        store.sync_name_of(&base)?;
        let mut slots = base.slots;
        for (slot, offset) in slots.iter_mut().zip(SLOT_OFFSETS).filter(|(slot, _)| !slot.is_valid()) {
            // The next commit may overwrite the only good slot, so there must be two again first.
            *slot = base.slot();
            store.poison_on_error(file.sync().and_then(|()| publish(&*file, offset, slot)))?;
        }
        // On a handle's first write, check the whole tail, since a power loss can leave bytes anywhere in the
        // preallocated zeros. No handle survives a power loss, so later writes check only the start.
        if size > base.end() && reserve::has_leftovers(&*file, base.end()..size, !base.name_is_durable)? {
            file.truncate(base.end())?;
            size = file.size()?;
        }
        let tail = Tail::new(file.clone(), base.end());
        let out = SectionWriter::new(tail, base.sequence().wrapping_add(1), base.record.link().seal);
        Ok(Self::new(store, file, out, Target::Append { base, slots, size, _lock: lock }))
    }

    fn new(store: Arc<Store>, file: Arc<dyn File>, out: SectionWriter, target: Target) -> Self {
        Self { out, store, file, target, published: false, bound: u64::MAX }
    }

    /// Begins the first commit of the empty file that `lock` holds.
    pub(super) fn first(store: Arc<Store>, lock: Lock) -> Result<Self> {
        let (file, mut first) = (lock.0.clone(), Self::replace(store.clone(), 0)?);
        let out = SectionWriter::new(Tail::new(file.clone(), 0), 0, 0);
        first.supersede(Self::new(store, file, out, Target::Empty { _lock: lock }));
        Ok(first)
    }

    /// Begins sections that are no part of the database yet, and so need no lock.
    pub fn scratch(store: Arc<Store>) -> Self {
        let file = Arc::new(Scratch::new(store.place.clone()));
        let out = SectionWriter::new(Tail::new(file.clone(), 0), 0, 0);
        Self::new(store, file, out, Target::Scratch { restrictions: Vec::new() })
    }

    fn replace(store: Arc<Store>, sequence: u64) -> Result<Self> {
        let Replacement { file, install } = store.place.create_replacement()?;
        // Lock the new file before it gets the name, so that nobody commits to it until that name is durable.
        let lock = Lock::try_take(&file)?.ok_or(Error::Busy { timeout: Default::default() })?;
        let target =
            Target::Replace { install: Some(install), original: None, _held: (lock, claim_upkeep(&*file)) };
        let out = SectionWriter::new(Tail::new(file.clone(), 0), sequence, 0);
        let mut writer = Self::new(store, file, out, target);
        let mut pages = vec![0; FIRST_SECTION as usize];
        pages[..size_of::<FileHeader>()].copy_from_slice(bytes_of(&FileHeader::new()));
        writer.out.tail.append(&pages)?;
        // Written apart from the rest, the slots are cached in small pages, which are cheaper to sync.
        writer.out.tail.flush()?;
        Ok(writer)
    }

    /// Begins a new file to take the place of this one. It is written without this one's lock, and can be
    /// committed once it [supersedes](Self::supersede) a writer that has the lock again.
    pub fn replacement(&self) -> Result<Self> {
        let mut writer = Self::replace(self.store.clone(), self.out.sequence())?;
        writer.out.tail.sync_every = SYNCED_AT_ONCE;
        Ok(writer.interruptible(self.out.interrupt()))
    }

    /// Keeps the lock of `locked`, and makes its own commit the one that `locked` had begun.
    pub fn supersede(&mut self, locked: Self) {
        if let Target::Replace { original, .. } = &mut self.target {
            self.out.renumber(locked.out.sequence());
            *original = Some(Box::new(locked));
        }
    }

    /// Fails if no [`replacement`](Self::replacement) could be begun.
    pub fn check_replaceable(&self) -> Result<()> {
        self.store.place.check_replaceable()
    }

    /// Syncs what has been written so far, which leaves less for the commit to wait for.
    pub fn sync(&mut self) -> Result<()> {
        self.out.tail.sync()
    }

    /// Asks `interrupt` whether to stop, up to the moment of the commit.
    pub fn interruptible(mut self, interrupt: &Interrupt) -> Self {
        self.out.tail.interrupt = interrupt.clone();
        self
    }

    /// Shuts everyone who may not read `source` out of the file.
    pub fn restrict_to(&mut self, source: Access) -> Result<()> {
        let Target::Scratch { restrictions } = &mut self.target else { return self.file.restrict_to(source) };
        restrictions.push(source);
        Ok(())
    }

    /// Restricts the file as `scratch` was asked to, before any of that is copied here.
    pub fn restrict_like(&mut self, scratch: &Self) -> Result<()> {
        let Target::Scratch { restrictions } = &scratch.target else { return Ok(()) };
        restrictions.iter().try_for_each(|&source| self.restrict_to(source))
    }

    /// Writes the record of a commit of `sections` and `totals`, which is the last thing in it.
    pub fn write_record(
        out: &mut SectionWriter,
        sections: &[Arc<Section>],
        totals: Totals,
    ) -> Result<Arc<Section>> {
        out.begin(COMMIT, Span::default())?;
        out.column(SECTIONS, &sections.iter().map(|section| section.link()).collect::<Vec<Link>>())?;
        out.column(TOTALS, &[totals])?;
        out.finish()
    }

    /// Publishes `record`, which links to `sections`, as the newest commit. When this returns, it is durable.
    pub fn commit(&mut self, record: Arc<Section>, sections: Vec<Arc<Section>>) -> Result<Arc<Commit>> {
        let slot = Slot::new(record.header().sequence, record.link());
        let (store, file) = (&self.store, self.file.clone());
        let uncertain = |source| Error::CommitUncertain { source: Box::new(source) };

        let (header, slots) = match &mut self.target {
            Target::Append { base, slots, size, .. } => {
                self.out.tail.flush()?;
                reserve::renew(&*file, slot.sequence, base.end()..slot.commit.end(), *size, self.bound);
                store.poison_on_error(file.sync())?;
                self.out.tail.check_interrupt()?;
                if store.has_moved(&*file, *slots)? {
                    return Err(Error::Moved);
                }
                // From here on the slot may be on the disk, so what it points at has to stay.
                self.published = true;
                let (mut slots, older) = (*slots, usize::from(slots[1].sequence <= slots[0].sequence));
                store.poison_on_error(publish(&*file, SLOT_OFFSETS[older], &slot)).map_err(uncertain)?;
                slots[older] = slot;
                if store.has_moved(&*file, slots).map_err(uncertain)? {
                    return Err(Error::Moved);
                }
                (base.header, slots)
            }
            Target::Replace { install, original: Some(original), .. } => {
                SLOT_OFFSETS.iter().try_for_each(|&offset| self.out.tail.patch(offset, bytes_of(&slot)))?;
                self.out.tail.flush()?;
                file.sync()?;
                self.out.tail.check_interrupt()?;
                // Another file has taken the path, and this copy of the old one must not overwrite it.
                if original.file.is_replaced()? {
                    return Err(Error::Moved);
                }
                install.take().ok_or(Error::Moved)?()?;
                self.published = true;
                store.poison_on_error(store.place.sync_name()).map_err(uncertain)?;
                (FileHeader::new(), [slot; 2])
            }
            _ => return Err(Error::invalid("the commit", "it does not have the write lock")),
        };
        Ok(Arc::new(Commit { file, header, slots, record, sections, name_is_durable: true }))
    }
}

fn publish(file: &dyn File, offset: u64, slot: &Slot) -> Result<()> {
    file.write_at(offset, bytes_of(slot))?;
    file.sync()
}

impl Drop for Writer {
    fn drop(&mut self) {
        if let (Target::Append { base, .. }, false) = (&self.target, self.published) {
            // If this fails the bytes stay, unreferenced, until the next writer cuts them off.
            let _ = self.out.tail.rewind(base.end());
        }
    }
}
