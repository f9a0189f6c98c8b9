"""Compiles the modules that pyproject.toml lists. Run as a script, it brings those in src/ up to date.

With no C compiler, or with SKITTER_NO_EXTENSIONS set, none is built. Any other failure is an error.
"""

import os
import shutil
import sys
import sysconfig
import tempfile
import tomllib
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
SOURCES = ROOT / "src"
SUFFIX = sysconfig.get_config_var("EXT_SUFFIX")
MODULES = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["skitter"]["compiled"]


def build(modules: list[str], folder: Path) -> dict[str, Path]:
    """The files that were built in `folder`, each by its path in the package."""
    if os.environ.get("SKITTER_NO_EXTENSIONS") or not _has_compiler(folder):
        return {}
    from Cython.Build import cythonize
    from setuptools import Extension

    # Not every Python is built with optimisation, and debugging symbols are most of a module's size.
    flags = ["-g0"] if "-O" in os.environ.get("CFLAGS", "") else ["-O3", "-g0"]
    wanted = [Extension(name, [str(_file(name, ".py"))], extra_compile_args=flags) for name in modules]
    options = {"build_dir": str(folder), "include_path": [str(SOURCES)], "language_level": 3, "quiet": True}
    _compile(cythonize(wanted, nthreads=os.cpu_count() or 0, **options), folder)
    paths = [name.replace(".", "/") + SUFFIX for name in modules]
    return {path: folder / path for path in paths}


def update_in_place() -> None:
    # An old file goes first, so that a build that fails cannot leave it to hide its source.
    current = [] if os.environ.get("SKITTER_NO_EXTENSIONS") else list(filter(_is_current, MODULES))
    for file in set(SOURCES.rglob("*" + SUFFIX)) - {_file(name, SUFFIX) for name in current}:
        file.unlink()
    if missing := [name for name in MODULES if name not in current]:
        with tempfile.TemporaryDirectory() as folder:
            built = {}
            try:
                built = build(missing, Path(folder))
            finally:
                # Skitter expects all of them or none.
                for name in () if built else current:
                    _file(name, SUFFIX).unlink()
            for path, file in built.items():
                shutil.copy(file, SOURCES / path)


def stale() -> list[str]:
    """The modules in src/ whose compiled file is older than their source."""
    return [name for name in MODULES if _file(name, SUFFIX).exists() and not _is_current(name)]


def _file(module: str, suffix: str) -> Path:
    return SOURCES / (module.replace(".", "/") + suffix)


def _is_current(module: str) -> bool:
    built, inputs = _file(module, SUFFIX), [_file(module, ".py"), Path(__file__), *SOURCES.rglob("*.pxd")]
    return built.exists() and all(file.stat().st_mtime <= built.stat().st_mtime for file in inputs)


def _has_compiler(folder: Path) -> bool:
    from setuptools import Extension
    from setuptools.errors import BaseError, CCompilerError

    probe = folder / "probe.c"
    probe.write_text("#include <Python.h>\n")
    try:
        _compile([Extension("probe", [str(probe)])], folder)
    except (BaseError, CCompilerError) as error:
        print(
            f"Skitter stays pure Python, which is slower: no C compiler or no Python.h ({error})",
            file=sys.stderr,
        )
        return False
    return True


def _compile(extensions: list[Any], folder: Path) -> None:
    from setuptools import Distribution

    command = Distribution({"ext_modules": extensions}).get_command_obj("build_ext")
    command.build_lib = command.build_temp = str(folder)
    command.parallel = True
    command.ensure_finalized()
    command.run()


if __name__ == "__main__":
    update_in_place()
