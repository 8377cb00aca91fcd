"""How many cores this process may use. `os.cpu_count()` counts the host's, even in a container."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath


def usable_cores(root: Path = Path("/")) -> int:
    """Return the cores that it may run on, or its quota if less. `root` holds /proc and /sys."""
    shares: list[float] = [_visible_cores()]
    with suppress(OSError, ValueError):  # Only Linux has control groups.
        shares += [_quota(group) for group in _groups(root)]
    return max(1, math.ceil(min(shares)))


def limit_native_threads() -> None:
    """Hold the BLAS and OpenMP libraries that are loaded to the quota, which they don't read."""
    if (cores := usable_cores()) < _visible_cores():
        from threadpoolctl import ThreadpoolController

        for library in ThreadpoolController().lib_controllers:
            library.set_num_threads(min(library.num_threads, cores))


def thread_variables() -> dict[str, str]:
    """Return the variables that hold a child's libraries to the quota, if there is one."""
    if (cores := usable_cores()) == _visible_cores():
        return {}
    return {f"{pool}_NUM_THREADS": str(cores) for pool in ("OMP", "RAYON")}


def _visible_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _groups(root: Path) -> Iterator[Path]:
    """Yield the folders of this process's control groups and their parents, which bind it too."""
    paths = {}
    for line in _lines(root / "proc/self/cgroup"):
        _, controllers, path = line.split(":", 2)
        if not controllers or "cpu" in controllers.split(","):
            paths["cgroup" if controllers else "cgroup2"] = PurePosixPath(path)
    for line in _lines(root / "proc/self/mountinfo"):
        mount, _, filesystem = line.partition(" - ")
        if own := paths.get(filesystem.partition(" ")[0]):
            top, mount_point = mount.split()[3:5]  # A container sees only a branch of the tree.
            inside = own.relative_to(top) if own.is_relative_to(top) else PurePosixPath()
            for group in (inside, *inside.parents):
                yield root / mount_point.lstrip("/") / group


def _quota(group: Path) -> float:
    """Return the quota in cores. None is written "max" in version 2, and -1 in version 1."""
    for files in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):
            quota, period = (int(n) for name in files for n in (group / name).read_text().split())
            if quota > 0 and period > 0:
                return quota / period
    return math.inf


def _lines(file: Path) -> list[str]:
    return os.fsdecode(file.read_bytes()).splitlines()


_answering_processes = 1


def share_among(processes: int) -> None:
    """Say how many processes answer questions here, before this one loads its model."""
    global _answering_processes
    _answering_processes = processes


def cores_for_a_query() -> int:
    """Return two, as someone waits for a query, or one if the other processes need the rest."""
    return 2 if usable_cores() >= 2 * _answering_processes else 1
