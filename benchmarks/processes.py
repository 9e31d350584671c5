"""The memory and the processor time of a command, counted over all of its processes. It needs Linux."""

import mmap
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

PRESENT, FROM_A_FILE = 1 << 63, 1 << 61  # bits of an entry in /proc/PID/pagemap; shared memory is a file


def family(pid):
    """Return a process and all of its descendants."""
    root = psutil.Process(pid)
    return [root, *root.children(recursive=True)]


def processor_seconds(pid):
    """Return the time that a process and its descendants have used, those that have ended included."""
    times = [process.cpu_times() for process in family(pid)]
    return sum(each.user + each.system + each.children_user + each.children_system for each in times)


def _resident_file_pages(pid):
    """Yield each mapped file's device and inode, and the numbers of its pages that the process has in."""
    with Path(f"/proc/{pid}/pagemap").open("rb", buffering=0) as pagemap:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            addresses, _, offset, device, inode = line.split()[:5]
            if inode != "0":
                first, end = (int(address, 16) // mmap.PAGESIZE for address in addresses.split("-"))
                pagemap.seek(8 * first)
                entries = np.frombuffer(pagemap.read(8 * (end - first)), np.uint64)
                resident = entries & (PRESENT | FROM_A_FILE) == PRESENT | FROM_A_FILE
                yield (device, inode), np.flatnonzero(resident) + int(offset, 16) // mmap.PAGESIZE


def megabytes(processes):
    """Return the memory that these processes hold, with a page that several of them map counted once.

    A sum of PSS would leave out part of each library that some other program on the machine also uses.
    """
    private, files = 0, defaultdict(list)
    for process in processes:
        with suppress(FileNotFoundError, PermissionError, ProcessLookupError):  # it may end meanwhile
            status = Path(f"/proc/{process.pid}/status").read_text().splitlines()
            private += sum(int(line.split()[1]) * 1024 for line in status if line.startswith("RssAnon:"))
            for file, pages in _resident_file_pages(process.pid):
                files[file].append(pages)
    shared = sum(len(np.unique(np.concatenate(pages))) for pages in files.values()) * mmap.PAGESIZE
    return (private + shared) / 1e6


class PeakMemory:
    """The most MB that a command's processes have held at once, and how many processes there then were."""

    def __init__(self, pid):
        self.megabytes, self.count = 0.0, 0
        self._pid, self._before = pid, []

    def sample(self):
        """Measure and return the processes that the last call saw too.

        A newer one may not have started its own program yet, and until then it shows its parent's memory.
        """
        now = family(self._pid)
        processes = [process for process in now if process in self._before]
        self._before = now
        if (held := megabytes(processes)) > self.megabytes:
            self.megabytes, self.count = held, len(processes)
        return processes
