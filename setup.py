"""Build the Cython modules.

A module whose source holds the line ``# build: per SIMD level`` is translated to C once and
compiled once per level, into ``<package>/_<level>/``. Its package puts the folder that suits the
processor on its import path (see ``boostcore/engine/runtime/simd_level.py``).

``BOOSTCORE_BUILD=native`` builds only this machine's level, which halves the time (``make demo``).
``BOOSTCORE_SANITIZE=<level>`` builds that level alone, with run-time checks (``make sanitize``).
"""

import multiprocessing
import os
import platform
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CCompilerError

PER_LEVEL_MARK = "# build: per SIMD level"
OPENMP_MODULE = "boostcore.engine.runtime.threads"
HEADER_FOLDERS = ["boostcore/engine/runtime", "boostcore/engine/simd"]
HEADERS = sorted(path for folder in HEADER_FOLDERS for path in Path(folder).glob("*.h"))
GENERATED = Path("build/generated")
SANITIZED_LEVEL = os.environ.get("BOOSTCORE_SANITIZE")
IS_NATIVE = os.environ.get("BOOSTCORE_BUILD") == "native"

# Fused multiply-add stays off: every level must round alike.
COMMON_FLAGS = {
    "gcc": [
        "-O3",
        "-g0",
        "-ffp-contract=off",
        "-fno-math-errno",
        "-fno-trapping-math",
        "-fno-strict-aliasing",
        "-fwrapv",
    ],
    "msvc": ["/O2", "/fp:precise", "/std:c11"],
}
# These follow the common flags, and so override them.
SANITIZER_FLAGS = [
    "-fsanitize=address,undefined,float-cast-overflow",
    "-fno-omit-frame-pointer",
    "-fno-wrapv",
    "-Og",
    "-g1",
]
AVX2_FLAGS = ["-mavx2", "-mbmi", "-mbmi2", "-mpopcnt"]
AVX512_FLAGS = ["-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl", "-mprefer-vector-width=512"]
LEVEL_FLAGS = {
    "portable": {"gcc": [], "msvc": []},
    "avx2": {"gcc": AVX2_FLAGS, "msvc": ["/arch:AVX2"]},
    "avx512": {"gcc": AVX2_FLAGS + AVX512_FLAGS, "msvc": ["/arch:AVX512"]},
}
# Apple's clang understands OpenMP's pragmas, but has no runtime and refuses a plain -fopenmp.
APPLE_OPENMP = ["-Xpreprocessor", "-fopenmp"]
# Homebrew keeps libomp off the compiler's paths. These are its folders on Arm and on Intel.
HOMEBREW_LIBOMP = ["/opt/homebrew/opt/libomp", "/usr/local/opt/libomp"]
# Intel's first AVX-512 processors decode a loop anew on each pass if a jump in it touches a 32-byte
# boundary. Without padding, a kernel's speed would change with any edit that moves it.
JUMP_PADDING = ["-Wa,-mbranches-within-32B-boundaries"]
OPENMP_PROBE = "#include <omp.h>\nint main(void) { return omp_get_max_threads() < 1; }\n"
LEVEL_PROBE = '#include "processor.h"\nint main(void) { return detect_level(); }\n'
SERIAL_NOTICE = """
******************************************************************************
boostcore: this compiler has no OpenMP, so the build will run on one thread.
Install OpenMP (libgomp or libomp) and reinstall to use every core.
On macOS: brew install libomp
******************************************************************************
"""
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": bool(SANITIZED_LEVEL),
    "wraparound": False,
    "cdivision": True,
    "initializedcheck": bool(SANITIZED_LEVEL),
    "auto_pickle": False,
}


def simd_levels():
    """Return the levels that the target architecture can run."""
    if SANITIZED_LEVEL:
        return [SANITIZED_LEVEL]
    universal = "universal" in sysconfig.get_platform() and "ARCHFLAGS" not in os.environ
    crossed = "arm64" in os.environ.get("ARCHFLAGS", "")
    if platform.machine().lower() in ("x86_64", "amd64") and not universal and not crossed:
        return list(LEVEL_FLAGS)
    return ["portable"]


def libomp_prefixes() -> list[Path]:
    """Return the folders of a Mac that hold LLVM's OpenMP runtime, best first.

    Conda's comes before Homebrew's, since the other packages of its environment load that one.
    """
    folders = [sys.base_prefix, os.environ.get("CONDA_PREFIX")]
    with suppress(OSError, subprocess.CalledProcessError):
        folders.append(subprocess.check_output(["brew", "--prefix", "libomp"], text=True).strip())
    prefixes = dict.fromkeys(Path(folder) for folder in (*folders, *HOMEBREW_LIBOMP) if folder)
    needed = ("include/omp.h", "lib/libomp.dylib")
    return [prefix for prefix in prefixes if all((prefix / name).exists() for name in needed)]


def openmp_candidates(family: str) -> Iterator[tuple[list[str], list[str]]]:
    """Yield pairs of compile flags and link flags that may give OpenMP, best first."""
    if family == "msvc":
        yield ["/openmp"], []
        return
    yield ["-fopenmp"], ["-fopenmp"]
    yield APPLE_OPENMP, ["-lomp"]  # wherever CPPFLAGS and LDFLAGS point
    if sys.platform == "darwin":
        for prefix in libomp_prefixes():
            include, lib = prefix / "include", prefix / "lib"
            yield [*APPLE_OPENMP, f"-I{include}"], [f"-L{lib}", f"-Wl,-rpath,{lib}", "-lomp"]


def c_extension(name, source, depends, level=None):
    """Describe one shared library. One without a level serves all of them."""
    extension = Extension(
        name,
        [source.as_posix()],
        # This file holds the flags, so a change to it rebuilds everything.
        depends=["setup.py", *(path.as_posix() for path in (*depends, *HEADERS))],
        include_dirs=[numpy.get_include(), *HEADER_FOLDERS],
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_1_23_API_VERSION")],
    )
    extension.level = level
    return extension


def extensions():
    """Translate every Cython module and list the libraries to compile."""
    sources = sorted(Path("boostcore").rglob("*.pyx"))
    translated = cythonize(
        [source.as_posix() for source in sources],
        build_dir=GENERATED.as_posix(),
        compiler_directives=DIRECTIVES,
        # Python spawns on macOS and Windows, where Cython's worker processes are untested.
        nthreads=0 if multiprocessing.get_start_method() == "spawn" else os.cpu_count(),
    )
    for source, module in zip(sources, translated, strict=True):
        generated = Path(module.sources[0])
        if PER_LEVEL_MARK not in source.read_text(encoding="utf-8"):
            yield c_extension(module.name, generated, [])
            continue
        package, _, stem = module.name.rpartition(".")
        for level in simd_levels():
            # Each level needs a source file of its own, or their object files would collide.
            wrapper = generated.with_name(f"{stem}_{level}.c")
            if not wrapper.exists():
                wrapper.write_text(f'#include "{generated.name}"\n', encoding="utf-8")
            yield c_extension(f"{package}._{level}.{stem}", wrapper, [generated], level)


class BuildExtensions(build_ext):
    """Add the flags that depend on the compiler."""

    def finalize_options(self):
        super().finalize_options()
        self.parallel = self.parallel or os.cpu_count()

    def build_extensions(self):
        family = "msvc" if self.compiler.compiler_type == "msvc" else "gcc"
        compile_flags, link_flags = self.find_openmp(family)
        if IS_NATIVE:
            own = self.find_level()
            self.extensions = [it for it in self.extensions if it.level in (None, own)]
        padding = self.find_padding() if family == "gcc" and "avx512" in simd_levels() else []
        checks = SANITIZER_FLAGS if SANITIZED_LEVEL else []
        for extension in self.extensions:
            flags = COMMON_FLAGS[family] + LEVEL_FLAGS[extension.level or "portable"][family]
            extension.extra_compile_args = flags + checks
            extension.extra_link_args = list(checks)
            if extension.level == "avx512":
                extension.extra_compile_args += padding
            if extension.name == OPENMP_MODULE:
                extension.extra_compile_args += compile_flags
                extension.extra_link_args += link_flags
        super().build_extensions()

    def copy_extensions_to_source(self):
        for extension in self.extensions:
            Path(*extension.name.split(".")[:-1]).mkdir(exist_ok=True)
        super().copy_extensions_to_source()

    def find_openmp(self, family):
        """Return the first flags with which an OpenMP program builds, or none."""
        for compile_flags, link_flags in openmp_candidates(family):
            with suppress(CCompilerError), self.program(OPENMP_PROBE, compile_flags, link_flags):
                return compile_flags, link_flags
        print(SERIAL_NOTICE, file=sys.stderr)
        return [], []

    def find_padding(self):
        """Return the flags that pad jumps, if the assembler has them."""
        with suppress(CCompilerError), self.program(LEVEL_PROBE, JUMP_PADDING, []):
            return JUMP_PADDING
        return []

    def find_level(self):
        """Return the best SIMD level that this machine runs."""
        with self.program(LEVEL_PROBE, [], []) as probe:
            return list(LEVEL_FLAGS)[subprocess.run([probe], check=False).returncode]

    @contextmanager
    def program(self, text, compile_flags, link_flags):
        """Build a C program in a temporary folder, and give its path."""
        if self.compiler.compiler_type != "msvc":
            # setuptools links libraries with these flags, but not programs.
            link_flags = [*shlex.split(os.environ.get("LDFLAGS", "")), *link_flags]
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, "probe.c")
            source.write_text(text, encoding="utf-8")
            objects = self.compiler.compile(
                [str(source)], folder, include_dirs=HEADER_FOLDERS, extra_postargs=compile_flags
            )
            self.compiler.link_executable(objects, "probe", folder, extra_postargs=link_flags)
            yield self.compiler.executable_filename("probe", output_dir=folder)


if __name__ == "__main__":
    setup(ext_modules=list(extensions()), cmdclass={"build_ext": BuildExtensions})
