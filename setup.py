"""Compile the kernels, whose names start with an underscore, against Python's stable ABI."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

# Cython generates this module, to hold the helpers of which each kernel would otherwise compile a copy.
RUNTIME = "pgpref._runtime"

sources = {RUNTIME: Path("plpython/pgpref/_runtime.c")} | {
    ".".join(path.with_suffix("").parts[1:]): path
    # The longest first, so that the cores finish together.
    for path in sorted(Path("plpython").rglob("_[a-z]*.py"), key=lambda path: -path.stat().st_size)
}
kernels = [
    Extension(
        name,
        [str(path)],
        define_macros=[("Py_LIMITED_API", "0x030B0000")],
        py_limited_api=True,
        # Fused multiply-adds would make results differ between processors.
        extra_compile_args=["-O3", "-g0", "-Wno-unused", "-ffp-contract=off"],
    )
    for name, path in sources.items()
    # `make build` compiles in place afterwards, and keeps what it can reuse.
    if not os.environ.get("PGPREF_SKIP_KERNELS")
]
setup(
    ext_modules=cythonize(
        kernels,
        build_dir="build",
        nthreads=os.cpu_count(),
        include_path=["plpython"],
        shared_utility_qualified_name=RUNTIME,
        compiler_directives={
            "boundscheck": False,
            "wraparound": False,
            "cdivision": True,
            "infer_types": True,
            "auto_pickle": False,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count()}, "bdist_wheel": {"py_limited_api": "cp311"}},
)
