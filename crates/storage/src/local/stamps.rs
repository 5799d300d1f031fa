//! What `stat` can prove about a file or folder being unchanged.

use std::os::fd::AsFd;

use rustix::fs::Stat;

/// ext4, XFS, Btrfs, ZFS, F2FS, tmpfs and overlayfs. Their times come from this machine's clock,
/// and a folder's move with each name in it. Network and FUSE mounts promise neither.
const TRUSTED: [u32; 7] =
    [0xEF53, 0x5846_5342, 0x9123_683E, 0x2FC1_2FC1, 0xF2F5_2010, 0x0102_1994, 0x794C_7630];

/// A change within this many milliseconds of another can get the same time.
const FINE_TICK: i64 = 50;
const WHOLE_SECONDS_TICK: i64 = 2000;

/// For a folder, if any change to its names from `now` on is sure to give another.
pub(super) fn of_folder(folder: impl AsFd, now: i64) -> Option<u64> {
    let kind = rustix::fs::fstatfs(&folder).ok()?.f_type as u32;
    of(&rustix::fs::fstat(folder).ok().filter(|_| TRUSTED.contains(&kind))?, now)
}

/// It includes the time of the inode's last change, which no program can set.
#[allow(clippy::unnecessary_cast)] // The fields' types differ between platforms.
pub(super) fn of(stat: &Stat, now: i64) -> Option<u64> {
    let tick = if stat.st_ctime_nsec == 0 { WHOLE_SECONDS_TICK } else { FINE_TICK };
    let nanos = |seconds: u64, nanos: u64| seconds.wrapping_mul(1_000_000_000).wrapping_add(nanos);
    let stamp = nanos(stat.st_ctime as u64, stat.st_ctime_nsec as u64)
        ^ nanos(stat.st_mtime as u64, stat.st_mtime_nsec as u64).rotate_left(21)
        ^ (stat.st_ino as u64).rotate_left(42);
    (millis(stat.st_ctime as i64, stat.st_ctime_nsec as i64) < now - tick).then_some(stamp)
}

#[allow(clippy::unnecessary_cast)]
pub(super) fn modified(stat: &Stat) -> i64 {
    millis(stat.st_mtime as i64, stat.st_mtime_nsec as i64)
}

fn millis(seconds: i64, nanos: i64) -> i64 {
    seconds.saturating_mul(1000).saturating_add(nanos / 1_000_000)
}

#[cfg(test)]
mod tests {
    use std::fs::File;

    use super::*;

    #[test]
    fn a_folder_has_no_stamp_within_the_tick_of_its_last_change() {
        let folder = tempfile::tempdir().unwrap();
        let stat = rustix::fs::stat(folder.path()).unwrap();
        assert_eq!(of(&stat, modified(&stat) + FINE_TICK), None);
        assert!(of(&stat, modified(&stat) + 2 * WHOLE_SECONDS_TICK).is_some());
    }

    #[test]
    fn a_folder_on_another_kind_of_mount_has_no_stamp() {
        assert_eq!(of_folder(File::open("/proc/sys").unwrap(), i64::MAX), None);
    }
}
