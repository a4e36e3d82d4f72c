"""Builds the compile path with mypyc. An editable install stays plain Python, as does one with LANEWISE_NATIVE=0."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from setuptools import setup
from setuptools.command.build_ext import build_ext

SOURCE = Path("src/lanewise")
NATIVE = ["support", "ir", "analysis", "syntax", "rewrite", "combine", "legalize", "regalloc", "targets", "mc"]
# Rule data is mostly lambdas, which cost mypyc a class each and run too seldom to gain.
PLAIN = ["__init__.py", "hints.py", "errors.py", "checker.py", "*_rules.py"]


def native_sources():
    files = [file for package in NATIVE for file in sorted((SOURCE / package).rglob("*.py"))]
    return [str(file) for file in files if not any(file.match(pattern) for pattern in PLAIN)]


class ParallelBuild(build_ext):
    """setuptools compiles the files of one extension one after another."""

    def build_extensions(self):
        serial = self.compiler.compile

        def compile_each(sources, **options):
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                return [made for objects in pool.map(lambda one: serial([one], **options), sources) for made in objects]

        self.compiler.compile = compile_each
        super().build_extensions()


def extensions():
    if "bdist_wheel" not in sys.argv or os.environ.get("LANEWISE_NATIVE") == "0":
        return []
    from mypyc.build import mypycify

    made = mypycify(
        ["--config-file=mypyc.ini", *native_sources()],
        opt_level="1",
        debug_level="0",
        multi_file=True,
        group_name="lanewise.native",
    )
    made[0].include_dirs.append("build/lanewise")  # mypyc forgets where it put the headers of a group in a package
    return made


setup(ext_modules=extensions(), cmdclass={"build_ext": ParallelBuild})
