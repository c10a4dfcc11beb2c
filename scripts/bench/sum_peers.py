"""A pair sum by KeOps on a GPU, or by JAX on a CPU. Both meet each pair twice, and each row with itself."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from harness import Bench, median_seconds
from numpy.typing import NDArray

SOFTENING = 0.01
# JAX takes this many rows and columns at a time, so that its temporaries stay in the cache.
JAX_ROWS, JAX_COLUMNS = 8, 10_000

# For the first rows of a table: a function that sums over all its rows, and one that fetches what that gave.
Summer = Callable[[int], tuple[Callable[[], Any], Callable[[Any], Any]]]


def by_keops(bench: Bench, table: NDArray[Any], gaussian: bool) -> Summer:
    torch, keops = bench.peer("torch"), bench.peer("pykeops.torch")
    data = torch.tensor(table, device="cuda")
    places, weights = data[:, :-1].contiguous(), data[:, -1:].contiguous()

    def summer(rows: int) -> tuple[Callable[[], Any], Callable[[Any], Any]]:
        apart = keops.LazyTensor(places[None, :, :]) - keops.LazyTensor(places[:rows, None, :])
        weight, square = keops.LazyTensor(weights[None, :, :]), apart.sqnorm2()
        softened = square + keops.LazyTensor(data.new_tensor([SOFTENING**2]))
        terms = weight * (-square).exp() if gaussian else weight * softened.rsqrt() ** 3 * apart
        reduce = terms.sum(dim=1, call=False)
        return lambda: (reduce(), torch.cuda.synchronize())[0], lambda sums: sums.cpu().numpy()

    return summer


def by_jax(bench: Bench, table: NDArray[Any], gaussian: bool) -> Summer:
    """Sums as products with the weights are its quickest form. In many dimensions so are distances, losing digits."""
    jax = bench.peer("jax")
    xp, axes = jax.numpy, table.shape[1] - 1
    by_product = gaussian and axes > 8
    panels = jax.device_put(table.reshape(-1, min(len(table), JAX_COLUMNS), axes + 1).transpose(0, 2, 1).copy())

    def one_panel(blocks: Any, columns: Any) -> Any:
        places, weights = columns[:-1], columns[-1]
        norms = (places**2).sum(0)

        def block(mine: Any) -> Any:
            if by_product:
                return xp.exp(2 * mine @ places - norms - (mine**2).sum(1)[:, None]) @ weights
            apart = [places[axis] - mine[:, axis, None] for axis in range(axes)]
            square = sum(part * part for part in apart)
            if gaussian:
                return xp.exp(-square) @ weights
            pull = jax.lax.rsqrt(square + SOFTENING**2) ** 3
            return xp.stack([(pull * part) @ weights for part in apart], axis=1)

        return jax.lax.map(block, blocks)

    def all_panels(blocks: Any, panels: Any) -> Any:
        return jax.lax.map(lambda columns: one_panel(blocks, columns), panels).sum(0)

    def summer(rows: int) -> tuple[Callable[[], Any], Callable[[Any], Any]]:
        blocks = jax.device_put(table[:rows, :-1].reshape(-1, JAX_ROWS, axes))
        compiled = jax.jit(all_panels).lower(blocks, panels).compile()
        return lambda: compiled(blocks, panels).block_until_ready(), lambda sums: np.asarray(sums).reshape(rows, -1)

    return summer


def peer_sums(bench: Bench, table: NDArray[Any], gaussian: bool) -> tuple[str, float, NDArray[Any]]:
    """The peer's name, its time for all rows, and its Gaussian sums or forces for as many as it took, less the row's
    own term. The last column of the table is the weight."""
    n = len(table)
    summer = (by_keops if bench.gpu else by_jax)(bench, table, gaussian)
    # A GPU takes enough rows to fill it several times over.
    rows = min(n, max(2 * 10**12 // n, 400_000) if bench.gpu else max(10**7 // n, 1) * 40)
    reduce, fetch = summer(rows)
    if rows * n <= (10**11 if bench.gpu else 10**8):
        seconds, sums = median_seconds(reduce), reduce()
    else:
        summer(40)[0]()
        start = time.perf_counter()
        sums = reduce()
        seconds = time.perf_counter() - start
    own = table[:rows, -1:]
    return "KeOps" if bench.gpu else "JAX", seconds * n / rows, fetch(sums) - own if gaussian else fetch(sums) * own
