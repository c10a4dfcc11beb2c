"""What only a GPU shows: streams, memory, devices, and the life of the process."""

import everypair as ep
import numpy as np
import pytest
from numpy.testing import assert_allclose

pytestmark = pytest.mark.skipif(not ep._core.has_gpu, reason="this build has no GPU")

POINTS = np.random.default_rng(1).random((500, 3))
SUMS = np.exp(-((POINTS[:, None] - POINTS) ** 2).sum(axis=2) / 2).sum(axis=1) - 1


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def test_a_tensor_written_on_a_busy_side_stream(torch):
    source, results = torch.asarray(POINTS, device="cuda"), []
    calls = [lambda x: ep.sum(x, "gaussian").value, lambda x: ep.eval(x, "x - 2*y").value]
    for call in calls:
        call(source)
    for turn in range(10):
        x = torch.zeros_like(source)
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream() if turn < 8 else None):
            torch.cuda._sleep(50_000_000)
            x.copy_(source)
            results.append(calls[turn % 2](x))
    for turn, result in enumerate(results):
        assert_allclose(result.cpu(), POINTS[:, 0] - 2 * POINTS[:, 1] if turn % 2 else SUMS, 1e-12)


def test_a_cupy_array_written_on_a_busy_side_stream(torch):
    cupy = pytest.importorskip("cupy")
    source, x = cupy.asarray(POINTS), cupy.zeros(POINTS.shape)
    ep.sum(source, "gaussian")
    cupy.cuda.runtime.deviceSynchronize()
    with cupy.cuda.Stream(non_blocking=True) as side, torch.cuda.stream(torch.cuda.ExternalStream(side.ptr)):
        torch.cuda._sleep(200_000_000)
        x[:] = source
        result = ep.sum(x, "gaussian").value
    assert_allclose(result.get(), SUMS, 1e-12)


def test_a_freed_result_is_not_reused_while_a_stream_reads_it(torch):
    x = torch.asarray(POINTS, device="cuda")
    other, copy = 2 * x, torch.empty_like(x[:, 0])
    result, spare = ep.sum(x, "gaussian").value, [ep.sum(x, "gaussian") for _ in range(32)]
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        copy.copy_(result)
    del result, spare
    later = [ep.sum(other, "gaussian").value for _ in range(80)]
    torch.cuda.synchronize()
    assert_allclose(copy.cpu(), SUMS, 1e-12)
    assert (later[0] < copy).all()


def test_tensors_of_other_sorts(torch):
    x = torch.asarray(POINTS, device="cuda")
    assert torch.equal(ep.sum(x.bfloat16(), "gaussian").value, ep.sum(x.bfloat16().double(), "gaussian").value)
    assert ep.sum(x[:1].expand(5, 3), "gaussian").value.tolist() == [4] * 5
    assert ep.sum(x.cpu().pin_memory(), "gaussian").value.is_cpu
    for tensor, words in (
        (x.to_sparse(), "cannot be taken"),
        (x.to("meta"), "is on meta"),
    ):
        with pytest.raises(ep.Error, match=words):
            ep.sum(tensor, "gaussian")


@pytest.mark.parametrize("options", [{"cutoff": 0.9, "skip": [[0, 1]]}, {"reduce": "logsumexp"}], ids=str)
def test_gradients_flow_between_tensors_on_the_gpu(torch, options):
    def function(x, q):
        return ep.sum({"position": x, "q": q}, "q_i*q_j^2*exp(-r2)", **options).value

    leaves = [torch.tensor(values, device="cuda", requires_grad=True) for values in (POINTS[:6], SUMS[:6] / 400)]
    assert torch.autograd.gradcheck(function, leaves, fast_mode=True)
    assert torch.autograd.gradgradcheck(function, leaves, fast_mode=True)


def test_an_array_on_another_gpu_is_refused():
    class Elsewhere:
        def __dlpack_device__(self):
            return 2, 1

        def __dlpack__(self, stream):
            raise AssertionError

    ep.sum(POINTS, "gaussian")
    with pytest.raises(ep.Error, match="on GPU 1, but this process computes on GPU 0"):
        ep.sum(Elsewhere(), "gaussian")


def test_too_little_memory_raises(torch):
    codes = ep.Bits.packed(torch.randint(256, (2_000_000, 8), dtype=torch.uint8, device="cuda"))
    for call in (
        lambda: ep.matrix(codes),
        lambda: ep.knn(codes, k=100_000),
        lambda: ep.eval(torch.zeros(1, device="cuda").expand(1 << 38), "x"),
    ):
        with pytest.raises(ep.Error, match="out of memory"):
            call()
        assert_allclose(ep.sum(POINTS, "gaussian").value, SUMS, 1e-12)


@pytest.mark.parametrize("first", ["torch", "everypair"])
def test_any_order_of_imports_any_thread_and_a_quiet_exit(script, torch, first):
    done = script(f"""
        import threading
        from concurrent.futures import ThreadPoolExecutor

        def call(n):
            import everypair as ep, torch
            with torch.cuda.stream(torch.cuda.Stream()):
                return ep.sum(torch.zeros(n, 3, device="cuda"), "gaussian").value

        def begin():
            import {first} as module
            if module.__name__ == "everypair":
                module.sum([[0.0], [1.0]], "gaussian")

        with ThreadPoolExecutor(4) as pool:
            pool.submit(begin).result()
            kept = list(pool.map(call, range(2, 30)))
        print([result[0].item() for result in kept] == list(range(1, 29)))

        import everypair as ep, torch
        library = ep.prepare(torch.eye(9, device="cuda") > 0, metric="tanimoto")
        long = torch.rand(3_000_000, 3, device="cuda")
        threading.Thread(target=ep.sum, args=(long, "gaussian"), daemon=True).start()
        threading.Event().wait(0.5)
    """)
    assert (done.stdout, done.stderr) == ("True\n", "")


def test_a_forked_child_is_refused_once_the_gpu_is_in_use(script):
    done = script("""
        import os
        import everypair as ep

        def child():
            if os.fork() == 0:
                try:
                    print(ep.sum([[0.0], [0.0]], "gaussian").total, flush=True)
                except ep.Error as error:
                    print(error, flush=True)
                os._exit(0)
            assert os.wait()[1] == 0

        child()
        ep.sum([[0.0], [1.0]], "gaussian")
        child()
    """)
    assert done.stdout.startswith("1.0\na forked process cannot use")
