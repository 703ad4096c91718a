"""A console that is not UTF-8, and a shell that leaves wildcards to the program."""

import io
import sys

import pytest
import typer

from suite.cli import main


@pytest.mark.parametrize("format", ["csv", "markdown", "latex", "json"])
def test_a_format_for_programs_is_the_same_on_any_console(format, tmp_path, monkeypatch):
    table = tmp_path / "d.csv"
    table.write_text("y,β\n1,2\n3,3\n2,5\n6,7\n4,4\n", "utf-8")
    monkeypatch.setattr(sys, "argv", ["suite", "compare", str(table), "y ~ β", "--format", format])

    def printed(encoding):
        monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding))
        with pytest.raises(SystemExit):
            main()
        return sys.stdout.buffer.getvalue()

    assert printed("cp1252") == printed("utf-8") != b""


def test_arguments_are_not_expanded(monkeypatch):
    asked = {}
    monkeypatch.setattr(typer.Typer, "__call__", lambda self, **keys: asked.update(keys))
    main()
    assert asked["windows_expand_args"] is False
