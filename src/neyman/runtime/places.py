"""A folder on any filesystem that fsspec knows."""

import glob
import shutil
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import fsspec
from fsspec.implementations.local import LocalFileSystem

from neyman.errors import InputError, StorageError
from neyman.options import without_credentials
from neyman.runtime.home import drafted
from neyman.runtime.retries import is_denial, is_passing, patient

T = TypeVar("T")
DRIVERS = {"s3": "'neyman[s3]'", "s3a": "'neyman[s3]'", "abfs": "'neyman[azure]'", "az": "'neyman[azure]'"}
DRIVERS |= {"gs": "gcsfs", "gcs": "gcsfs"}
TRANSFERS_AT_ONCE = 8
ANSWER_SECONDS = 20


def filesystem(url: str) -> tuple[Any, str]:
    url = url.replace("abfss://", "abfs://", 1)
    scheme = url.partition("://")[0]
    through_proxy = {"client_kwargs": {"trust_env": True}} if scheme in ("http", "https") else {}
    try:
        system, path = fsspec.url_to_fs(url, **through_proxy)
    except ImportError as error:
        advice = f"pip install {DRIVERS[scheme]}" if scheme in DRIVERS else error
        raise InputError(f"{scheme}:// needs a driver: {advice}") from None
    system.invalidate_cache()
    return system, path


class Place:
    """Files are named relative to the folder. Any failure but a missing file is a `StorageError`."""

    def __init__(self, url: str, *, retries: bool = True) -> None:
        self.url, self._retries = without_credentials(url).rstrip("/"), retries and "://" in url
        if url.startswith(("http://", "https://")):
            raise InputError(f"'{self.url}' is a web address. Give a folder, or a URL such as s3://bucket/folder.")
        try:
            self._system, root = self._tried(filesystem, url) if "://" in url else (LocalFileSystem(), url)
        except StorageError as error:
            raise InputError(str(error)) from None
        self._root = root.rstrip("/")

    @property
    def local_path(self) -> Path | None:
        return Path(self._root or "/") if isinstance(self._system, LocalFileSystem) else None

    def lacks_bucket(self) -> bool:
        """A user who may see only a part of a bucket cannot ask, so a denial is taken for a bucket that exists."""
        if not (bucket := self._root.partition("/")[0]):
            return False
        try:
            self._asked(self._system.info, bucket)
        except FileNotFoundError:
            return True
        except StorageError as error:
            if not error.denied:
                raise
        return False

    def read(self, name: str) -> bytes | None:
        with suppress(FileNotFoundError):
            return bytes(self._asked(self._system.cat_file, self._path(name)))
        return None

    def names(self, folder: str = "") -> list[str]:
        """Of the files and folders directly in `folder`, in order."""
        path = self._path(folder).rstrip("/")
        self._system.invalidate_cache()
        with suppress(FileNotFoundError):
            found = [entry.rstrip("/") for entry in self._asked(self._system.ls, path, detail=False)]
            return sorted(entry.rpartition("/")[2] for entry in found if entry != path)
        return []

    def matching(self, pieces: list[str]) -> list[str]:
        """The files whose names are these pieces, with anything but a slash between them."""
        pattern = glob.escape(self._root) + "/" + "*".join(map(glob.escape, pieces))
        return sorted(path.removeprefix(f"{self._root}/") for path in self._tried(self._system.glob, pattern))

    def write(self, name: str, content: bytes | Path) -> None:
        """Folders are made only where a write fails without them, because making one in an object store can create
        its bucket.
        """
        path = self._path(name)
        with suppress(FileNotFoundError):
            return self._tried(self._put, path, content)
        if self.lacks_bucket():
            raise StorageError(f"The bucket of '{self.url}' does not exist.")
        self._tried(lambda: self._system.makedirs(path.rpartition("/")[0], exist_ok=True))
        return self._tried(self._put, path, content)

    def upload(self, files: Mapping[str, Path]) -> None:
        with ThreadPoolExecutor(TRANSFERS_AT_ONCE) as transfers:
            list(transfers.map(self.write, files, files.values()))

    def download(self, files: Mapping[str, Path]) -> None:
        def fetch(name: str) -> None:
            self._tried(self._system.get_file, self._path(name), str(files[name]))

        with ThreadPoolExecutor(TRANSFERS_AT_ONCE) as transfers:
            list(transfers.map(fetch, files))

    def rename(self, name: str, new_name: str) -> None:
        self._tried(self._system.mv, self._path(name), self._path(new_name))

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            self._tried(self._system.rm_file, self._path(name))

    def remove_folder(self, folder: str) -> None:
        for path in self._tried(self._system.find, self._path(folder)):
            self.remove(path.removeprefix(f"{self._root}/"))
        if local := self.local_path:
            shutil.rmtree(local / folder, ignore_errors=True)

    def _path(self, name: str) -> str:
        return f"{self._root}/{name}"

    def _put(self, path: str, content: bytes | Path) -> None:
        """An object store replaces a file at one stroke. On a disk that takes a draft."""
        if self.local_path:
            with drafted(Path(path)) as draft:
                if isinstance(content, Path):
                    shutil.copyfile(content, draft)
                else:
                    draft.write_bytes(content)
        elif isinstance(content, Path):
            self._system.put_file(str(content), path)
        else:
            self._system.pipe_file(path, content)

    def _asked(self, question: Callable[..., T], path: str, **options: object) -> T:
        """For a small answer. A server that accepts a connection and then says nothing would otherwise take an hour."""
        deadline = {"timeout": ANSWER_SECONDS} if self._system.async_impl else {}
        return self._tried(lambda: question(path, **options, **deadline))

    def _tried(self, operation: Callable[..., T], *arguments: object) -> T:
        try:
            return patient(operation)(*arguments) if self._retries else operation(*arguments)
        except (FileNotFoundError, InputError):
            raise
        except Exception as error:  # each filesystem has errors of its own
            if is_passing(error):
                raise StorageError(f"Cannot reach '{self.url}'.") from None
            if is_denial(error):
                advice = "Check your permissions and credentials."
                raise StorageError(f"Access to '{self.url}' was denied. {advice}", denied=True) from None
            raise StorageError(f"Cannot use '{self.url}': {without_credentials(str(error))}") from None
