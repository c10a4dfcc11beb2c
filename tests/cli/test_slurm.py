"""The job scripts. Opt in to a real Slurm with EVERYPAIR_TEST_SLURM=1, as root; docs/clusters.md says more."""

import os
import shlex
import signal
import subprocess
from pathlib import Path

import pytest
from long_jobs import make_long_job
from program import BINARY, ROOT, content, has_bytes, wait_until, write

real_slurm = pytest.mark.skipif(os.environ.get("EVERYPAIR_TEST_SLURM") != "1", reason="set EVERYPAIR_TEST_SLURM=1")
SCRIPTS = ROOT / "scripts/slurm"
ENDLESS = ("top", "--grid", "x=0:1e15", "--score", "x", "-k", "1", "--checkpoint-every", "0")

# Slurm counts limits in minutes, so this stands in for a first slot that is too short.
SHORT_FIRST_SLOT = f"""#!/bin/sh
[ -n "$SLURM_RESTART_COUNT" ] || set -- "$@" --time-limit 0.001s
echo "seconds left: $((SLURM_JOB_END_TIME - $(date +%s)))"
exec {shlex.quote(str(BINARY))} "$@"
"""


def under_slurm(everypair, script, program=BINARY):
    command = [Path(__file__).with_name("private_slurm.sh"), "slurm", "bash", "-ec", script]
    subprocess.run(command, env=everypair.environment(EVERYPAIR=str(program)), check=True, timeout=300)


@real_slurm
def test_jobs_stop_at_a_time_limit_and_resubmit_themselves(everypair, tmp_path):
    job = make_long_job("matrix", tmp_path)
    program = tmp_path / "program"
    program.write_text(SHORT_FIRST_SLOT)
    program.chmod(0o755)
    scripts = shlex.quote(str(SCRIPTS))
    arguments = shlex.join(map(str, job.arguments))
    merge = shlex.quote(f"{shlex.quote(str(BINARY))} merge parts/*.h5 -o array.h5")
    script = f"""
        sbatch -c 1 -t 10 -o cpu.log --ntasks-per-node=2 {scripts}/cpu.sbatch {arguments} -o cpu.h5
        sbatch -c 1 -t 10 -o gpu.log --ntasks=2 {scripts}/gpu.sbatch {arguments} -o gpu.h5
        array=$(sbatch -c 1 -t 10 -o array-%a.log --parsable --array=0-1 {scripts}/array.sbatch parts {arguments})
        sbatch -o merge.log --dependency=afterok:$array --kill-on-invalid-dep=yes --wrap {merge}
        while [ -n "$(squeue --noheader)" ]; do sleep 1; done
    """
    under_slurm(everypair, script, program)

    for name in ("cpu", "gpu", "array-0", "array-1"):
        log = Path(f"{name}.log").read_text()
        assert log.count("stopped at") == 1 and log.count("resuming from") == 1, log
        assert 0 < int(log.split("seconds left: ")[1].split()[0]) <= 600
    assert "2 ranks" in Path("cpu.log").read_text() and "2 ranks" in Path("gpu.log").read_text()
    assert content("cpu.h5") == content("gpu.h5") == content("array.h5") == job.answer
    assert not list(Path().rglob("*.ckpt*"))


@real_slurm
@pytest.mark.parametrize("start", ["--array=0-0 array.sbatch parts", "--ntasks-per-node=2 cpu.sbatch"])
def test_scancel_of_the_batch_shell_saves_and_requeues(everypair, start):
    option, name, *folder = start.split()
    submit = shlex.join([option, str(SCRIPTS / name), *folder, *ENDLESS, *(() if folder else ("-o", "out.tsv"))])
    script = f"""
        job=$(sbatch -c 1 -t 10 -o job.log --parsable {submit})
        until [ -n "$(find . -name '*.ckpt')" ]; do sleep 0.2; done
        scancel --batch --signal=USR1 $job
        until grep -q "resuming from" job.log; do [ -n "$(squeue --noheader)" ]; sleep 0.5; done
    """
    under_slurm(everypair, script)
    assert Path("job.log").read_text().count("stopped at") == 1


@pytest.fixture
def mock_slurm(everypair):
    """The environment of a job whose squeue gives it ten minutes, and whose scontrol prints what it is told."""
    os.mkdir("bin")
    # srun's own options come first. It passes SIGUSR1 on to every process of the step.
    srun = 'while [[ $1 == --* ]]; do shift; done; set -m; "$@" <&0 & trap "kill -USR1 -$!" USR1; wait $! || wait $!'
    for name, text in {"squeue": "echo $(($(date +%s) + 600))", "scontrol": 'echo "$@"', "srun": srun}.items():
        Path(write(f"bin/{name}", f"#!/bin/bash\n{text}\n")).chmod(0o700)
    task = {"JOB_ID": "7", "ARRAY_JOB_ID": "7", "ARRAY_TASK_ID": "0", "ARRAY_TASK_COUNT": "1", "CPUS_PER_TASK": "1"}
    return everypair.environment(
        PATH=f"{Path.cwd()}/bin:{os.environ['PATH']}",
        EVERYPAIR=str(BINARY),
        **{f"SLURM_{key}": value for key, value in task.items()},
    )


def script_command(name, *job):
    if name == "array":
        return ["bash", SCRIPTS / "array.sbatch", ".", *job]
    return ["bash", SCRIPTS / f"{name}.sbatch", *job, "-o", "part-0.h5"]


@pytest.mark.parametrize("name", ["array", "cpu", "gpu"])
@pytest.mark.parametrize("sent", [signal.SIGUSR1, signal.SIGTERM], ids=lambda sent: sent.name)
def test_a_script_passes_a_signal_on(everypair, mock_slurm, name, sent):
    with subprocess.Popen(script_command(name, *ENDLESS), env=mock_slurm, stdout=subprocess.PIPE, text=True) as shell:
        assert wait_until(lambda: has_bytes("*.ckpt"), shell)
        shell.send_signal(sent)
        told = shell.communicate(timeout=120)[0]
    if sent == signal.SIGTERM:
        assert (told, shell.returncode) == ("", 75)
    else:
        assert told == ("requeue 7_0\n" if name == "array" else "requeue 7\n")
    assert "checkpoint" in everypair("info", next(Path().glob("*.ckpt"))).out


@pytest.mark.parametrize("name", ["array", "cpu", "gpu"])
def test_a_script_passes_standard_input_on(mock_slurm, name):
    subprocess.run(script_command(name, "histogram", "-"), env=mock_slurm, input=b"0011\n0101\n", check=True)
    assert os.path.exists("part-0.h5")
