//! A simulated disk with a page cache, that fails when it is told to.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};

use episodb::unstable::{self, Claim, File, Place, Replacement};
use episodb::{Database, Embedder, Result, Salvage, Snapshot};

use crate::layout::FIRST_SECTION;
use crate::moment::{Change, Moment, Stored};

/// A request to the disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Call {
    Read,
    Create,
    WriteData,
    WriteSlot,
    WriteReplacement,
    WriteScratch,
    Truncate,
    Rename,
    SyncData,
    SyncSlot,
    SyncReplacement,
    SyncFolderAfterRename,
    SyncFolderBeforeCommit,
}

/// How a call goes wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// It fails and does nothing.
    Refusal,
    /// A write stops half way. A sync drops the dirty pages, so that no later one writes them.
    Loss,
    /// The process dies: this call and all later ones do nothing, until [`Disk::heal`].
    Kill,
}

/// One database's folder. Clones are the same disk.
#[derive(Clone)]
pub struct Disk(Arc<Mutex<State>>);

#[derive(Default)]
struct Inode {
    cache: Vec<u8>,
    stored: Stored,
    locked: bool,
    claims: BTreeSet<u64>,
}

#[derive(Default)]
struct State {
    inodes: Vec<Inode>,
    /// The inode that durably has the name, then those that have had it since.
    named: Vec<usize>,
    /// The inodes of the replacements that have not been installed, nor discarded.
    replacements: BTreeSet<usize>,
    calls: Vec<Call>,
    fault: Option<(usize, Fault)>,
    /// A fault for the next call of a kind.
    ambush: Option<(Call, Fault)>,
    killed: bool,
    ignored: Option<Call>,
    capacity: Option<usize>,
    unreadable: Range<usize>,
    moments: Option<Vec<Moment>>,
}

/// The options of [`Disk::shrunk_database`].
pub fn shrunk() -> episodb::OpenOptions {
    unstable::with_bounds(Database::options().erasing(false), [2500, 40_000, 12_000, 6000])
}

fn failure(kind: ErrorKind) -> episodb::Error {
    unstable::io_error("use", kind.into())
}

impl State {
    fn current(&self) -> usize {
        self.named[self.named.len() - 1]
    }

    fn moment(&self) -> Moment {
        Moment(self.named.iter().map(|&inode| self.inodes[inode].stored.clone()).collect())
    }

    fn room(&self) -> usize {
        let files = self.replacements.iter().copied().chain([self.current()]);
        let used = files.map(|inode| self.inodes[inode].cache.len()).sum();
        self.capacity.map_or(usize::MAX / 2, |capacity| capacity.saturating_sub(used))
    }

    /// Logs `call`, and runs `effect` unless a fault forbids it. `effect` is told of a [`Fault::Loss`].
    fn serve<T>(&mut self, call: Call, effect: impl FnOnce(&mut Self, bool) -> Result<T>) -> Result<T> {
        let fault = self.fault.filter(|&(index, _)| index == self.calls.len()).map(|(_, fault)| fault);
        let fault = fault.or(self.ambush.take_if(|(kind, _)| *kind == call).map(|(_, fault)| fault));
        self.calls.push(call);
        self.killed |= fault == Some(Fault::Kill);
        if self.killed || fault == Some(Fault::Refusal) {
            return Err(failure(ErrorKind::Other));
        }
        let result = effect(self, fault.is_some());
        let moment = (self.moments.is_some() && call != Call::Read).then(|| self.moment());
        self.moments.iter_mut().zip(moment).for_each(|(moments, moment)| moments.push(moment));
        if fault.is_some() { Err(failure(ErrorKind::Other)) } else { result }
    }

    fn change(&mut self, inode: usize, change: Change) {
        let inode = &mut self.inodes[inode];
        change.apply(&mut inode.cache);
        inode.stored.unsynced.push(change);
    }
}

impl Disk {
    /// A disk whose one file durably holds `contents`. An empty file is a database yet to be created.
    pub fn holding(contents: Vec<u8>) -> Self {
        let stored = Stored { synced: Arc::new(contents.clone()), unsynced: Vec::new() };
        let inodes = vec![Inode { cache: contents, stored, ..Inode::default() }];
        Self(Arc::new(Mutex::new(State { inodes, named: vec![0], ..State::default() })))
    }

    pub fn empty() -> Self {
        Self::holding(Vec::new())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    /// A new handle, as another process would have. An empty file is made a database.
    ///
    /// It does not erase, so that dropping it leaves the file as the last call did.
    pub fn database(&self) -> Result<Database> {
        self.database_with(&Database::options().erasing(false))
    }

    /// Like [`database`](Self::database), with bounds so low that a few episodes fill a section.
    pub fn shrunk_database(&self) -> Result<Database> {
        self.database_with(&shrunk())
    }

    /// A new handle with other options.
    pub fn database_with(&self, options: &episodb::OpenOptions) -> Result<Database> {
        unstable::open_or_create(options, Arc::new(self.clone()))
    }

    /// Salvages the file, and returns the report and the new file.
    pub fn salvage(&self, embedder: Option<Arc<dyn Embedder>>) -> Result<(Salvage, Vec<u8>)> {
        let destination = Self::empty();
        let report = unstable::salvage(self, Arc::new(destination.clone()), embedder)?;
        Ok((report, destination.contents()))
    }

    /// Fills this empty disk with a reduced copy of `source`.
    pub fn take_reduced(&self, source: &Snapshot) -> Result<()> {
        unstable::reduce(source, Arc::new(self.clone()))
    }

    /// The file as a running process sees it.
    pub fn contents(&self) -> Vec<u8> {
        let state = self.state();
        state.inodes[state.current()].cache.clone()
    }

    pub fn has_replacement(&self) -> bool {
        !self.state().replacements.is_empty()
    }

    /// Every call so far, failed ones included.
    pub fn calls(&self) -> Vec<Call> {
        self.state().calls.clone()
    }

    /// Lets `count` more calls through, and meets the next with `fault`.
    pub fn fail_after(&self, count: usize, fault: Fault) {
        let mut state = self.state();
        state.fault = Some((state.calls.len() + count, fault));
    }

    /// Meets the next `call` with `fault`.
    pub fn fail_at(&self, call: Call, fault: Fault) {
        self.state().ambush = Some((call, fault));
    }

    /// Limits the bytes of the file and its replacement together.
    pub fn set_capacity(&self, bytes: usize) {
        self.state().capacity = Some(bytes);
    }

    /// Makes every read that touches `bytes` fail, as a bad sector does.
    pub fn spoil(&self, bytes: Range<usize>) {
        self.state().unreadable = bytes;
    }

    pub fn is_locked(&self) -> bool {
        let state = self.state();
        state.inodes[state.current()].locked
    }

    /// Runs `work` as another process, whose calls bring the fault no nearer.
    pub fn without_fault<T>(&self, work: impl FnOnce() -> T) -> T {
        let before = self.state().calls.len();
        let fault = self.state().fault.take();
        let result = work();
        let mut state = self.state();
        state.fault =
            fault.filter(|&(at, _)| at >= before).map(|(at, fault)| (at + state.calls.len() - before, fault));
        result
    }

    pub fn is_killed(&self) -> bool {
        self.state().killed
    }

    /// Ends all faults. The page cache stays as they left it.
    pub fn heal(&self) {
        let mut state = self.state();
        (state.fault, state.ambush, state.killed, state.capacity) = (None, None, false, None);
    }

    /// Makes one kind of sync report success and do nothing.
    pub fn ignore(&self, sync: Option<Call>) {
        self.state().ignored = sync;
    }

    /// What a power loss could leave now.
    pub fn moment(&self) -> Moment {
        self.state().moment()
    }

    /// The moment after each call but reads, since this was last asked. The first asking begins the record.
    pub fn take_moments(&self) -> Vec<Moment> {
        self.state().moments.replace(Vec::new()).unwrap_or_default()
    }

    fn handle(&self, inode: usize, is_scratch: bool) -> Arc<dyn File> {
        Arc::new(Handle { disk: self.clone(), inode, is_scratch })
    }
}

/// Changes the disk when it is dropped.
struct Undo<F: Fn(&mut State)>(Disk, F);

impl<F: Fn(&mut State)> Drop for Undo<F> {
    fn drop(&mut self) {
        self.1(&mut self.0.state());
    }
}

impl Place for Disk {
    fn open(&self, _: bool) -> Result<Arc<dyn File>> {
        Ok(self.handle(self.state().current(), false))
    }

    fn create_replacement(&self) -> Result<Replacement> {
        self.discard_leftover();
        let inode = self.state().serve(Call::Create, |state, lost| {
            state.inodes.push(Inode::default());
            state.replacements.extend((!lost).then_some(state.inodes.len() - 1));
            Ok(state.inodes.len() - 1)
        })?;
        let discard = Undo(self.clone(), move |state: &mut State| {
            state.replacements.retain(|&other| other != inode || state.killed)
        });
        let install = move || {
            let discard = discard;
            let rename = |state: &mut State, lost: bool| {
                if !lost {
                    state
                        .named
                        .push(state.replacements.take(&inode).expect("there is no replacement to install"));
                }
                Ok(())
            };
            discard.0.state().serve(Call::Rename, rename)
        };
        Ok(Replacement { file: self.handle(inode, false), install: Box::new(install) })
    }

    fn discard_leftover(&self) {
        let State { replacements, inodes, killed, .. } = &mut *self.state();
        replacements.retain(|&inode| *killed || inodes[inode].locked);
    }

    fn create_scratch(&self) -> Result<Arc<dyn File>> {
        self.state().serve(Call::Create, |state, _| {
            state.inodes.push(Inode::default());
            Ok(self.handle(state.inodes.len() - 1, true))
        })
    }

    fn sync_name(&self) -> Result<()> {
        let mut state = self.state();
        let call = match state.calls.last() {
            Some(Call::Rename) => Call::SyncFolderAfterRename,
            _ => Call::SyncFolderBeforeCommit,
        };
        state.serve(call, |state, lost| {
            if !lost && state.ignored != Some(call) {
                state.named = vec![state.current()];
            }
            Ok(())
        })
    }
}

struct Handle {
    disk: Disk,
    inode: usize,
    is_scratch: bool,
}

impl File for Handle {
    fn size(&self) -> Result<u64> {
        Ok(self.disk.state().inodes[self.inode].cache.len() as u64)
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<bool> {
        let Range { start, end } = self.disk.state().unreadable;
        if start < offset as usize + buffer.len() && (offset as usize) < end {
            return Err(unstable::io_error("read", std::io::Error::other("bad sector")));
        }
        self.disk.state().serve(Call::Read, |state, _| {
            let rest = state.inodes[self.inode].cache.get(offset as usize..);
            let source = rest.and_then(|rest| rest.get(..buffer.len()));
            Ok(source.map(|source| buffer.copy_from_slice(source)).is_some())
        })
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        let (mut state, offset) = (self.disk.state(), offset as usize);
        let call = match offset {
            _ if state.replacements.contains(&self.inode) => Call::WriteReplacement,
            _ if self.is_scratch => Call::WriteScratch,
            ..FIRST_SECTION => Call::WriteSlot,
            _ => Call::WriteData,
        };
        state.serve(call, |state, lost| {
            let fits = (state.inodes[self.inode].cache.len() + state.room()).saturating_sub(offset);
            let written = &bytes[..fits.min(bytes.len() / if lost { 2 } else { 1 })];
            if !written.is_empty() {
                state.change(self.inode, Change::Write { offset, bytes: written.into() });
            }
            if written.len() < bytes.len() { Err(failure(ErrorKind::StorageFull)) } else { Ok(()) }
        })
    }

    fn truncate(&self, length: u64) -> Result<()> {
        self.disk.state().serve(Call::Truncate, |state, _| {
            state.change(self.inode, Change::Resize(length as usize));
            Ok(())
        })
    }

    fn sync(&self) -> Result<()> {
        let mut state = self.disk.state();
        let call = match state.calls.last() {
            _ if state.replacements.contains(&self.inode) => Call::SyncReplacement,
            Some(Call::WriteSlot) => Call::SyncSlot,
            _ => Call::SyncData,
        };
        state.serve(call, |state, lost| {
            let Inode { cache, stored, .. } = &mut state.inodes[self.inode];
            if lost {
                stored.unsynced = vec![Change::Resize(cache.len())];
            } else if state.ignored != Some(call) {
                stored.sync();
            }
            Ok(())
        })
    }

    fn try_lock(&self) -> Result<bool> {
        Ok(!std::mem::replace(&mut self.disk.state().inodes[self.inode].locked, true))
    }

    fn unlock(&self) {
        self.disk.state().inodes[self.inode].locked = false;
    }

    fn claim(&self, byte: u64) -> Option<Claim> {
        let (inode, is_free) = (self.inode, self.disk.state().inodes[self.inode].claims.insert(byte));
        let release = move |state: &mut State| _ = state.inodes[inode].claims.remove(&byte);
        is_free.then(|| Box::new(Undo(self.disk.clone(), release)) as Claim)
    }

    fn is_claimed(&self, bytes: Range<u64>) -> bool {
        self.disk.state().inodes[self.inode].claims.range(bytes).next().is_some()
    }

    fn is_replaced(&self) -> Result<bool> {
        Ok(self.disk.state().current() != self.inode)
    }
}
