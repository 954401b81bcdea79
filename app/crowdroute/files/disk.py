"""Files by their paths: a failure names the file, and an output appears whole or not at all."""

import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from crowdroute.errors import Invalid


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    """For reading. What comes down a pipe is first copied, since readers seek."""
    with _explained("read", path), path.open("rb") as file, ExitStack() as cleanup:
        if file.seekable():
            yield file
            return
        copy = cleanup.enter_context(tempfile.TemporaryFile())
        shutil.copyfileobj(file, copy)
        copy.seek(0)
        yield copy


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Fail now, not after the work, and never overwrite an input."""
    taken = {path.resolve() for path in inputs}
    for path in outputs:
        with _explained("write", path):
            if path.is_dir() or not path.parent.is_dir():
                raise Invalid(f"Cannot write {path}: {'it is a' if path.is_dir() else 'there is no such'} folder.")
            if _is_stream(path):
                continue
        if path.resolve() in taken:
            raise Invalid(f"Cannot write {path}: the command also uses it as another file. Choose a new name.")
        taken.add(path.resolve())


def check_new(path: Path) -> None:
    """For an output that could not be made again. Fail now if it would overwrite a file, or cannot be written."""
    check_outputs([path], [])
    with _explained("write", path):
        if path.exists():
            raise Invalid(f"Cannot write {path}: it exists already. Choose a new name.")
        tempfile.TemporaryFile(dir=path.parent).close()


def write(contents: Mapping[Path, Iterable[bytes]], private: bool = False) -> None:
    """None of them appears until all are complete. A `private` one is readable by its owner alone."""
    with ExitStack() as drafts:
        for path, chunks in contents.items():
            with _explained("write", path):
                target = path if _is_stream(path) else drafts.enter_context(draft_of(path))
                if private:
                    target.touch(0o600)
                with target.open("wb") as file:
                    file.writelines(chunks)


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """A name beside its place. What is written there is moved into that place, unless the block fails."""
    draft = path.resolve().with_name(f".crowdroute-{secrets.token_hex(8)}")
    try:
        yield draft
        with _explained("write", path):
            if path.exists():
                shutil.copymode(path, draft)
            draft.replace(path.resolve())
    finally:
        _discard(draft)


def _is_stream(path: Path) -> bool:
    """A pipe or a device, which must be written to and not replaced."""
    return str(path.parent) in ("/dev", "/dev/fd") or (path.exists() and not path.is_file())


def _discard(draft: Path) -> None:
    if draft.exists():
        draft.unlink()


@contextmanager
def _explained(action: str, path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:  # as under `head`, which is no fault
        raise
    except OSError as error:
        raise Invalid(f"Cannot {action} {path}: {error.strerror}.") from None
