"""Setting up on other systems. The bare ones are opt-in, as root: EVERYPAIR_TEST_SYSTEMS="bookworm trixie"."""

import hashlib
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from program import BINARY, ROOT, write

SYSTEMS = os.environ.get("EVERYPAIR_TEST_SYSTEMS", "").split()
pytestmark = pytest.mark.usefixtures("everypair")


def run(*command, **environment):
    return subprocess.run(command, capture_output=True, text=True, env={**os.environ, **environment}, check=False)


@pytest.mark.skipif(not SYSTEMS, reason='set EVERYPAIR_TEST_SYSTEMS="bookworm trixie"')
@pytest.mark.parametrize("system", SYSTEMS or ["none"])
def test_the_first_command_on_a_bare_system(system):
    subprocess.run(["debootstrap", "--variant=minbase", system, "root"], check=True)
    script = """
        mkdir root/everypair
        git -C "$0" ls-files -z | tar -C "$0" --null -T - -c | tar -C root/everypair -x
        mount --rbind /dev root/dev
        mount --rbind /sys root/sys
        mount -t proc proc root/proc
        inside() { chroot root env -i -C /everypair HOME=/root PATH=/usr/sbin:/usr/bin "$@"; }
        inside scripts/run --help
        inside scripts/run sum inputs/atoms.csv --pair 'q_i*q_j*erfc(r/4)/r' --skip inputs/bonded.txt --total
    """
    done = run("unshare", "--mount", "--pid", "--fork", "bash", "-ec", script, ROOT)
    assert done.returncode == 0, done.stderr[-5000:]
    assert "histogram" in done.stdout
    assert float(done.stdout.split()[-1]) == pytest.approx(-0.018087868892365556)


@pytest.mark.skipif(not shutil.which("apt-get"), reason="needs apt")
@pytest.mark.parametrize("form", ["list", "sources"])
def test_kokkos_comes_from_any_component_of_the_systems_archives(form, tmp_path):
    for folder in ("archive/dists/noble/main/source", "archive/dists/noble/universe/source", "apt/sources.list.d"):
        Path(folder).mkdir(parents=True)
    source = Path(write("archive/trilinos_1.orig.tar.xz", "kokkos"))
    listed = f"{hashlib.sha256(b'kokkos').hexdigest()} 6 {source.name}"
    write("archive/dists/noble/main/source/Sources", "")
    write(
        "archive/dists/noble/universe/source/Sources",
        f"Package: trilinos\nBinary: trilinos\nVersion: 1\nDirectory: .\nChecksums-Sha256:\n {listed}\n",
    )
    uri = f"copy:{tmp_path}/archive"
    entries = {
        "list": f"deb [trusted=yes] {uri} noble main universe\n",
        "sources": f"Types: deb\nURIs: {uri}\nSuites: noble\nComponents: main universe\nTrusted: yes\n",
    }
    write(f"apt/sources.list.d/system.{form}", entries[form])
    write("apt/sources.list.d/vendor.list", f"deb [trusted=yes] copy:{tmp_path}/no-sources noble main\n")
    write("apt.conf", f'Dir::Etc "{tmp_path}/apt";\n')
    script = 'source "$0/common.sh"; source "$0/kokkos.sh"; download_trilinos "$PWD/work"'
    done = run("bash", "-euc", script, ROOT / "scripts/lib", APT_CONFIG=str(tmp_path / "apt.conf"))
    assert done.returncode == 0, done.stderr
    assert Path("work", source.name).read_text() == "kokkos"


def configure_with_kokkos(version, *settings, more=""):
    """Configures the library against a Kokkos that is only a description of one."""
    Path("kokkos").mkdir()
    write("kokkos/KokkosConfigVersion.cmake", f"set(PACKAGE_VERSION {version})\nset(PACKAGE_VERSION_COMPATIBLE ON)\n")
    write(
        "kokkos/KokkosConfig.cmake",
        "add_library(Kokkos::kokkoscore INTERFACE IMPORTED)\n"
        "target_compile_options(Kokkos::kokkoscore INTERFACE "
        '"$<$<COMPILE_LANGUAGE:CXX>:-march=kokkos;-mtune=kokkos>")\n'
        "add_library(Kokkos::kokkos INTERFACE IMPORTED)\n"
        f"target_link_libraries(Kokkos::kokkos INTERFACE Kokkos::kokkoscore)\n{more}\n",
    )
    options = ("PROGRAM=OFF", "TESTS=OFF", *settings)
    return run(
        *("cmake", "-S", ROOT, "-B", "build", "-G", "Ninja", f"-DKokkos_DIR={Path.cwd()}/kokkos"),
        *("-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", *(f"-DEVERYPAIR_{option}" for option in options)),
    )


needs_a_build = pytest.mark.skipif(not (BINARY.parent / "CMakeCache.txt").exists(), reason="needs the build's tools")


@needs_a_build
@pytest.mark.parametrize(("ours", "last"), [("ours", "-march=ours"), ("", "-march=kokkos")])
def test_the_processor_that_the_user_names_wins_over_kokkos(ours, last):
    done = configure_with_kokkos("4.5.0", f"ARCH={ours}")
    assert done.returncode == 0, done.stderr
    commands = [line for line in Path("build/compile_commands.json").read_text().splitlines() if "-march" in line]
    assert {[word for word in line.split() if word.startswith("-march")][-1] for line in commands} == {last}


@needs_a_build
@pytest.mark.parametrize(
    ("kokkos", "cuda", "words"),
    [
        ("3.3.1", None, "everypair needs Kokkos 3.4"),
        ("3.7.2", "12.4", "A CUDA build needs Kokkos 4.0"),
        ("4.7.00", "13.0", "CUDA 13 needs Kokkos 4.7.01"),
        ("4.7.00", "12.1", "12.2"),
    ],
)
def test_versions_that_are_too_old_are_named(kokkos, cuda, words):
    Path("modules").mkdir()
    write(
        "modules/FindCUDAToolkit.cmake",
        f"set(CUDAToolkit_VERSION {cuda})\ninclude(FindPackageHandleStandardArgs)\n"
        "find_package_handle_standard_args(CUDAToolkit REQUIRED_VARS CUDAToolkit_VERSION "
        "VERSION_VAR CUDAToolkit_VERSION)",
    )
    more = f"set(Kokkos_ENABLE_CUDA ON)\nset(CMAKE_MODULE_PATH {Path.cwd()}/modules)" if cuda else ""
    done = configure_with_kokkos(kokkos, more=more)
    assert done.returncode != 0
    assert words in " ".join(done.stderr.split())
