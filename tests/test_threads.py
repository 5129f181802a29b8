import threading

import pytest

from semtype.core import progress
from semtype.core.threads import map_ranges, ordered_map, thread_count, use_threads


def test_results_keep_their_order_and_few_are_held():
    drawn = []
    items = (drawn.append(number) or number for number in range(100))
    with use_threads(3):
        for number, square in enumerate(ordered_map(lambda n: n * n, items)):
            assert square == number * number
            assert len(drawn) <= number + 7


def test_work_runs_side_by_side_and_nested_work_inline():
    meeting = threading.Barrier(3, timeout=60)
    with use_threads(3):
        counts = ordered_map(lambda _: (meeting.wait(), thread_count())[1], range(3))
        assert list(counts) == [1, 1, 1]


def test_an_error_reaches_the_caller():
    with use_threads(2), pytest.raises(ZeroDivisionError):
        list(ordered_map(lambda n: 1 / n, [1, 0, 1]))


def test_ranges_cover_everything_and_report_progress():
    seen = []
    with use_threads(1), progress.report_progress(lambda t: seen.append((t.done, t.finished))):
        assert map_ranges(lambda *span: span, 5, 2, "Counting") == [(0, 2), (2, 4), (4, 5)]
    assert seen == [(0, False), (2, False), (4, False), (5, False), (5, True)]
