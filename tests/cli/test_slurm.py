"""The job scripts under a real Slurm. Opt in with EVERYPAIR_TEST_SLURM=1, as root; docs/clusters.md says more."""

import os
import shlex
import subprocess
from pathlib import Path

import pytest
from long_jobs import make_long_job
from program import BINARY, ROOT, content

pytestmark = pytest.mark.skipif(os.environ.get("EVERYPAIR_TEST_SLURM") != "1", reason="set EVERYPAIR_TEST_SLURM=1")

# Slurm counts limits in minutes, so this stands in for a first slot that is too short.
SHORT_FIRST_SLOT = f"""#!/bin/sh
[ -n "$SLURM_RESTART_COUNT" ] || set -- "$@" --time-limit 0.001s
echo "seconds left: $((SLURM_JOB_END_TIME - $(date +%s)))"
exec {shlex.quote(str(BINARY))} "$@"
"""


def test_jobs_stop_at_a_time_limit_and_resubmit_themselves(everypair, tmp_path):
    job = make_long_job("matrix", tmp_path)
    program = tmp_path / "program"
    program.write_text(SHORT_FIRST_SLOT)
    program.chmod(0o755)
    scripts = shlex.quote(str(ROOT / "scripts/slurm"))
    arguments = shlex.join(map(str, job.arguments))
    merge = shlex.quote(f"{shlex.quote(str(BINARY))} merge parts/*.h5 -o array.h5")
    session = f"""
        sbatch -c 1 -t 10 -o cpu.log --ntasks-per-node=2 {scripts}/cpu.sbatch {arguments} -o cpu.h5
        sbatch -c 1 -t 10 -o gpu.log --ntasks=2 {scripts}/gpu.sbatch {arguments} -o gpu.h5
        array=$(sbatch -c 1 -t 10 -o array-%a.log --parsable --array=0-1 {scripts}/array.sbatch parts {arguments})
        sbatch -o merge.log --dependency=afterok:$array --kill-on-invalid-dep=yes --wrap {merge}
        while [ -n "$(squeue --noheader)" ]; do sleep 1; done
    """
    command = [Path(__file__).with_name("private_slurm.sh"), "slurm", "bash", "-ec", session]
    subprocess.run(command, env=everypair.environment(EVERYPAIR=str(program)), check=True, timeout=300)

    for name in ("cpu", "gpu", "array-0", "array-1"):
        log = Path(f"{name}.log").read_text()
        assert log.count("stopped at") == 1 and log.count("resuming from") == 1, log
        assert 0 < int(log.split("seconds left: ")[1].split()[0]) <= 600
    assert "2 ranks" in Path("cpu.log").read_text() and "2 ranks" in Path("gpu.log").read_text()
    assert content("cpu.h5") == content("gpu.h5") == content("array.h5") == job.answer
    assert not list(Path().rglob("*.ckpt*"))
