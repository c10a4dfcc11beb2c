"""Threads, fork, Ctrl-C, the end of the interpreter, too little memory and MPI, each in a process of its own."""

import everypair as ep
import numpy as np
import pytest

on_a_cpu = pytest.mark.skipif(ep._core.has_gpu, reason="test_gpu.py has the like for a GPU")

# `long_call` takes minutes.
START = """
        import os, signal, sys, threading, time
        import numpy as np
        import everypair as ep

        x = np.random.default_rng(1).random((1500, 3))

        def call(threads=2, **more):
            return ep.sum(x, "gravity", forces=True, threads=threads, **more).forces.tobytes()

        def long_call(**more):
            rows = 3_000_000 if ep._core.has_gpu else 400_000
            ep.sum(np.random.default_rng(1).random((rows, 3)), "gaussian", threads=2, **more)

        def passes_in_a_child(check):
            child = os.fork()
            if child == 0:
                signal.alarm(60)
                os._exit(0 if check() else 1)
            return os.waitpid(child, 0)[1] == 0
"""


def test_calls_from_many_threads_after_an_import_on_another(script):
    done = script("""
        import threading
        from concurrent.futures import ThreadPoolExecutor
        import numpy as np

        first = threading.Thread(target=lambda: __import__("everypair").sum(np.arange(900.0), "gravity", threads=2))
        first.start()
        first.join()
        import everypair as ep

        def call(n):
            x = np.random.default_rng(n % 4).random((300 * (n % 4) + 5, 3))
            return ep.sum(x, "gravity", threads=n % 3 + 1).value.tobytes(), ep.knn(x > 0.5, 2).j.tobytes()

        expected = [call(n) for n in range(4)]
        with ThreadPoolExecutor(6) as pool:
            print(list(pool.map(call, range(48))) == expected * 12)
    """)
    assert (done.stdout, done.stderr) == ("True\n", "")


@on_a_cpu
def test_a_forked_child_gives_the_same_bytes(script):
    done = script(f"""{START}
        library = ep.prepare(x > 0.5)
        expected = call(), ep.knn(library, 2).j.tobytes()
        same = lambda: (call(), ep.knn(library, 2).j.tobytes()) == expected
        print(passes_in_a_child(lambda: same() and passes_in_a_child(same)), same())

        # The interpreter also ends well with that call still running.
        running = threading.Event()
        threading.Thread(target=lambda: long_call(progress=lambda share: running.set()), daemon=True).start()
        running.wait()
        print(passes_in_a_child(same))
    """)
    assert done.stdout == "True True\nTrue\n"


def test_other_threads_run_and_ctrl_c_stops_a_call(script):
    done = script(f"""{START}
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts without it
        expected = call()
        running = threading.Event()

        def interrupt():
            global sent
            running.wait()
            sent = time.monotonic()
            os.kill(os.getpid(), signal.SIGINT)

        threading.Thread(target=interrupt).start()
        try:
            long_call(progress=lambda share: running.set())
        except KeyboardInterrupt:
            print(time.monotonic() - sent < 1, call() == expected)

        # Reading cannot stop, so it ends in the background.
        os.mkfifo("pipe")
        threading.Timer(0.1, interrupt).start()
        try:
            ep.sum("pipe", "gravity")
        except KeyboardInterrupt:
            print(time.monotonic() - sent < 1)
        open("pipe", "w").close()
        print(call() == expected)
    """)
    assert done.stdout == "True True\nTrue\nTrue\n"


@on_a_cpu
def test_too_little_memory_raises(script):
    done = script(f"""{START}
        import resource

        expected = call()
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 2**29, -1))
        same = np.ones((60_000, 8), bool)
        for attempt in (
            lambda: ep.matrix(same),
            lambda: ep.within(same, max_distance=0, threads=2),
            lambda: ep.within(same, max_distance=0, threads=2, max_pairs=10**10),
            lambda: ep.sum(np.broadcast_to(1.0, (10**8, 1)), "gaussian"),
            lambda: call(threads=400),
        ):
            try:
                attempt()
            except ep.Error as error:
                print(error)
        print(call() == expected)
    """)
    causes = ["the job needs", "pairs pass the limit", "memory", "memory", "cannot start 400 threads", "True"]
    lines = [line for line in done.stdout.splitlines() if line and not line.startswith("Traceback functionality")]
    assert [cause in line for cause, line in zip(causes, lines, strict=True)] == [True] * 6, done.stdout


def test_progress_and_resuming(capsys, tmp_path):
    x = np.random.default_rng(2).random((1_200_000 if ep._core.has_gpu else 30_000, 3))
    expected = ep.sum(x, "gaussian", progress=True).value
    assert "everypair: done in " in capsys.readouterr().err

    def stop(share):
        assert 0 < share < 1
        raise KeyboardInterrupt

    checkpoint = tmp_path / "sum.ckpt"
    with pytest.raises(KeyboardInterrupt):
        ep.sum(x, "gaussian", threads=1, progress=stop, checkpoint=checkpoint, checkpoint_every=0)
    assert checkpoint.exists()
    assert ep.sum(x, "gaussian", checkpoint=checkpoint).value.tobytes() == expected.tobytes()
    assert not checkpoint.exists()


def test_the_environment_is_left_as_it_was(script):
    code = "import everypair, os; os.system('echo $HDF5_USE_FILE_LOCKING')"
    assert script(code, HDF5_USE_FILE_LOCKING="FALSE").stdout == "FALSE\n"


def test_a_communicator_needs_mpi_to_be_running(script):
    pytest.importorskip("mpi4py")
    code = """if True:
        import everypair as ep, mpi4py
        mpi4py.rc.initialize = False
        from mpi4py import MPI
        try:
            ep.sum([0.0, 1.0], "r", comm=MPI.COMM_WORLD)
        except ep.Error as error:
            print(error)
    """
    assert "needs MPI to be running" in script(code).stdout


def test_ranks_share_a_call(script):
    pytest.importorskip("mpi4py")
    code = f"""{START}
        from mpi4py import MPI

        world = MPI.COMM_WORLD
        library = ep.prepare(np.random.default_rng(2).random((2000, 64)) < 0.4, metric="tanimoto")
        calls = [
            lambda **comm: ep.sum(x, "gravity", forces=True, **comm),
            lambda **comm: ep.top(x, "y", 5, **comm),
            lambda **comm: ep.eval(formula="q*sqrt(x)", grid={{"x": range(1000), "q": range(300)}}, **comm),
            lambda **comm: ep.within(library, min_similarity=0.5, **comm),
            lambda **comm: ep.matrix(library, long=True, **comm),
            lambda **comm: ep.clusters(library, min_similarity=0.55, method="butina", **comm),
        ]
        content = lambda result: {{name: column.tobytes() for name, column in dict(result).items()}}
        same = all(content(one(comm=world)) == content(one()) for one in calls)
        own = world.allgather(ep.knn(x, k=40, comm=world, own_rows=True).to_pandas().to_numpy())
        same = same and min(map(len, own)) > 0 and np.array_equal(np.vstack(own), ep.knn(x, k=40).to_pandas())
        try:
            ep.sum([1, 1], "gravity", comm=world)
        except ep.Error:
            verdicts = world.gather(same)
            if world.rank == 0:
                print(verdicts)
    """
    assert script(code, ranks=2).stdout == "[True, True]\n"


@pytest.mark.parametrize("first", ["import torch", "import everypair"])
def test_beside_pytorch(first, script):
    pytest.importorskip("torch")
    done = script(f"""
        {first}
        {START}
        expected = call()
        import torch

        torch.set_num_threads(2)
        torch.set_flush_denormal(True)
        for threads in (3, 1, 2):
            product = torch.ones(300, 300) @ torch.ones(300, 300) + torch.ones(10**6).sum()
            assert product.eq(10**6 + 300).all() and call(threads) == expected and torch.get_num_threads() == 2
        print(ep._core.has_gpu or passes_in_a_child(lambda: call() == expected))
    """)
    assert done.stdout == "True\n"


def test_a_formula_that_is_loaded_leaves_the_cache_alone(script, tmp_path):
    code = """
        import os, pathlib, shutil
        import everypair as ep, numpy as np

        cache, x = pathlib.Path(os.environ["EVERYPAIR_CACHE"]), np.random.default_rng(1).random((8000, 3))

        def is_cached_after_a_call():
            ep.sum(x, "log(2 + r)*cos(r2)/(7 + r)", threads=1)
            return any(path.is_file() for path in cache.glob("*"))

        print(any(is_cached_after_a_call() for _ in range(100)))
        shutil.rmtree(cache)
        print(is_cached_after_a_call())
    """
    assert script(code, EVERYPAIR_CACHE=str(tmp_path / "kept")).stdout == "True\nFalse\n"
