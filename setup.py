"""Compile the kernels, whose names start with an underscore, against Python's stable ABI."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

kernels = [
    Extension(
        ".".join(path.with_suffix("").parts[1:]),
        [str(path)],
        define_macros=[("Py_LIMITED_API", "0x030B0000")],
        py_limited_api=True,
        # Fused multiply-adds would make results differ between processors.
        extra_compile_args=["-O3", "-g0", "-Wno-unused", "-ffp-contract=off"],
    )
    for path in sorted(Path("plpython").rglob("_[a-z]*.py"))
    # `make build` compiles in place afterwards, and keeps what it can reuse.
    if not os.environ.get("PGPREF_SKIP_KERNELS")
]
setup(
    ext_modules=cythonize(
        kernels,
        build_dir="build",
        nthreads=os.cpu_count(),
        include_path=["plpython"],
        compiler_directives={
            "boundscheck": False,
            "wraparound": False,
            "cdivision": True,
            "infer_types": True,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count()}, "bdist_wheel": {"py_limited_api": "cp311"}},
)
