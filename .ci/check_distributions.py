"""Check that the sdist and the wheel in a folder hold what they must, and nothing else."""

import sys
import sysconfig
import tarfile
import zipfile
from pathlib import Path

from boostcore.engine.runtime.simd_level import SIMD_LEVELS

PER_LEVEL_MARK = "# build: per SIMD level"


def sources(*patterns: str) -> set[str]:
    """List the package's files in the checkout."""
    return {path.as_posix() for pattern in patterns for path in Path("boostcore").rglob(pattern)}


def libraries(levels: tuple[str, ...]) -> set[str]:
    """List the shared libraries that the Cython modules compile to."""
    paths = []
    for source in map(Path, sources("*.pyx")):
        name = source.stem + sysconfig.get_config_var("EXT_SUFFIX")
        if PER_LEVEL_MARK in source.read_text(encoding="utf-8"):
            paths += [source.parent / f"_{level}" / name for level in levels]
        else:
            paths.append(source.parent / name)
    return {path.as_posix() for path in paths}


def differences(archive: Path, held: set[str], expected: set[str]) -> list[str]:
    """Describe each file that is absent or surplus."""
    absent = [f"{archive.name} lacks {name}" for name in sorted(expected - held)]
    return absent + [f"{archive.name} should not hold {name}" for name in sorted(held - expected)]


def main(folder: Path) -> None:
    """Exit with the list of faults, if there are any."""
    (sdist,), (wheel,) = folder.glob("*.tar.gz"), folder.glob("*.whl")
    in_both = sources("*.py", "*.pyi", "py.typed", "*.html", "*.css")

    with tarfile.open(sdist) as tar:
        names = {member.name.partition("/")[2] for member in tar if member.isfile()}
    held = {name for name in names if name.startswith("boostcore/") or name.endswith(".c")}
    faults = differences(sdist, held, in_both | sources("*.pyx", "*.pxd", "*.h"))

    with zipfile.ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}
    levels = SIMD_LEVELS if wheel.stem.endswith(("x86_64", "amd64")) else SIMD_LEVELS[:1]
    faults += differences(wheel, held, in_both | libraries(levels))

    if faults:
        sys.exit("\n".join(faults))
    print(f"{sdist.name} and {wheel.name} are complete")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
