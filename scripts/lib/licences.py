"""Copies a repaired wheel, adding the licences of what it bundles or has compiled in.

licences.py WHEEL BUILD_FOLDER OUTPUT_FOLDER
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from importlib.metadata import files
from pathlib import Path

# For each library that leaves no file of its own: an entry of CMake's cache, and a file of the library below that.
COMPILED_IN = {
    "kokkos": ("Kokkos_DIR", "KokkosConfig.cmake"),
    "fmt": ("fmt_DIR", "fmt-config.cmake"),
    "cli11": ("CLI11_DIR", "CLI11Config.cmake"),
    "tomlplusplus": ("tomlplusplus_DIR", "tomlplusplusConfig.cmake"),
    "xxhash": ("XXHASH_INCLUDE_DIR", "xxhash.h"),
    "hdf5": ("HDF5_C_LIBRARY_hdf5", ""),
    "gcc": ("CMAKE_C_COMPILER", ""),
}


def output_of(*command: str | Path) -> str:
    if shutil.which(command[0]) is None:
        return ""
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


def candidates(name: str, file: Path) -> Iterator[Path]:
    """Where the package that holds the file may keep its licence: conda's, dpkg's, rpm's, or one installed by hand."""
    for prefix in file.parents:
        for record in (prefix / "conda-meta").glob("*.json"):
            package = json.loads(record.read_text())
            if str(file.relative_to(prefix)) in package["files"]:
                yield from Path(package["extracted_package_dir"], "info/licenses").rglob("*")
                yield from (prefix / own for own in package["files"] if own.startswith("share/licenses/"))
                return
    if owner := output_of("dpkg-query", "--search", f"*{str(file).removeprefix('/usr')}").partition(":")[0]:
        yield Path("/usr/share/doc", owner, "copyright")
    yield from map(Path, output_of("rpm", "--query", "--licensefiles", "--file", file).splitlines())
    for prefix in file.parents:
        yield from (prefix / "share/doc" / name).glob("LICENSE*")
        if name == "libcudart":
            yield prefix / "EULA.txt"


def origins(package: Path, build: Path) -> dict[str, Path]:
    """A file of each library that the unpacked wheel holds code of."""
    cache = dict(re.findall(r"^(\w+):\w+=(.*)$", (build / "CMakeCache.txt").read_text(), flags=re.MULTILINE))
    found = {name: Path(cache.get(entry, ""), file).resolve() for name, (entry, file) in COMPILED_IN.items()}
    linked = [Path(path).resolve() for path in re.findall(r"=> (/.*) \(", output_of("ldd", build / "everypair"))]
    for library in package.glob("everypair.libs/*"):
        original = re.sub(r"-[0-9a-f]{8}(?=\.)", "", library.name)
        name = "kokkos" if "kokkos" in original else original.partition(".")[0]
        found[name] = next((path for path in linked if path.name.startswith(original)), library)
    return found


def main(wheel: Path, build: Path, output: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run([sys.executable, "-m", "wheel", "unpack", wheel, "--dest", scratch], check=True)
        (package,) = Path(scratch).iterdir()
        licences = {name: list(candidates(name, file)) for name, file in origins(package, build).items()}
        licences["nanobind"] = [Path(str(file.locate())) for file in files("nanobind") or [] if "LICENSE" in file.name]
        # GCC's libraries come with only their exception to it.
        licences["gcc"].append(Path("/usr/share/common-licenses/GPL-3"))
        for name, paths in licences.items():
            folder = next(package.glob("*.dist-info")) / "licenses" / name
            for path in filter(Path.is_file, paths):
                folder.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, folder / path.name)
            if not folder.exists():
                print(
                    f"everypair: warning: found no licence of {name}; add it before you share the wheel",
                    file=sys.stderr,
                )
        subprocess.run([sys.executable, "-m", "wheel", "pack", package, "--dest-dir", output], check=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
