"""Mounts a folder as Mountpoint for S3 shows a bucket: python bucket_mount.py FOLDER MOUNT FIRST

Inodes are numbered from FIRST in the order of their look-ups, times are whole seconds, and nothing
can be renamed or linked. FOLDER.log gets a line for each read and write.
"""

import errno
import os
import sys
from pathlib import Path

from fuse import FUSE, FuseOSError, Operations


class Bucket(Operations):
    def __init__(self, folder, first_inode):
        self.folder, self.first_inode, self.inodes = folder, first_inode, {}
        self.log = Path(f"{folder}.log").open("a", buffering=1)  # noqa: SIM115

    def getattr(self, path, file=None):
        status = os.lstat(self.folder + path)
        # A change of this file stands for the kernel's forgetting the inodes.
        renumbered = 1000 * os.path.exists(f"{self.folder}.renumbered")
        inode = self.inodes.setdefault(path, self.first_inode + len(self.inodes)) + renumbered
        times = dict.fromkeys(("st_atime", "st_mtime", "st_ctime"), int(status.st_mtime))
        return {"st_mode": status.st_mode, "st_size": status.st_size, "st_ino": inode, **times}

    def readdir(self, path, file):
        return [".", "..", *os.listdir(self.folder + path)]

    def open(self, path, flags):
        return os.open(self.folder + path, flags)

    def create(self, path, mode):
        return os.open(self.folder + path, os.O_RDWR | os.O_CREAT, mode)

    def release(self, path, file):
        os.close(file)

    def read(self, path, size, offset, file):
        data = os.pread(file, size, offset)
        print("read", len(data), file=self.log)
        return data

    def write(self, path, data, offset, file):
        print("write", len(data), file=self.log)
        return os.pwrite(file, data, offset)

    def unlink(self, path):
        os.unlink(self.folder + path)

    def rename(self, *paths):
        raise FuseOSError(errno.ENOSYS)

    link = rename


if __name__ == "__main__":
    options = {"use_ino": True, "hard_remove": True, "attr_timeout": 0, "entry_timeout": 0}
    bucket = Bucket(sys.argv[1], int(sys.argv[3]))
    FUSE(bucket, sys.argv[2], foreground=True, nothreads=True, max_readahead=0, **options)
