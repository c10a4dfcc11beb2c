"""Every writer on two real NFS clients. Opt in with EVERYPAIR_TEST_NFS=1; docs/testing.md says more."""

import os
import shlex
import subprocess
from pathlib import Path

import pytest
from program import BINARY, ENVIRONMENT, content, write

pytestmark = pytest.mark.skipif(os.environ.get("EVERYPAIR_TEST_NFS") != "1", reason="set EVERYPAIR_TEST_NFS=1")

MATRIX = "matrix codes.npy"
WITHIN = "within codes.npy --max-distance 52"
WHOLE = {
    "matrix.npy": MATRIX,
    "matrix.h5": MATRIX,
    "matrix.tsv": "matrix few.npy",
    "long.npy": "matrix few.npy --long",
    "within.csv": WITHIN,
    "within.npy": WITHIN,
    "within.h5": WITHIN,
    "within.tsv.gz": WITHIN,
    "knn.h5": "knn codes.npy -k 3",
}
RESUMED = {"resumed.h5": "matrix many.npy", "resumed.tsv": "within many.npy --max-distance 50"}
MERGED = {"merged-matrix.h5": MATRIX, "merged-within.tsv": WITHIN}

PRELUDE = f"""
    export {shlex.join(f"{name}={value}" for name, value in ENVIRONMENT.items())} OMP_NUM_THREADS=1
    program={shlex.quote(str(BINARY))}
    ranks() {{
        timeout 300 mpirun --bind-to none -n 1 on "$1" "$program" "${{@:3}}" : -n 1 on "$2" "$program" "${{@:3}}"
    }}
    cp *.npy /run/a
"""
SECOND_RUN = """
    endless=(top --grid x=0:1e15 --score x -k 1 -o top.tsv --checkpoint top.ckpt --checkpoint-every 1)
    on a "$program" "${endless[@]}" &
    until [ -e /run/export/top.ckpt ]; do kill -0 $!; sleep 1; done
    on b timeout 100 "$program" "${endless[@]}" 2>second.log || echo "status $?" >>second.log
    kill -KILL $!
    wait $! || true
    on b "$program" "${endless[@]}" --time-limit 0.001s 2>third.log || echo "status $?" >>third.log
    rm -r /run/b/top.*
"""


@pytest.mark.parametrize("options", ["vers=4.2", "vers=3,nolock"])
def test_two_clients_write_the_bytes_of_one(everypair, options):
    everypair("generate", "bits", "-n", 4001, "-o", "codes.npy")
    everypair("generate", "bits", "-n", 1501, "-o", "few.npy")
    everypair("generate", "bits", "-n", 9001, "-o", "many.npy")
    steps = [f"ranks a b {job} -o {name}" for name, job in WHOLE.items()]
    for name, job in RESUMED.items():
        resumable = f"{job} -o {name} --checkpoint saved"
        steps += [f"ranks a b {resumable} --time-limit 0.001s && exit 1", f"ranks b a {resumable}"]
    for name, job in MERGED.items():
        steps += [f"ranks a b {job} --part {part}/2 -o part-{part}.h5" for part in (0, 1)]
        steps += [f"ranks b a merge part-0.h5 part-1.h5 -o {name}", "rm /run/b/part-?.h5"]
    write("script", "\n".join([PRELUDE, *steps, SECOND_RUN, "cp -r /run/export ."]))

    done = subprocess.run([Path(__file__).with_name("nfs_guest.sh"), options, "script"], timeout=1800, check=False)
    log = Path("guest.log").read_text()
    assert done.returncode == 0, log[-5000:]
    assert log.count("resuming from saved") == len(RESUMED)
    assert "another run is using" in Path("second.log").read_text() and "status 2" in Path("second.log").read_text()
    assert "resuming" in Path("third.log").read_text() and "status 75" in Path("third.log").read_text()

    results = WHOLE | RESUMED | MERGED
    assert set(os.listdir("export")) == {*results, "codes.npy", "few.npy", "many.npy"}
    for name, job in results.items():
        everypair(*job.split(), "-o", name)
    assert [name for name in results if content(f"export/{name}") != content(name)] == []
