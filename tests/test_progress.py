import sys

import pytest

from suite import progress
from suite.parallel import Workers


@pytest.mark.parametrize(("terminal", "quiet", "bars"), [(1, 0, 4), (0, 0, 0), (1, 3600, 0)])
def test_one_bar_for_long_work_on_a_terminal(capsys, monkeypatch, terminal, quiet, bars):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setattr(progress, "QUIET_SECONDS", quiet)

    def nested(shared, task):
        return sum(Workers(1).map(pow, task, [1, 2]))

    assert Workers(1).map(nested, None, range(4)) == [0, 2, 6, 12]
    shown = capsys.readouterr().err
    assert shown.count("%") == bars
    assert not bars or ("100%" in shown and shown.endswith(" \r"))
