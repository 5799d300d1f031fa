//! The folders, and the files as columns.

use std::borrow::Cow;
use std::ops::Range;

use chkscan_core::{Class, File, FileId, Files, Folder, Name, Time, Tree, Uuid};
use rayon::prelude::*;

use crate::container::{Frame, Frames, Kind};
use crate::wire::{Reader, Writer};
use crate::{Error, Result};

const FOLDERS_PER_FRAME: usize = 1 << 13;
/// Part of the format: a file's id tells its frame.
const FILES_PER_FRAME: usize = 1 << 16;

const CLASS_SHIFT: u32 = 16;
const HAS_OTHER_NAME: u64 = 1 << 24;

pub(crate) fn write(tree: &Tree) -> Vec<Frame<'static>> {
    let folders = tree.folders().par_chunks(FOLDERS_PER_FRAME).map(|folders| {
        Frame::write(Kind::Folders, |out| {
            let mut before: &[u8] = &[];
            out.count(folders.len());
            for folder in folders {
                out.path(folder.path(), before).optional(folder.stamp).count(folder.file_count());
                before = folder.path();
            }
        })
    });
    let files = (0..tree.file_count().div_ceil(FILES_PER_FRAME)).into_par_iter().map(|nth| {
        let ids = ids_of_frame(nth, tree.file_count());
        Frame::write(Kind::Files, |out| write_files(tree, ids, out))
    });
    let (mut folders, files): (Vec<_>, Vec<_>) =
        rayon::join(|| folders.collect(), || files.collect());
    folders.extend(files);
    folders
}

fn ids_of_frame(nth: usize, file_count: usize) -> Range<usize> {
    nth * FILES_PER_FRAME..file_count.min((nth + 1) * FILES_PER_FRAME)
}

fn write_files(tree: &Tree, ids: Range<usize>, out: &mut Writer) {
    let [mut traits, mut sizes, mut seconds, mut millis, mut highs, mut lows] =
        [(); 6].map(|()| Vec::with_capacity(ids.len()));
    let (mut others, mut last_high) = (Writer::default(), 0);
    out.bytes.reserve(32 * ids.len());
    for (_, _, file) in tree.files(ids.start as FileId..ids.end as FileId) {
        let mut bits = u64::from(file.replicas) | u64::from(file.class.number()) << CLASS_SHIFT;
        match file.name {
            Name::Uuid(uuid) => {
                // Names are sorted within a folder, so the steps between them are small.
                let high = (uuid.bits() >> 64) as u64;
                highs.push(high.wrapping_sub(std::mem::replace(&mut last_high, high)));
                lows.push(uuid.bits() as u64);
            }
            Name::Other(name) => {
                bits |= HAS_OTHER_NAME;
                others.blob(name);
            }
        }
        traits.push(bits);
        sizes.push(file.size);
        seconds.push(file.modified.0.div_euclid(1000) as u64);
        millis.push(file.modified.0.rem_euclid(1000) as u64);
    }
    out.column(&traits).column(&sizes).column(&seconds).column(&millis);
    out.column(&highs).column(&lows).bytes.extend(others.bytes);
}

pub(crate) fn read(frames: &Frames<'_>) -> Result<Tree> {
    let folders = frames.list(Kind::Folders, |input| {
        let mut path = Vec::new();
        input.list(|input| {
            Ok((Box::from(input.path(&mut path)?), input.optional()?, input.small::<u32>()?))
        })
    })?;
    let mut file_count = 0;
    let ends = folders.iter().map(|&(_, _, count)| {
        file_count += count as usize;
        file_count
    });
    let ends: Vec<_> = ends.collect();
    let file_frames = frames.of(Kind::Files);
    if file_frames.len() != file_count.div_ceil(FILES_PER_FRAME) {
        return Err(Error::Damaged("its folders and files do not add up"));
    }
    let pieces = file_frames.into_par_iter().enumerate().map(|(nth, frame)| {
        frame.read(|input| read_files(input, ids_of_frame(nth, file_count), &ends))
    });
    let mut pieces = pieces.collect::<Result<Vec<_>>>()?.into_iter().flatten().peekable();

    let folders = folders.into_iter().enumerate().map(|(position, (path, stamp, _))| {
        let own = std::iter::from_fn(|| pieces.next_if(|(of, _)| *of == position));
        (path, stamp, own.map(|(_, files)| files).collect::<Vec<_>>())
    });
    let folder = |(path, stamp, pieces): (Box<[u8]>, _, _)| {
        path.ends_with(b"/").then(|| Folder::new(path, stamp, Files::concat(pieces)))
    };
    let folders: Option<_> = Vec::from_iter(folders).into_par_iter().map(folder).collect();
    folders
        .and_then(Tree::from_sorted)
        .ok_or(Error::Damaged("its folders or files are out of order"))
}

/// Returns the position of each folder that has some of `ids`, with those files. `ends` has the
/// id after each folder's last.
fn read_files(
    input: &mut Reader<'_>,
    ids: Range<usize>,
    ends: &[usize],
) -> Result<Vec<(usize, Files)>> {
    let len = ids.len();
    let (traits, sizes) = (input.column(len)?, input.column(len)?);
    let (seconds, millis) = (input.column(len)?, input.column(len)?);
    let other_count = traits.iter().filter(|&bits| bits & HAS_OTHER_NAME != 0).count();
    let (highs, lows) = (input.column(len - other_count)?, input.column(len - other_count)?);
    let others: Vec<_> = (0..other_count).map(|_| input.blob()).collect::<Result<_>>()?;

    let (mut others_read, mut high) = (0, 0u64);
    let mut file = |nth: usize| {
        let name = if traits[nth] & HAS_OTHER_NAME != 0 {
            others_read += 1;
            Name::Other(Cow::Borrowed(others[others_read - 1]))
        } else {
            high = high.wrapping_add(highs[nth - others_read]);
            Name::Uuid(Uuid::from_bits(
                u128::from(high) << 64 | u128::from(lows[nth - others_read]),
            ))
        };
        File {
            name,
            size: sizes[nth],
            modified: Time(seconds[nth].wrapping_mul(1000).wrapping_add(millis[nth]) as i64),
            replicas: traits[nth] as u16,
            class: Class::numbered((traits[nth] >> CLASS_SHIFT) as u8),
        }
    };
    let (mut pieces, mut start) = (Vec::new(), 0);
    let mut position = ends.partition_point(|&end| end <= ids.start);
    while start < len {
        let end = (ends[position] - ids.start).min(len);
        pieces.push((position, (start..end).map(&mut file).collect()));
        (start, position) = (end, position + 1);
    }
    Ok(pieces)
}
