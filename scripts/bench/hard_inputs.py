"""Inputs that could send a kernel down a slow path, each over the time of an easy one of the same size."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from harness import Bench, Row, case, check
from numpy.typing import NDArray

Floats = NDArray[np.float64]
TURNS = 3


def ratio(bench: Bench, job: str, hard: Sequence[object], easy: Sequence[object], at_most: float | None) -> Row:
    """Of the quickest runs, made in turns. Leaves the results in hard.npy and easy.npy."""
    turns = [
        (bench.everypair(*hard, "-o", "hard.npy", repeat=1), bench.everypair(*easy, "-o", "easy.npy", repeat=1))
        for _ in range(TURNS)
    ]
    slow, quick = (min(timing.seconds for timing in side) for side in zip(*turns, strict=True))
    return Row(job, slow / quick, "×", command=turns[0][0].command, at_most=at_most)


def log_sum(terms: Floats) -> float:
    return float(np.logaddexp.reduce(terms))


@case("cpu")
def underflow(bench: Bench) -> Iterator[Row]:
    """In the unit cube, h = 0.01 makes most terms 0. The most are subnormal at 0.02, or in single 0.05."""
    points = np.random.default_rng(1).random((10_000, 3), np.float32)
    np.save("cube.npy", points)
    squares = ((points[1:] - points[0]).astype(float) ** 2).sum(axis=1)
    gaussian = ("--pair", "gaussian")
    jobs: list[tuple[str, Sequence[str], Callable[[Floats], float]]] = [
        ("gaussian", gaussian, lambda x: np.exp(-x).sum()),
        ("gaussian, fast math", (*gaussian, "--math", "fast"), lambda x: np.exp(-x).sum()),
        ("gaussian forces", (*gaussian, "--forces"), lambda x: np.exp(-x).sum()),
        ("typed formula", ("--pair", "x = r2/(2*h^2); (1 + x)*exp(-x)"), lambda x: ((1 + x) * np.exp(-x)).sum()),
        ("logsumexp", ("--pair=-r2/(2*h^2)", "--reduce", "logsumexp"), lambda x: log_sum(-x)),
    ]
    for name, options, reference in jobs:
        for precision, worst in (("double", 0.02), ("single", 0.05)):
            words = ("sum", "cube.npy", "--columns", "x,y,z", *options, "--precision", precision, "--set")
            for h in (0.01, worst) if options == gaussian else (0.01,):
                job = f"{name}, {precision}, h = {h} over h = 0.1"
                row = ratio(bench, job, (*words, f"h={h}"), (*words, "h=0.1"), 1.3)
                ours = np.load("hard.npy")
                first = ours[0][1] if ours.dtype.names else ours.flat[0]
                check(np.isclose(first, reference(squares / (2 * h * h)), rtol=1e-4, atol=0), job)
                yield row


@case("cpu")
def sorted_rows(bench: Bench) -> Iterator[Row]:
    """Each row is nearer than the last: ever more of the first bits are set, or ever fewer of all."""
    n = 16_000
    random = np.random.default_rng(1)
    place, order = np.arange(n)[:, None], random.permutation(n)
    for kind, bits, jobs in (
        (
            "sorted",
            np.arange(128) < 129 * place // n,
            (*(f"knn -k {k} --metric tanimoto" for k in (1, 10)), "knn -k 100"),
        ),
        ("sorted", np.arange(2048) < 2049 * place // n, ("knn -k 10 --queries queries.npy",)),
        ("fading", random.random((n, 256)) < 0.5 - 0.5 * place / n, ("knn -k 10", "closest -k 1000")),
    ):
        rows = np.packbits(bits, axis=1)
        np.save(f"{kind}.npy", rows)
        np.save("shuffled.npy", rows[order])
        np.save("queries.npy", rows[order[:4000]])
        for command, *options in map(str.split, jobs):
            shown = " ".join(options).removesuffix(" queries.npy")
            job = f"{command} {shown}, {n:,} × {bits.shape[1]:,} bits, {kind} over shuffled"
            row = ratio(bench, job, (command, f"{kind}.npy", *options), (command, "shuffled.npy", *options), 2)
            hard, easy = (np.load(name) for name in ("hard.npy", "easy.npy"))
            value = hard.dtype.names[-1]
            check(np.array_equal(np.sort(hard[value], axis=None), np.sort(easy[value], axis=None)), job)
            yield row
