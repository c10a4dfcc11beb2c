"""The entropic optimal transport cost between two clouds, by Sinkhorn's iterations in the log domain, with PyTorch."""

import math

import everypair as ep
import torch


def soft_minimum(x: torch.Tensor, y: torch.Tensor, potential: torch.Tensor, blur: float) -> torch.Tensor:
    """For each row of x, over the rows of y, of the cost less their potential."""
    table = {"position": y, "g": potential}
    out = ep.sum(table, "(g_j - r2/2)/blur", queries={"position": x}, set={"blur": blur}, reduce="logsumexp")
    return -blur * (out.value - math.log(len(y)))


def sinkhorn_loss(x: torch.Tensor, y: torch.Tensor, blur: float, iterations: int = 50) -> torch.Tensor:
    g = y.new_zeros(len(y))
    for _ in range(iterations):
        f = soft_minimum(x, y, g, blur)
        g = soft_minimum(y, x, f, blur)
    return f.mean() + g.mean()


if __name__ == "__main__":
    torch.manual_seed(1)
    moving = torch.rand(2000, 3, dtype=torch.float64, requires_grad=True)
    loss = sinkhorn_loss(moving, torch.rand(2000, 3, dtype=torch.float64) + 1, blur=0.05)
    loss.backward()
    print(f"loss {loss.item():.4f}; the gradient adds up to {moving.grad.sum(0).tolist()}")
