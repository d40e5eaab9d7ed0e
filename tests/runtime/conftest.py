import errno
import fcntl
import os

import pytest

DAMAGES = {
    "emptied": lambda path: path.write_bytes(b""),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
    "garbled": lambda path: path.write_bytes(bytes(range(255, 0, -1)) * 40),
    "deleted": lambda path: path.unlink(),
}


@pytest.fixture(params=DAMAGES)
def damage(request):
    return DAMAGES[request.param]


@pytest.fixture
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("NEYMAN_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("NEYMAN_LOCAL_DISK", str(tmp_path / "disk"))
    return tmp_path / "home"


@pytest.fixture
def nfs_locks(monkeypatch):
    """flock as NFS has it: a shared lock needs a file open for reading, and an exclusive one, for writing."""
    flock = fcntl.flock

    def strict(file, kind):
        mode = fcntl.fcntl(file, fcntl.F_GETFL) & os.O_ACCMODE
        if (kind & fcntl.LOCK_SH and mode == os.O_WRONLY) or (kind & fcntl.LOCK_EX and mode == os.O_RDONLY):
            raise OSError(errno.EBADF, os.strerror(errno.EBADF))
        flock(file, kind)

    monkeypatch.setattr(fcntl, "flock", strict)


@pytest.fixture
def no_locks(own_home, monkeypatch):
    """flock as on a mount that has no lock service."""
    flock = fcntl.flock

    def refusing(file, kind):
        state = os.fstat(file if isinstance(file, int) else file.fileno())
        if any(os.path.samestat(state, path.stat()) for path in own_home.rglob("*")):
            raise OSError(errno.ENOLCK, os.strerror(errno.ENOLCK))
        flock(file, kind)

    monkeypatch.setattr(fcntl, "flock", refusing)
