"""Hands a call to the module's thread, and waits for it where Ctrl-C and other threads are heard."""

import os
import re
import select
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

from . import _core
from ._words import in_python_words

_FOLDER = os.path.dirname(__file__)
_HEADERS = os.path.join(_FOLDER, "include")
_POLL_MS = 100
_STOP_MS = 600  # a job looks up twice a second


class Error(ValueError):
    """Bad input, or a call that cannot be done, as for want of memory. The message names the cause and the cure."""

    __module__ = "everypair"


class _ProgressLine:
    def __init__(self) -> None:
        self._start = time.monotonic()

    def __call__(self, share: float) -> None:
        seconds = time.monotonic() - self._start
        if share < 1:
            line = f"{share:.1%} done, {seconds * (1 - share) / share:.0f} s left"
        else:
            line = f"done in {seconds:.1f} s"
        print(f"\reverypair: {line:<32}", end="" if share < 1 else "\n", file=sys.stderr, flush=True)


def _progress_function(progress: object) -> Callable[[float], object] | None:
    if callable(progress):
        return progress
    if progress not in (None, False, True):
        raise Error(f"`progress` must be True, False or a function, not {progress!r}")
    return _ProgressLine() if progress else None


def _handle_of(comm: Any) -> int:
    mpi = sys.modules.get("mpi4py.MPI")
    if mpi is None or not isinstance(comm, mpi.Intracomm) or comm == mpi.COMM_NULL:
        raise Error(f"`comm` must be a communicator of mpi4py, such as MPI.COMM_WORLD, not {comm!r}")
    if not mpi.Is_initialized() or mpi.Is_finalized():
        raise Error("`comm` needs MPI to be running: after MPI.Init(), and before MPI.Finalize()")
    return int(comm.py2f())


def _is_done_within(call: _core.Call, milliseconds: int | None) -> bool:
    poller = select.poll()
    poller.register(call, select.POLLIN)
    return bool(poller.poll(milliseconds))


def _wait(call: _core.Call, progress: Callable[[float], object] | None) -> None:
    shown = 0.0
    while not _is_done_within(call, _POLL_MS):
        share = call.share_done()
        if progress and share != shown and 0 < share < 1:
            progress(shown := share)


def warn(message: str) -> None:
    """In the name of the first caller outside the package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and os.path.dirname(frame.f_code.co_filename) == _FOLDER:
        level, frame = level + 1, frame.f_back
    warnings.warn(in_python_words(message), stacklevel=level)


def _refusal(message: str, keywords: dict[str, Any]) -> Error:
    """A VCF, say, may serve as a plain table, so its format is named only where the call is refused."""
    if all(keywords.get(name) is None for name in ("columns", "column", "format")):
        for name in ("table", "input", "queries"):
            path = keywords.get(name)
            if isinstance(path, bytes) and (explanation := _core.explain_foreign_format(path)):
                return Error(in_python_words(f"{message}. {explanation}"))
    return Error(in_python_words(message))


def first_words(ids: list[str]) -> list[str]:
    return [re.sub(r"(?s)(?<=[^ \t])[ \t].*", "", text) for text in ids]


def run(function: str, keywords: dict[str, Any]) -> dict[str, Any]:
    """The keywords hold inputs as _inputs.py makes them. Returns what module.cpp makes of the answer."""
    progress = _progress_function(keywords.pop("progress")) if "progress" in keywords else None
    cuts_ids = keywords.pop("short_ids", False)
    if keywords.get("comm") is not None:
        keywords["comm"] = _handle_of(keywords["comm"])
    if "checkpoint" in keywords and isinstance(keywords["checkpoint"], os.PathLike):
        keywords["checkpoint"] = os.fspath(keywords["checkpoint"])
    try:
        call = _core.Call(function, keywords, _HEADERS)
        try:
            if not call.wait_briefly():
                _wait(call, progress)
        except BaseException:
            # A call that is slow to stop, as in reading a file, ends in the background; other ranks and a checkpoint
            # are waited for.
            call.stop()
            must_end = keywords.get("comm") is not None or keywords.get("checkpoint")
            _is_done_within(call, None if must_end else _STOP_MS)
            raise
        for message in call.warnings():
            warn(message)
        answer = call.answer()
    except _core.Refusal as refusal:
        raise _refusal(refusal.args[0], keywords) from None
    if cuts_ids:
        answer.update({name: first_words(answer[name]) for name in ("ids", "query_ids") if answer.get(name)})
    if progress:
        progress(1.0)
    return answer
