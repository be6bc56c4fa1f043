/* Two writers, two upkeepers and a reader on one database, with kills and power losses. ./run checks it.
 *
 * Sets of episodes, sections and files are bit masks. Each atomic block holds at most one action that
 * others can race with. Torn slots, failed syncs and the order of sections are not modelled. Nor is the
 * upkeep claim, because safety must not depend on it. */

/* -DOMIT=step leaves one of these out. */
mtype = {
  nothing, write_lock, path_check, reread, writer_folder_sync, section_sync, slot_sync, carry_flag,
  merge_file_check, merge_section_check, merge_newest_list, merge_newest_flag,
  lock_to_create, temp_lock, leftover_test, leftover_no_wait, leftover_removal, lock_to_rename,
  compact_file_check, temp_name_check, last_catch_up, keep_flag, count_early_drops, temp_sync,
  compact_folder_sync, close_folder_sync
};
#ifndef OMIT
#define OMIT nothing
#endif
#define DO(step) (OMIT != step)

/* -DFIRST=job -DSECOND=job settles what the upkeepers do. A violation is then found sooner, and is as real. */
mtype = { any, compaction, merger, closing, replacement };
#ifndef FIRST
#define FIRST any
#define SECOND any
#endif
#define MAY(job) ((mine == 1 -> FIRST : SECOND) == job || FIRST == any)

/* What must never happen. These stay 0, and are variables so that a failed assertion has a name. */
hidden byte insert_lost, delete_undone, broken_state, erasure_forgotten, erasure_undone;
hidden byte leftover_blocks, live_temp_removed, deadlock;
#define NEVER(what, condition) if :: (condition) -> assert(what) :: else fi

#define A 1      /* an episode that is there from the start */
#define B 2      /* one that is inserted */
#define FILES 3  /* the first, and one for each upkeeper */
#define STALE 3  /* as the temporary file: one whose maker is gone */
#define NONE 4
#define PARTS 5
#define BIT(n) (1 << (n))
#define ME BIT(_pid)

/* A section and the commit record after it. An empty list means that they are missing or garbled. */
typedef Part { unsigned adds : 2; unsigned drops : 2; unsigned due : 1; unsigned list : PARTS };
typedef File { Part part[PARTS]; byte slot[2], disk_slot[2], unsynced, holder, users };
File file[FILES];
byte path = 0, temp = NONE;
byte fallbacks;  /* the files that the path may lead to again if the power fails */
bit second;

/* What users asked for and were told, which the checks compare with the file. */
byte inserted = A, deleting, deleted, erasing, erased;
byte states = BIT(A);  /* the sets of episodes that writers have tried to commit */

hidden byte i, j, live, bytes, dropped, whole;  /* not restored on backtracking, so used before any choice */

#define NEWEST(f) (file[f].slot[file[f].slot[1] > file[f].slot[0]])
#define HEAD(f) file[f].part[NEWEST(f)]
#define PUT(p, a, d, flag, l) p.adds = a; p.drops = d; p.due = flag; p.list = l
#define RUNNING (file[0].users | file[1].users | file[2].users)

/* Sets `live` and `whole` for commit c of file g, and `bytes` to all that can be found in the file. */
inline read(g, c) {
  live = 0; dropped = 0; bytes = 0; whole = file[g].part[c].list != 0;
  for (i : 0 .. PARTS - 1) {
    bytes = bytes | file[g].part[i].adds;
    if
    :: file[g].part[c].list & BIT(i) ->
      live = live | file[g].part[i].adds; dropped = dropped | file[g].part[i].drops;
      whole = whole && file[g].part[i].list
    :: else
    fi
  }
  live = live & ~dropped
}

inline open(g) { g = path; file[g].users = file[g].users | ME }
inline sync(g) { file[g].unsynced = 0; file[g].disk_slot[0] = file[g].slot[0]; file[g].disk_slot[1] = file[g].slot[1] }
inline sync_folder(step) { fallbacks = (DO(step) -> 0 : fallbacks) }
inline flock(g, step) { !DO(step) || !file[g].holder -> file[g].holder = file[g].holder | (DO(step) -> ME : 0) }
inline unlock(g) { file[g].holder = file[g].holder & ~ME }
inline may_die() { if :: true :: goto done fi }

/* Closes a process's files. Clearing those that nobody can reach keeps the search small. */
inline leave() {
  for (i : 0 .. FILES - 1) {
    unlock(i); file[i].users = file[i].users & ~ME;
    if
    :: i != path && !(fallbacks & BIT(i)) && !file[i].users ->
      for (j : 0 .. PARTS - 1) { PUT(file[i].part[j], 0, 0, 0, 0) }
      file[i].slot[0] = 0; file[i].slot[1] = 0; sync(i)
    :: else
    fi
  }
  f = 0; n = 0
}

/* Takes the write lock of the file at the path, f, and finds its newest commit, n. */
inline lock(step) {
  atomic { open(f); n = (DO(reread) -> 0 : NEWEST(f)); may_die() }
  do
  :: atomic {
      flock(f, step);
      if
      :: f == path || !DO(path_check) -> n = (DO(reread) -> NEWEST(f) : n); may_die(); break
      :: else -> unlock(f); open(f); may_die()
      fi
    }
  od
}

/* Appends a section, and a record that lists it together with the `kept` ones. */
inline append() {
  sync_folder(writer_folder_sync);  /* whoever renamed the file here may have died before doing so */
  PUT(file[f].part[n + 1], adds, drops, due, kept | BIT(n + 1));
  file[f].unsynced = file[f].unsynced | BIT(n + 1); kept = 0; due = 0; may_die()
}

inline publish() {
  atomic { if :: DO(section_sync) -> sync(f) :: else fi; may_die() }
  atomic { d_step { i = file[f].slot[1] <= file[f].slot[0]; file[f].slot[i] = n + 1 }; may_die() }
  atomic { if :: DO(slot_sync) -> sync(f) :: else fi; may_die() }
}

proctype Writer(byte adds) {
  byte f, n, found, drops, kept; bit due;
  lock(write_lock);
  atomic {
    d_step { read(f, n); found = live };
    if
    :: adds
    :: !adds && found & A -> drops = A
    :: !adds && found & B -> drops = B
    fi;
    if :: drops -> due = 1; erasing = drops :: true fi;
    deleting = deleting | drops; states = states | BIT((found | adds) & ~drops); found = 0;
    due = due || file[f].part[n].due && DO(carry_flag); kept = file[f].part[n].list;
    append()
  }
  publish();
  atomic {
    inserted = inserted | adds; deleted = deleted | drops;
done:
    skip; d_step { adds = 0; drops = 0; leave() }
  }
}

/* Merges all of a snapshot's sections, so that deleted episodes and their tombstones both go. */
inline merge() {
  d_step { open(source); read(source, NEWEST(source)); adds = live; kept = HEAD(source).list; due = HEAD(source).due };
  lock(write_lock);
  atomic {
    if
    :: f != source && DO(merge_file_check) -> goto done
    :: kept & ~file[f].part[n].list && DO(merge_section_check) -> goto done
    :: else
    fi;
    kept = (DO(merge_newest_list) -> file[f].part[n].list & ~kept : 0);
    due = (DO(merge_newest_flag) -> file[f].part[n].due : due);
    append()
  }
  publish()
}

/* An episode that was copied and then deleted leaves its bytes in the new file, which `due` notes. */
#define NEW file[mine].part[0]
inline catch_up() {
  d_step {
    read(source, NEWEST(source));
    due = due && DO(count_early_drops) || NEW.adds & ~NEW.drops & ~live;
    PUT(NEW, NEW.adds | live, NEW.adds & ~live, 0, 1); file[mine].unsynced = 1
  }
}

inline compact() {
  lock(lock_to_create);
  atomic {
    if  /* The holder needs the write lock to finish, so waiting for it here would be a deadlock. */
    :: temp < STALE && file[temp].holder && DO(leftover_test) ->
      if :: DO(leftover_no_wait) -> goto done :: else -> !file[temp].holder fi
    :: else
    fi;
    NEVER(live_temp_removed, temp < STALE);
    temp = (DO(leftover_removal) -> NONE : temp);
    NEVER(leftover_blocks, temp != NONE);
    temp = mine; file[mine].users = ME; flock(mine, temp_lock);
    source = f; unlock(f); f = 0; n = 0; may_die()
  }
  atomic { catch_up(); may_die() }  /* the copy of a snapshot */
  atomic { catch_up(); may_die() }
  atomic {
    flock(source, lock_to_rename);
    if :: source != path && DO(compact_file_check) -> goto done :: else fi;
    if :: temp != mine && DO(temp_name_check) -> goto done :: else fi;
    may_die()
  }
  atomic {
    if :: DO(last_catch_up) -> catch_up() :: else fi;
    NEW.due = HEAD(source).due && due && DO(keep_flag); due = 0;
    if :: DO(temp_sync) -> sync(mine) :: else fi;
    may_die()
  }
  atomic {  /* A rename goes by the name, whichever file has that by now. */
    if
    :: temp < STALE -> fallbacks = fallbacks | BIT(path); path = temp; temp = NONE; may_die()
    :: else -> NEVER(broken_state, temp == STALE); goto done
    fi
  }
  atomic {
    sync_folder(compact_folder_sync);
    erased = erased | (HEAD(path).due -> 0 : erasing & deleted); goto done
  }
}

/* Closing reports an erasure as done if the flag is clear, though another's rename may have cleared it. */
inline close() { sync_folder(close_folder_sync); erased = erased | erasing & deleted }

/* A user puts a copy in the file's place, with care: under the write lock, and with every sync. */
#define OLD file[path].part[j]
inline replace() {
  d_step {
    for (j : 0 .. PARTS - 1) { PUT(file[mine].part[j], OLD.adds, OLD.drops, OLD.due, OLD.list) }
    file[mine].slot[0] = file[path].slot[0]; file[mine].slot[1] = file[path].slot[1];
    sync(mine); path = mine; fallbacks = 0
  }
}

proctype Upkeeper(byte mine) {
  byte f, n, source, adds, drops, kept; bit due;
  atomic {
    mine == 1 || second -> second = 1;  /* they are alike, so one order of starting is enough */
    if
    :: MAY(compaction) -> goto compacting
    :: MAY(merger) -> goto merging
    :: MAY(closing) && !HEAD(path).due -> close(); goto done
    :: MAY(replacement) && !file[path].holder -> replace(); goto done
    fi
  }
merging:
  merge(); goto done;
compacting:
  compact();
  atomic {
    skip;
done:
    skip; d_step { source = 0; adds = 0; kept = 0; due = 0; temp = (temp == mine -> STALE : temp); leave() }
  }
}

/* The reader may start at any moment, so it makes the other checks too. As it is never blocked, spin's
 * own test for deadlock would find nothing. */
#define MOVES(p) (RUNNING & BIT(p) && enabled(p))
proctype Reader() {
  byte f, n, present, absent, seen;
end:
  do
  :: atomic {
      NEVER(deadlock, RUNNING && !MOVES(1) && !MOVES(2) && !MOVES(3) && !MOVES(4));
      d_step {
        open(f); present = inserted; absent = deleted; read(f, NEWEST(f));
        NEVER(erasure_forgotten, whole && bytes & erasing & deleted & ~live && !HEAD(f).due);
        NEVER(erasure_undone, bytes & erased)
      }
    }
    d_step {
      n = NEWEST(f); read(f, n);
      NEVER(broken_state, !whole);
      NEVER(insert_lost, present & ~deleting & ~live);
      NEVER(delete_undone, absent & live);
      NEVER(broken_state, !(states & BIT(live)));
      seen = live; present = 0; absent = 0
    }
    d_step { read(f, n); NEVER(broken_state, !whole || live != seen); seen = 0; leave() }
  od
}

/* A kill syncs nothing, so a power loss is the death of every running process and then this. Any of the
 * unsynced writes and renames may be lost. Processes that have yet to start carry on afterwards. */
inline lose_power() {
  for (n : 0 .. FILES - 1) { if :: fallbacks & BIT(n) -> path = n; temp = STALE :: true fi }
  for (n : 0 .. PARTS - 1) {
    if :: file[path].unsynced & BIT(n) -> PUT(file[path].part[n], 0, 0, 0, 0) :: true fi
  }
  for (n : 0 .. 1) {
    if :: file[path].slot[n] != file[path].disk_slot[n] -> file[path].slot[n] = file[path].disk_slot[n] :: true fi
  }
  d_step { fallbacks = 0; sync(path); leave() }
}

init {
  byte f, n;
  atomic {
    PUT(file[0].part[0], A, 0, 0, 1);
    run Writer(B); run Writer(0); run Upkeeper(1); run Upkeeper(2); run Reader()
  }
end:
  do
  :: atomic { !RUNNING -> lose_power() }
  :: d_step { temp != NONE -> temp = NONE }  /* a user tidies up, and pays no heed to locks */
  od
}
