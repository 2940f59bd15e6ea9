"""Compile the kernels, whose names start with an underscore, against Python's stable ABI."""

import inspect
import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

# Cython generates this module, to hold the helpers of which each kernel would otherwise compile a copy.
RUNTIME = "pgpref._runtime"
# Under the stable ABI each kernel imports `inspect`, only to read these flags. That is a sixth of a
# connection's first answer, so they are compiled in.
CODE_FLAGS = [(name, str(flag)) for name, flag in vars(inspect).items() if name.startswith("CO_")]
FLAG_IMPORT, NO_IMPORT = b'inspect = PyImport_ImportModule("inspect");', b"inspect = Py_NewRef(Py_None);"

sources = {RUNTIME: Path("plpython/pgpref/_runtime.c")} | {
    ".".join(path.with_suffix("").parts[1:]): path
    # The longest first, so that the cores finish together.
    for path in sorted(Path("plpython").rglob("_[a-z]*.py"), key=lambda path: -path.stat().st_size)
}
kernels = [
    Extension(
        name,
        [str(path)],
        define_macros=[("Py_LIMITED_API", "0x030B0000"), *CODE_FLAGS],
        py_limited_api=True,
        # Fused multiply-adds would make results differ between processors.
        extra_compile_args=["-O3", "-g0", "-Wno-unused", "-ffp-contract=off"],
    )
    for name, path in sources.items()
    # `make build` compiles in place afterwards, and keeps what it can reuse.
    if not os.environ.get("PGPREF_SKIP_KERNELS")
]
kernels = cythonize(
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
)
for generated in [Path(kernel.sources[0]) for kernel in kernels]:
    if FLAG_IMPORT in (code := generated.read_bytes()):
        generated.write_bytes(code.replace(FLAG_IMPORT, NO_IMPORT))
setup(
    ext_modules=kernels,
    options={"build_ext": {"parallel": os.cpu_count()}, "bdist_wheel": {"py_limited_api": "cp311"}},
)
