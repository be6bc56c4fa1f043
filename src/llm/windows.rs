//! Cutting a text into windows that a server's model reads whole.

/// How long texts are cut. It is part of a served model's fingerprint.
#[derive(Clone, Copy, Debug)]
pub(super) struct Windows {
    pub most: usize,
    pub bytes: usize,
}

impl Windows {
    /// Largest first. The server's tokenizer is unknown, and in compact JSON nearly every byte is a token. So
    /// the smaller sizes are just under the usual contexts: 512, 256 and 128 tokens.
    pub const ALL: [Self; 4] = [
        Self { most: 8, bytes: 1024 },
        Self { most: 16, bytes: 500 },
        Self { most: 32, bytes: 250 },
        Self { most: 64, bytes: 120 },
    ];

    /// The whole of a short text, or full windows evenly spaced from a long one's start to its end.
    pub fn cut(self, text: &str) -> impl Iterator<Item = &str> {
        let count = text.len().div_ceil(self.bytes).clamp(1, self.most);
        let last_start = text.len().saturating_sub(self.bytes) as u64;
        (0..count).map(move |window| {
            let start = (last_start * window as u64 / (count - 1).max(1) as u64) as usize;
            &text[text.ceil_char_boundary(start)..text.floor_char_boundary(start + self.bytes)]
        })
    }

    pub fn skips_some_of(self, text: &str) -> bool {
        text.len() > self.most * self.bytes
    }

    /// Two full windows of about a token a byte, which differ only in their last words.
    pub fn probes(self) -> [String; 2] {
        [" we boil water for tea", " a dog ran up that hill"].map(|end| {
            "0|1^2~3;4=5&6!7?8%9#".chars().cycle().take(self.bytes - 24).chain(end.chars()).collect()
        })
    }
}
