//! A file taken apart into columns, to be edited and put together with right offsets and checksums.

use crate::layout::{
    ENTRY, FIRST_SECTION, LINK, Layout, RECORD, SLOTS, SectionLayout, get_u32, get_u64, put_u32, put_u64,
    trailer_end,
};

/// The newest commit of a file.
#[derive(Clone)]
pub struct Blueprint {
    pub header: Vec<u8>,
    pub sequence: u64,
    /// In the order of the commit's links, and then the commit itself, whose links are left out.
    pub sections: Vec<SectionPlan>,
}

#[derive(Clone)]
pub struct SectionPlan {
    pub kind: String,
    pub need: u32,
    pub span: u64,
    pub columns: Vec<ColumnPlan>,
}

#[derive(Clone)]
pub struct ColumnPlan {
    pub tag: String,
    pub need: u32,
    pub data: Vec<u8>,
}

fn put_tag(bytes: &mut [u8], at: usize, tag: &str) {
    bytes[at..][..tag.len()].copy_from_slice(tag.as_bytes());
}

impl SectionPlan {
    fn of(bytes: &[u8], section: &SectionLayout) -> Self {
        let columns = section.columns.iter().filter(|column| column.tag != "sections").map(|column| {
            let (need, data) = (get_u32(bytes, column.entry + 24), bytes[column.data.clone()].to_vec());
            ColumnPlan { tag: column.tag.clone(), need, data }
        });
        let (need, span) =
            (get_u32(bytes, section.range.start + 4), get_u64(bytes, section.range.start + 40));
        Self { kind: section.kind.clone(), need, span, columns: columns.collect() }
    }

    /// The bytes of a column, which must be there.
    pub fn column(&mut self, tag: &str) -> &mut Vec<u8> {
        let column = self.columns.iter_mut().find(|column| column.tag == tag);
        &mut column.unwrap_or_else(|| panic!("there is no column {tag}")).data
    }

    /// Appends the section without its checksums, and returns a link to it.
    fn append_to(&self, file: &mut Vec<u8>, sequence: u64) -> [u8; LINK] {
        let (start, entries) = (file.len(), self.columns.len().next_multiple_of(2));
        file.resize(start + RECORD + ENTRY * entries, 0);
        for (column, entry) in self.columns.iter().zip((start + RECORD..).step_by(ENTRY)) {
            let offset = file.len() - start;
            put_tag(file, entry, &column.tag);
            put_u64(file, entry + 8, offset as u64);
            put_u64(file, entry + 16, column.data.len() as u64);
            put_u32(file, entry + 24, column.need);
            file.extend(&column.data);
            file.resize(trailer_end(file.len(), column.data.len()), 0);
        }
        let length = (file.len() - start) as u64;
        file[start..][..4].copy_from_slice(b"\xffsec");
        put_u32(file, start + 4, self.need);
        put_tag(file, start + 8, &self.kind);
        for (at, value) in [(16, start as u64), (24, length), (32, sequence), (40, self.span)] {
            put_u64(file, start + at, value);
        }
        put_u32(file, start + 52, entries as u32);
        let mut link = [0; LINK];
        link[..16].copy_from_slice(&file[start + 16..][..16]);
        link
    }
}

impl Blueprint {
    pub fn of(bytes: &[u8]) -> Self {
        let layout = Layout::of(bytes);
        let commit = layout.live("commit.1")[0];
        let linked = commit.links().filter_map(|link| layout.section_at(get_u64(bytes, link) as usize));
        Self {
            header: bytes[..RECORD].to_vec(),
            sequence: get_u64(bytes, commit.range.start + 32),
            sections: linked.chain([commit]).map(|section| SectionPlan::of(bytes, section)).collect(),
        }
    }

    /// The sections of one kind, oldest first.
    pub fn all(&mut self, kind: &str) -> Vec<&mut SectionPlan> {
        self.sections.iter_mut().filter(|section| section.kind == kind).collect()
    }

    pub fn oldest(&mut self, kind: &str) -> &mut SectionPlan {
        self.all(kind).remove(0)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut file = self.header.clone();
        file.resize(FIRST_SECTION, 0);
        let (commit, linked) = self.sections.split_last().unwrap();
        let data = linked.iter().flat_map(|section| section.append_to(&mut file, self.sequence)).collect();
        let mut commit = commit.clone();
        commit.columns.insert(0, ColumnPlan { tag: "sections".into(), need: 2, data });
        let link = commit.append_to(&mut file, self.sequence);
        for slot in SLOTS {
            put_u64(&mut file, slot, self.sequence);
            file[slot + 8..][..LINK].copy_from_slice(&link);
        }
        Layout::of(&file).repair(&mut file);
        file
    }
}
