//! Row groups are encoded on all cores, and spliced into the file in order.

use std::io::{self, Write};
use std::sync::Arc;

use bytes::Bytes;
use chkscan_core::FileId;
use parquet::basic::{Compression, Encoding};
use parquet::column::writer::{ColumnCloseResult, get_column_writer, get_typed_column_writer};
use parquet::data_type::{ByteArray, ByteArrayType, DataType, Int32Type, Int64Type};
use parquet::errors::Result;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedFileWriter, SerializedPageWriter, TrackedWrite};
use parquet::schema::parser::parse_message_type;
use parquet::schema::types::SchemaDescriptor;

use crate::rows::Rows;

const SCHEMA: &str = "message files {
    required binary path (STRING);
    required int64 size;
    required int64 mtime (TIMESTAMP(MILLIS, true));
    optional binary job (STRING);
    required binary verdict (STRING);
    required binary reason (STRING);
    required int64 reference_count;
    required binary storage_class (STRING);
    required int32 replicas;
    optional binary group (STRING);
    optional binary application (STRING);
}";
const ROWS_PER_GROUP: usize = 1 << 16;

type Chunk = (Bytes, ColumnCloseResult);

pub(super) fn write(rows: &Rows<'_>, out: &mut dyn Write) -> io::Result<()> {
    let mut properties =
        WriterProperties::builder().set_compression(Compression::ZSTD(Default::default()));
    // These hardly ever repeat.
    for column in ["path", "size", "mtime"] {
        properties = properties.set_column_dictionary_enabled(column.into(), false);
    }
    let properties =
        Arc::new(properties.set_column_encoding("path".into(), Encoding::PLAIN).build());
    let schema = Arc::new(parse_message_type(SCHEMA)?);
    let mut file = SerializedFileWriter::new(Vec::new(), schema.clone(), properties.clone())?;
    let encoder = Encoder { schema: SchemaDescriptor::new(schema), properties };

    let encode = |ids: &[FileId]| Ok(encoder.row_group(rows, ids)?);
    rows.in_runs(ROWS_PER_GROUP, encode, |chunks| {
        let mut group = file.next_row_group()?;
        chunks.into_iter().try_for_each(|(bytes, close)| group.append_column(&bytes, close))?;
        group.close()?;
        file.flush()?;
        out.write_all(&std::mem::take(file.inner_mut()))
    })?;
    out.write_all(&file.into_inner()?)
}

/// A column of text that can be absent, and that mostly repeats from row to row.
#[derive(Default)]
struct NameColumn {
    values: Vec<ByteArray>,
    present: Vec<i16>,
}

impl NameColumn {
    fn push(&mut self, name: Option<&str>) {
        self.present.push(name.is_some().into());
        if let Some(name) = name {
            let same = self.values.last().filter(|last| last.data() == name.as_bytes());
            self.values.push(same.cloned().unwrap_or_else(|| name.into()));
        }
    }
}

struct Encoder {
    schema: SchemaDescriptor,
    properties: Arc<WriterProperties>,
}

impl Encoder {
    fn row_group(&self, rows: &Rows<'_>, ids: &[FileId]) -> Result<[Chunk; 11]> {
        let judgement = rows.judgement;
        let (mut paths, mut ends) = (Vec::new(), Vec::new());
        let [mut jobs, mut groups, mut applications] = [(); 3].map(|()| NameColumn::default());
        let (mut sizes, mut times, mut counts, mut replicas) = (vec![], vec![], vec![], vec![]);
        let [mut verdicts, mut reasons, mut classes] = [(); 3].map(|()| Vec::<ByteArray>::new());
        let word = |word: &'static str| ByteArray::from(Bytes::from_static(word.as_bytes()));
        rows.for_each(ids, |row| {
            paths.extend_from_slice(row.path);
            ends.push(paths.len());
            sizes.push(row.file.size as i64);
            times.push(row.file.modified.0);
            jobs.push(row.job);
            groups.push(row.group);
            applications.push(row.application);
            verdicts.push(word(judgement.verdict(row.id).name()));
            reasons.push(word(judgement.reason(row.id).name()));
            counts.push(i64::from(judgement.reference_count(row.id)));
            classes.push(word(row.file.class.name()));
            replicas.push(i32::from(row.file.replicas));
        });
        let (paths, mut start) = (Bytes::from(paths), 0);
        let path = |&end| ByteArray::from(paths.slice(std::mem::replace(&mut start, end)..end));
        Ok([
            self.column::<ByteArrayType>(0, &Vec::from_iter(ends.iter().map(path)), None)?,
            self.column::<Int64Type>(1, &sizes, None)?,
            self.column::<Int64Type>(2, &times, None)?,
            self.column::<ByteArrayType>(3, &jobs.values, Some(&jobs.present))?,
            self.column::<ByteArrayType>(4, &verdicts, None)?,
            self.column::<ByteArrayType>(5, &reasons, None)?,
            self.column::<Int64Type>(6, &counts, None)?,
            self.column::<ByteArrayType>(7, &classes, None)?,
            self.column::<Int32Type>(8, &replicas, None)?,
            self.column::<ByteArrayType>(9, &groups.values, Some(&groups.present))?,
            self.column::<ByteArrayType>(10, &applications.values, Some(&applications.present))?,
        ])
    }

    fn column<T: DataType>(
        &self,
        nth: usize,
        values: &[T::T],
        present: Option<&[i16]>,
    ) -> Result<Chunk> {
        let mut sink = TrackedWrite::new(Vec::new());
        let pages = Box::new(SerializedPageWriter::new(&mut sink));
        let column = get_column_writer(self.schema.column(nth), self.properties.clone(), pages);
        let mut column = get_typed_column_writer::<T>(column);
        column.write_batch(values, present, None)?;
        let close = column.close()?;
        Ok((sink.into_inner()?.into(), close))
    }
}
