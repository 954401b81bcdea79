"""Files by their paths: a failure names the file, and an output appears whole or not at all."""

import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from crowdroute.errors import Invalid


def read(path: Path) -> bytes:
    with _explained("read", path):
        return path.read_bytes()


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


def write(contents: Mapping[Path, Iterable[bytes]]) -> None:
    """Each is written beside its place, and moved there once all are complete."""
    drafts: dict[Path, Path] = {}
    with ExitStack() as cleanup:
        for path, chunks in contents.items():
            with _explained("write", path):
                if not _is_stream(path):
                    drafts[path] = path.resolve().with_name(f".crowdroute-{secrets.token_hex(8)}")
                    cleanup.callback(_discard, drafts[path])
                with drafts.get(path, path).open("wb") as file:
                    file.writelines(chunks)
        for path, draft in drafts.items():
            with _explained("write", path):
                if path.exists():
                    shutil.copymode(path, draft)
                draft.replace(path.resolve())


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
    except OSError as error:
        raise Invalid(f"Cannot {action} {path}: {error.strerror}.") from None
