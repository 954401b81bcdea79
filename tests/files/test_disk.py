import errno

import pytest

from crowdroute.errors import Invalid
from crowdroute.files import disk


def test_a_failed_write_leaves_every_output_as_it_was(tmp_path):
    def until_full():
        yield b"half"
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "a").write_text("old")
    with pytest.raises(Invalid, match=r"Cannot write .*b: No space left"):
        disk.write({tmp_path / "a": [b"new"], tmp_path / "b": until_full()})
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old"}


def test_an_output_keeps_its_link_and_its_permissions(tmp_path):
    (tmp_path / "a").touch(0o600)
    (tmp_path / "link").symlink_to("a")
    disk.write({tmp_path / "link": [b"new"]})
    assert (tmp_path / "a").read_text() == "new"
    assert (tmp_path / "a").stat().st_mode & 0o777 == 0o600
