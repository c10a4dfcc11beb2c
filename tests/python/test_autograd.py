"""PyTorch's own checks of first and second derivatives, on seeded inputs."""

import everypair as ep
import numpy as np
import pytest

torch = pytest.importorskip("torch")

SMOOTH = [
    "q_i*q_j^2*exp(-r2/h)",
    "sin(q_i + h*dx)*cos(dot)/sqrt(r2 + q_j^2 + 1)",
    "s = tanh(q_i*q_j) + h; a = s*exp(-r); b = log(1 + s^2)*y_j; [a, b]",
]
OPTIONS = [
    {},
    {"mirror": "minus", "skip": [[0, 1], [2, 4]], "drop": [3]},
    {"mirror": "plus", "self": True, "cutoff": 1.4, "box": 3},
    {"reduce": "logsumexp", "self": True},
    {"reduce": "min", "pair_values": {"i": [0, 1], "j": [2, 4], "h": [0.3, 2.0]}},
    {"reduce": "max", "mirror": "minus"},
    {"forces": True, "virial": True, "grad": ["q", "h"]},
]


def leaves(seed, *shapes):
    generator = torch.Generator().manual_seed(seed)
    return [(torch.rand(shape, dtype=torch.float64, generator=generator) + 0.5).requires_grad_() for shape in shapes]


def everything(result):
    names = [name for name in dir(result) if name not in ("i", "keys") and not name.startswith("to_")]
    values = [getattr(result, name) for name in names]
    assert all(value.requires_grad for value in values), names
    return tuple(values)


def check_twice(function, tensors):
    assert torch.autograd.gradcheck(function, tensors, fast_mode=True)
    assert torch.autograd.gradgradcheck(function, tensors, fast_mode=True)


@pytest.mark.parametrize("formula", SMOOTH)
@pytest.mark.parametrize("options", OPTIONS, ids=lambda options: "-".join(options))
def test_one_set(formula, options):
    def function(x, q, h):
        return everything(ep.sum({"q": q, "position": 2 * x}, formula, set={"h": h}, **options))

    check_twice(function, leaves(1, (6, 2), 6, ()))


@pytest.mark.parametrize("formula", SMOOTH)
@pytest.mark.parametrize(
    "options", [{"forces": True}, {"reduce": "logsumexp", "drop": [1]}, {"reduce": "max"}], ids=str
)
def test_queries(formula, options):
    def function(x, y, q, p, h):
        table = {"position": x, "g": np.arange(5), "q": q}
        queries = {"q": p, "g": np.array([4, 9, 0]), "position": y}
        lists = {"skip": [[0, 3]], "skip_same": "g", "pair_values": {"i": [2], "j": [4], "h": [3.0]}}
        return everything(ep.sum(table, formula, queries=queries, set={"h": h}, **lists, **options))

    check_twice(function, leaves(2, (5, 2), (3, 2), 5, 3, ()))


@pytest.mark.parametrize("shape", [(4,), (4, 9), (4, 66)])
def test_times(shape):
    def function(x, y, v, h):
        one_set = ep.sum(x, "x_i*exp(-r2/h)", times=v, set={"h": h}, self=True)
        return one_set.value, one_set.total, ep.sum(x, "exp(-r/h)", queries=y, times=v, set={"h": h}).value

    check_twice(function, leaves(11, (4, 2), (3, 2), shape, ()))


def test_many_dimensions():
    x = leaves(12, (5, 300))[0].detach() / 5
    check_twice(lambda v, h: ep.sum(x, "exp(-r2/h)*dot", times=v, set={"h": h}).value, leaves(13, (5, 2), ()))
    check_twice(
        lambda x, y: ep.sum(x / 9, "exp(-r)*dot + dx7", queries=y / 9, position="all").value,
        leaves(15, (3, 300), (2, 300)),
    )
    check_twice(lambda x: ep.sum(x / 9, "dot - r2", reduce="logsumexp", position="all").value, leaves(16, (3, 260)))
    check_twice(lambda x: ep.sum(x, "-r2", reduce="logsumexp").value, leaves(14, (4, 40)))


def test_plain_arrays_built_ins_and_stand_ins():
    check_twice(lambda x, m, eps: ep.sum(x, "gravity", set={"m": m, "eps": eps}).total, leaves(3, (5, 3), (), 1))
    check_twice(lambda x, h: ep.sum(x, "gaussian", set={"h": h}, total=True).total, leaves(4, (4, 5), ()))
    check_twice(lambda h: ep.sum(np.eye(3), "exp(-r/h)", set={"h": h}).value, leaves(5, ()))


def test_coincident_points_with_one_tensor_on_both_sides():
    x = torch.tensor([[0.0, 0], [3, 4], [0, 0]], requires_grad=True)
    ep.sum(x, "r", queries=x).total.backward()
    assert x.grad.dtype == torch.float32
    np.testing.assert_allclose(x.grad, [[-1.2, -1.6], [2.4, 3.2], [-1.2, -1.6]], rtol=1e-6)


def test_a_spatial_plan_for_either_set():
    x, y = leaves(6, (1100, 2), (1200, 2))
    ours = ep.sum(x, "(0.01 - r2)^2", queries=y, cutoff=0.1, drop=[0]).value
    dense = ((0.01 - ((y[:, None] - x[1:]) ** 2).sum(-1)).clamp(min=0) ** 2).sum(1)
    weights = torch.linspace(-1, 1, len(y), dtype=torch.float64)
    for got, want in zip(*(torch.autograd.grad(value, (x, y), weights) for value in (ours, dense)), strict=True):
        np.testing.assert_allclose(got, want, atol=1e-14)


def test_eval():
    def of_table(x, wide, a):
        return everything(ep.eval({"n": np.arange(4), "w": wide, "x": x}, "a*n*sin(x*w2)", set={"a": a}, grad="x,a"))

    check_twice(of_table, leaves(7, 4, (4, 2), ()))
    check_twice(lambda xy: everything(ep.eval(xy, "a = x^y; b = x*y; [a, b]")), leaves(8, (3, 2)))
    check_twice(lambda a: ep.eval(grid={"t": range(3)}, formula="exp(a*t)", set={"a": a}).value, leaves(9, ()))


def test_inputs_may_change_before_the_backward_pass():
    x, m, q = leaves(17, (4, 1))[0], torch.ones(4), np.ones(4)
    total = ep.sum({"position": x, "m": m, "q": q}, "m_j*q_i*x_i").total
    m *= 2
    q *= 3
    total.backward()
    assert x.grad.ravel().tolist() == [1.5] * 4

    (a,) = leaves(18, ())
    value = ep.eval({"m": m}, "a*m", set={"a": a}).value
    m *= 2
    value.sum().backward()
    assert a.grad.item() == 8


def test_the_labels_of_weights_take_no_gradient():
    (a,) = leaves(19, (3,))
    ep.sum([0.0, 1, 3], "r", times={"i": [0, 1, 2], "a": a}).value.sum().backward()
    assert a.grad.tolist() == [4, 3, 5]


def test_what_has_no_gradient_is_refused():
    x, length = leaves(10, (3, 1), ())
    with pytest.raises(ep.Error, match="must be one number"):
        ep.sum(x, "h*r", set={"h": x})
    with pytest.raises(ep.Error, match="`box` requires a gradient"):
        ep.sum(x, "r", box=length)
    with pytest.raises(ep.Error, match="`pair_values` requires a gradient"):
        ep.sum(x, "s*r", set={"s": 1}, pair_values={"i": [0], "j": [1], "s": length[None]})
    with torch.autograd.forward_ad.dual_level(), pytest.raises(ep.Error, match="has a tangent"):
        ep.sum(torch.autograd.forward_ad.make_dual(x.detach(), x.detach()), "r")
    with pytest.raises(ep.Error, match=r"only with reduce=.sum."):
        ep.sum(x, "r", reduce="min", forces=True)
    value = ep.sum(x, "r").value
    with torch.no_grad():
        x += 1
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        value.sum().backward()
