"""A bound on a call's memory."""

import re

import everypair as ep
import numpy as np
import pytest


def mebibytes_needed(call, *arguments, **keywords):
    with pytest.raises(ep.Error, match="`memory` is 1 KiB") as refusal:
        call(*arguments, memory=1024, **keywords)
    size, unit = re.search(r"needs ([\d.]+) ([MG])iB", str(refusal.value)).groups()
    return float(size) * (1024 if unit == "G" else 1)


def test_a_search_in_the_least_memory_gives_the_same_result():
    bits = np.zeros((3000, 4096), np.uint8)
    bits[:, :3] = np.random.default_rng(8).integers(256, size=(3000, 3))
    rows = ep.Bits.packed(bits)
    of_all_rows = mebibytes_needed(ep.within, rows, max_distance=6)
    for call, keywords in ((ep.knn, {"k": 4}), (ep.within, {"max_distance": 6, "count": True})):
        least = mebibytes_needed(call, rows, **keywords)
        assert least < of_all_rows / 2 or ep._core.has_gpu
        bounded, whole = dict(call(rows, memory=f"{least}M", **keywords)), dict(call(rows, **keywords))
        assert all(np.array_equal(bounded[name], column) for name, column in whole.items())


def test_other_calls_are_refused_with_what_they_need():
    points = np.random.default_rng(8).random((2000, 3))
    with pytest.raises(ep.Error, match=r"the job needs [\d.]+ [KM]iB of memory"):
        ep.sum(points, "r", memory="10K")
    with pytest.raises(ep.Error, match="`memory` needs a size such as"):
        ep.sum(points, "r", memory="much")
    with pytest.raises(ep.Error, match="`own_rows` is for"):
        ep.within(points, max_distance=0.1, own_rows=True)
