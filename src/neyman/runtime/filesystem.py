"""What the filesystem under a home can do, and what stands in for it if it has no locks."""

import errno
import fcntl
import os
from functools import cache
from hashlib import sha256
from pathlib import Path

NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)
NETWORKED = ("nfs", "nfs4", "cifs", "smb3", "lustre", "gpfs", "beegfs", "ceph", "afs", "fuse.glusterfs", "fuse.sshfs")
MOUNTS = Path("/proc/self/mounts")


@cache
def has_locks(home: Path) -> bool:
    try:
        with (home / "probe.lock").open("a+") as probe:
            fcntl.flock(probe, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return error.errno not in NO_LOCKS
    return True


def is_networked(path: Path) -> bool:
    """Whether other hosts may have mounted the same files. Only Linux tells."""
    if not MOUNTS.exists():
        return False
    mounts = [line.split() for line in os.fsdecode(MOUNTS.read_bytes()).splitlines()]
    kinds = {point.replace(r"\040", " "): kind for _, point, kind, *_ in mounts}
    real = path.resolve()
    return next((kinds[str(above)] for above in (real, *real.parents) if str(above) in kinds), "") in NETWORKED


def stand_in(home: Path) -> Path:
    """A private folder on this host's own disk, for the locks and databases of a home that cannot be locked."""
    mine = Path(os.environ.get("NEYMAN_LOCAL_DISK") or "/var/tmp").absolute() / f"neyman-{os.getuid()}"
    mine.mkdir(mode=0o700, parents=True, exist_ok=True)
    state = mine.lstat()
    if state.st_uid != os.getuid() or state.st_mode & 0o077:
        raise PermissionError(
            f"{home} has no file locks, and {mine}, which would stand in for it, is not private to you. "
            "Set NEYMAN_LOCAL_DISK to a folder of yours on this host's own disk."
        )
    return mine / sha256(bytes(home.resolve())).hexdigest()[:16]
