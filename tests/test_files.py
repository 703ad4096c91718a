import os

import pytest

from suite import InputError
from suite.files import write_file, write_files


def test_a_file_is_replaced_and_keeps_its_mode(tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("old")
    path.chmod(0o640)
    write_file(path, b"new", [None, {"y": [1]}, tmp_path / "absent"])
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o640)
    assert os.listdir(tmp_path) == ["a.txt"]


@pytest.mark.parametrize("alias", [os.symlink, os.link])
def test_an_input_is_refused_under_any_name(tmp_path, alias):
    source = tmp_path / "data.csv"
    source.write_text("y")
    alias(source, tmp_path / "out.html")
    with pytest.raises(InputError, match="is an input"):
        write_file(tmp_path / "out.html", b"", [str(source)])
    assert source.read_text() == "y"


@pytest.mark.parametrize(("name", "words"), [(".", "folder"), ("no/a.txt", "does not exist")])
def test_a_bad_destination_is_refused(tmp_path, name, words):
    with pytest.raises(InputError, match=words):
        write_file(tmp_path / name, b"")


def test_a_full_disk_leaves_everything_as_it_was(tmp_path, monkeypatch):
    main, calls = tmp_path / "a.md", []
    main.write_text("old")

    def fsync(descriptor):
        calls.append(descriptor)
        if len(calls) == 3:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(InputError, match="No space"):
        write_files({main: b"new", tmp_path / "f" / "1.svg": b"1", tmp_path / "f" / "2.svg": b"2"})
    assert (os.listdir(tmp_path), main.read_text()) == (["a.md"], "old")
