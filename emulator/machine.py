"""Free processors, memory and threads, within the limits of the process and its cgroups."""

import math
import os
import resource
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from emulator.errors import InputError

_MEMBERSHIP, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def cpus() -> int:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return min(cores, _tightest("cpu", _cpu_quota))


def free_memory() -> int:
    address_space = _resource_limit(resource.RLIMIT_AS) - psutil.Process().memory_info().vms
    return min(psutil.virtual_memory().available, _tightest("memory", _memory_left), address_space)


def free_threads() -> int:
    if sys.platform != "linux":  # Elsewhere `ulimit -u` counts processes, not threads.
        return sys.maxsize
    processes = (each.info for each in psutil.process_iter(["uids", "num_threads"]))
    users = (each for each in processes if each["uids"] and each["uids"].real == os.getuid())
    left = _resource_limit(resource.RLIMIT_NPROC) - sum(each["num_threads"] or 0 for each in users)
    return min(max(left, 0), _tightest("pids", _threads_left))


def raise_file_limit() -> int:
    """Allow this process and its children many open files. Returns the hard limit."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 2**16)), hard))
    return hard


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gossip-emu"


def check_memory(place: object, things: str, size: float) -> None:
    """Raise an `InputError` if `size` bytes would not fit. Sizes up to 16 MiB are not checked."""
    if size > 2**24 and size > (free := free_memory()):
        raise InputError(
            f"{place}: {things} would take {size / 2**20:,.0f} MiB of memory, and only"
            f" {free / 2**20:,.0f} MiB is free; make the scenario smaller"
        )


def _resource_limit(which: int) -> int:
    soft, _ = resource.getrlimit(which)
    return sys.maxsize if soft == resource.RLIM_INFINITY else soft


def _tightest(controller: str, room: Callable[[Path], int]) -> int:
    """The least `room` in any cgroup that holds this process."""
    least = sys.maxsize
    for group in _groups(controller):
        with suppress(OSError, ValueError):  # Without a limit, a file is absent or says `max`.
            least = min(least, max(room(group), 0))
    return least


def _groups(controller: str) -> Iterator[Path]:
    """The folders of this process's control group and of those around it, in cgroup v1 and v2.

    Slurm and systemd set limits several levels up. Docker mounts the container's group as the root.
    """
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else ():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own = Path(path.lstrip("/"))
            yield from (_CGROUPS / controllers / group for group in (own, *own.parents))


def _cpu_quota(group: Path) -> int:
    quota, period = _numbers(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
    return math.ceil(quota / period) if quota > 0 else sys.maxsize


def _memory_left(group: Path) -> int:
    """Cached files count as free, since the kernel drops them when memory is needed."""
    [limit] = _numbers(group, "memory.max", "memory.limit_in_bytes")
    usage = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
    held = ("total_rss", "total_shmem") if "total_rss" in usage else ("anon", "shmem")
    return limit - sum(int(usage.get(kind, 0)) for kind in held)


def _threads_left(group: Path) -> int:
    limit, current = _numbers(group, "pids.max", "pids.current")
    return limit - current


def _numbers(group: Path, *names: str) -> list[int]:
    """The numbers in those of the files that exist: the two versions name them differently."""
    files = [file for name in names if (file := group / name).exists()]
    return [int(word) for file in files for word in file.read_text().split()]
