"""Four hosts that talk over TCP alone. Opt in with EVERYPAIR_TEST_HOSTS=1; docs/testing.md says more.

Each is a network namespace with its own name, temporary folder and cache. A fifth holds their bridge and the launcher,
so nothing touches this machine's own network, and all of it ends with the processes that hold the namespaces.
"""

import json
import os
import signal
import subprocess
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from long_jobs import CONSTANTLY, stamp
from program import COMPILE, Program, content, wait_until

pytestmark = pytest.mark.skipif(os.environ.get("EVERYPAIR_TEST_HOSTS") != "1", reason="set EVERYPAIR_TEST_HOSTS=1")

NETWORK = "10.19.0"
# Takes the place of ssh.
AGENT = """#!/bin/sh
home={folder}/$1
shift
export TMPDIR=$home/tmp EVERYPAIR_CACHE=$home/cache
exec nsenter --target "$(cat "$home/pid")" --net --uts sh -c "$*"
"""


def inside(pid, *command):
    return ["nsenter", "--target", str(pid), "--net", "--uts", *command]


@dataclass
class Cluster(Program):
    folder: Path = Path()
    login: int = 0
    hosts: int = 4

    def home(self, host):
        return self.folder / f"{NETWORK}.{host}"

    def command(self, *arguments, ranks=None):
        names = ",".join(f"{NETWORK}.{host}:{ranks // self.hosts}" for host in range(1, self.hosts + 1))
        launcher = ["mpirun", "--host", names, "-n", str(ranks), "--bind-to", "none"]
        return inside(self.login, *launcher, str(self.binary), *map(str, arguments), "--threads", "1")

    def environment(self, **more):
        settings = {"btl": "self,tcp", "plm_rsh_agent": str(self.folder / "agent"), "plm_rsh_no_tree_spawn": "1"}
        return super().environment(**{f"OMPI_MCA_{name}": value for name, value in settings.items()}, **more)

    def send(self, host, signal_number):
        """To all that the launcher has started on a host."""
        holder = (self.home(host) / "pid").read_text()
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if process.name != holder and (process / "ns/net").samefile(f"/proc/{holder}/ns/net"):
                    os.kill(int(process.name), signal_number)


@pytest.fixture
def cluster(tmp_path_factory):
    Program().skip_without_mpi()
    folder = tmp_path_factory.mktemp("hosts")
    (folder / "agent").write_text(AGENT.format(folder=folder))
    (folder / "agent").chmod(0o700)
    with ExitStack() as holders:

        def start(name):
            hold = [
                "unshare",
                "--net",
                "--uts",
                "sh",
                "-c",
                f"hostname {name} && ip link set lo up && echo && exec cat",
            ]
            holder = holders.enter_context(subprocess.Popen(hold, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
            assert holder.stdout.readline(), "this machine makes no namespaces"
            return holder.pid

        def ip(pid, *lines):
            subprocess.run(inside(pid, "ip", "-batch", "-"), input="\n".join(lines), text=True, check=True)

        made = Cluster(folder=folder, login=start("login"))
        ip(made.login, "link add switch type bridge", f"address add {NETWORK}.9/24 dev switch", "link set switch up")
        for host in range(1, 5):
            pid = start(f"host{host}")
            (made.home(host) / "tmp").mkdir(parents=True)
            (made.home(host) / "pid").write_text(str(pid))
            ip(made.login, f"link add port{host} up master switch type veth peer name eth0 netns {pid}")
            ip(pid, f"address add {NETWORK}.{host}/24 dev eth0", "link set eth0 up")
        try:
            yield made
        finally:
            for host in range(1, 5):
                made.send(host, signal.SIGKILL)


@pytest.mark.parametrize(
    ("job", "output"),
    [
        ("knn bits.npy -k 10", "out.h5"),
        ("knn wide.npy -k 10", "out.tsv"),
        ("within bits.npy --max-distance 42", "out.csv"),
        ("clusters bits.npy --max-distance 40 --method dbscan --min-samples 3", "out.npy"),
        ("sum points.npy --pair gravity --forces", "out.h5"),
    ],
)
def test_sixteen_ranks_give_the_bytes_of_one(everypair, cluster, job, output):
    everypair("generate", "bits", "-n", 30_000, "-o", "bits.npy")
    everypair("generate", "points", "-n", 20_000, "-o", "points.npy")
    np.save("wide.npy", np.random.default_rng(4).standard_normal((16_000, 600), np.float32))
    everypair(*job.split(), "-o", f"one-{output}")
    cluster(*job.split(), "-o", output, "--report", "report.json", ranks=16)
    assert content(output) == content(f"one-{output}")
    assert ("panels" in json.loads(Path("report.json").read_text())["kernel"]) == ("wide.npy" in job)


def test_a_formula_that_no_host_has_compiled(everypair, cluster):
    everypair("generate", "points", "-n", 5000, "-o", "points.npy")
    job = ("sum", "points.npy", "--pair", "m_i*q_j*exp(-r)/(1+r2)")
    everypair(*job, "-o", "one.npy")
    cluster(*job, "-o", "out.npy", ranks=8, env=COMPILE)
    assert content("out.npy") == content("one.npy")
    assert any((cluster.home(1) / "cache").iterdir())


@pytest.fixture(
    params=["knn bits.npy -k 10", "knn bits.npy -k 10 --memory 48M", "sum points.npy --pair gravity --forces"]
)
def long_words(request, everypair):
    everypair("generate", "bits", "-n", 150_000, "-o", "bits.npy")
    everypair("generate", "points", "-n", 50_000, "-o", "points.npy")
    everypair(*request.param.split(" --memory")[0].split(), "-o", "one.npy")
    return [*request.param.split(), "-o", "out.npy"]


def test_a_slow_host(cluster, long_words):
    with cluster.running(*long_words, ranks=4) as launcher:
        deadline = time.monotonic() + 300
        while launcher.poll() is None and time.monotonic() < deadline:
            cluster.send(3, signal.SIGSTOP)
            time.sleep(0.2)
            cluster.send(3, signal.SIGCONT)
            time.sleep(0.05)
        assert launcher.poll() == 0, launcher.stderr.read()
    assert content("out.npy") == content("one.npy")


def test_a_host_is_lost_and_fewer_go_on(cluster, long_words):
    resumable = [*long_words, "--checkpoint", "saved"]
    with cluster.running(*resumable, *CONSTANTLY, ranks=8) as launcher:
        for _ in range(3):
            assert wait_until(lambda before=stamp(): stamp() != before, launcher)  # noqa: B008
        cluster.send(4, signal.SIGKILL)
        assert launcher.wait(timeout=120) not in (0, 75)
    for host in (1, 2, 3):
        cluster.send(host, signal.SIGKILL)
    assert not os.path.exists("out.npy")
    cluster.hosts = 3
    assert "resuming from saved" in cluster(*resumable, ranks=3).err
    assert content("out.npy") == content("one.npy") and not list(Path().glob("saved*"))
