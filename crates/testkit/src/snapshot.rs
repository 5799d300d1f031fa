//! Writes `_metadata` files, in format version 6.

/// One operator with one subtask of incremental RocksDB state.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    pub id: u64,
    pub operator_name: String,
    /// It sets the operator's id.
    pub program: u64,
    /// Paths and sizes. A path with no `/` is written as a relative handle.
    pub files: Vec<(String, u64)>,
    /// Whether to wrap the state in a changelog handle.
    pub changelog: bool,
    /// If not 0, each file with a whole path is a merged one of this many segments.
    pub segments: u64,
}

struct Writer(Vec<u8>);

impl Writer {
    fn u8(&mut self, value: u8) -> &mut Self {
        self.raw(&[value])
    }

    fn i32(&mut self, value: usize) -> &mut Self {
        self.raw(&(value as i32).to_be_bytes())
    }

    fn i64(&mut self, value: u64) -> &mut Self {
        self.raw(&value.to_be_bytes())
    }

    fn utf(&mut self, text: &str) -> &mut Self {
        let encoded = simd_cesu8::mutf8::encode(text);
        self.raw(&(encoded.len() as u16).to_be_bytes()).raw(&encoded)
    }

    fn key_groups(&mut self) -> &mut Self {
        self.i32(0).i32(128)
    }

    fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend_from_slice(bytes);
        self
    }
}

const SOME_UUID: &str = "00000000-0000-4000-a000-000000000000";

impl Snapshot {
    pub fn encode(&self) -> Vec<u8> {
        let mut out = Writer(Vec::new());
        out.i32(0x4960_672D).i32(6).i64(self.id).i32(0); // no master states
        out.i32(1).utf(&self.operator_name).utf("").i64(1).i64(2 + self.program).i32(1).i32(128);
        out.u8(0).i32(1).i32(0); // no coordinator state; one subtask, number 0
        out.i32(0).i32(0); // no operator state
        if self.changelog {
            out.u8(14).key_groups().i64(0).i32(1);
            self.incremental_handle(&mut out);
            out.i32(0).i64(1).i64(self.id).utf(SOME_UUID);
        } else {
            self.incremental_handle(&mut out);
        }
        out.u8(0).i32(0).i32(0); // no raw keyed state, no channel state
        out.raw(&[0xAC, 0xED, 0x00, 0x05, 0x70]); // null properties
        out.0
    }

    fn incremental_handle(&self, out: &mut Writer) {
        out.u8(11).i64(self.id).utf(SOME_UUID).key_groups().i64(0);
        out.u8(1).utf("meta").i32(4).raw(b"meta");
        let pieces = |path: &str| if path.contains('/') { self.segments.max(1) } else { 1 };
        out.i32(self.files.iter().map(|(path, _)| pieces(path) as usize).sum());
        for (number, (path, size)) in self.files.iter().enumerate() {
            for piece in 0..pieces(path) {
                out.utf(&format!("{number:06}.sst"));
                match size.checked_div(self.segments) {
                    _ if !path.contains('/') => out.u8(6).utf(path).i64(*size),
                    Some(len) => {
                        out.u8(15).i64(piece * len).i64(len).i32(1).utf(path).utf(SOME_UUID)
                    }
                    None => out.u8(2).i64(*size).utf(path),
                };
            }
        }
        out.i32(0).utf(SOME_UUID);
    }
}
