"""Rows as text."""

from harness import Row


def rounded(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e7 else f"{value:.3g}"


def figure(value: float | None, unit: str) -> str:
    if value is None:
        return ""
    if unit == "s" and value < 1:
        return f"{rounded(value * 1e3)} ms"
    return rounded(value) + (unit if unit in ("", "×", "%") else f" {unit}")


def peers(row: Row) -> str:
    def one(name: str, value: float) -> str:
        ratio = f" ({rounded(value / row.ours)}×)" if row.unit == "s" else ""
        return f"{name}: {figure(value, row.unit)}{ratio}"

    return "; ".join(one(name, value) for name, value in row.peers.items())


def share_of_limit(row: Row) -> str:
    if row.limit is None:
        return ""
    return f"{row.limit / row.ours if row.unit == 's' else row.ours / row.limit:.0%}"


def target(row: Row) -> str:
    if row.at_most is not None:
        text = f"≤ {figure(row.at_most, row.unit)}"
    elif row.at_least is not None:
        text = f"≥ {figure(row.at_least, row.unit)}"
    else:
        text = "" if row.speedup is None else f"{row.speedup:.2g}×"
    return text + {True: ": met", False: ": MISSED", None: ""}[row.met()]


def line(row: Row) -> str:
    cells = (figure(row.ours, row.unit), peers(row), share_of_limit(row), target(row), figure(row.process, "s"))
    return " | ".join((row.job, *cells))
