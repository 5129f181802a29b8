import io
import sys
import time

import pytest

from semtype.cli import bars
from semtype.core import progress


@pytest.mark.parametrize("terminal", [True, False])
def test_a_task_is_shown_and_is_gone_before_results_are_printed(terminal, monkeypatch):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setenv("TERM", "xterm")
    for delay in ("_BAR_DELAY_S", "_LOG_DELAY_S"):
        monkeypatch.setattr(bars, delay, 0)
    with bars.progress_display():
        with progress.task("Reading [b]", 4) as advance:
            advance(1)
            for _ in range(1000):
                time.sleep(0.01 * ("Reading [b]" not in screen.getvalue()))
        drawn = screen.getvalue()
        time.sleep(3 * bars._TICK_S)
    assert "Reading [b]" in drawn
    assert screen.getvalue() == drawn
