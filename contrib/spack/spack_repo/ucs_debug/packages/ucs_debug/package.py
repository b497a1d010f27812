"""The Spack recipe. docs/installing.md says how to use it."""

import os
from typing import List

from spack_repo.builtin.build_systems.autotools import AutotoolsPackage

from spack.package import depends_on, license, requires, variant, version


class UcsDebug(AutotoolsPackage):
    """Explains why an MPI job crashed, hung or lost its network."""

    # The tarball of `make dist`, in the working directory. `spack dev-build` takes a clone instead.
    url = f"file://{os.getcwd()}/ucs-debug-0.1.0.tar.gz"
    manual_download = True

    license("BSD-3-Clause", when="~bfd")
    license("BSD-3-Clause AND GPL-3.0-or-later", when="+bfd")

    version("0.1.0")

    variant("bfd", default=True, description="Ask libbfd where libdw finds no line")
    variant("mpi", default=True, description="Build the MPI layer, which explains hangs")

    requires("platform=linux")
    requires("target=x86_64:", "target=aarch64:")

    depends_on("c", type="build")
    depends_on("gmake", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("autoconf", type="build")
    depends_on("automake", type="build")
    depends_on("libtool", type="build")

    depends_on("elfutils@0.171:")
    depends_on("hwloc@2.1:")
    depends_on("jansson@2.11:")
    depends_on("libdeflate")
    depends_on("libunwind libs=shared")
    depends_on("zlib-api")
    depends_on("zstd")
    depends_on("binutils+libiberty~nls libs=static", when="+bfd")
    depends_on("libiberty+pic", when="~bfd")

    # Only its headers are used, and the layer serves every MPI that has the same ABI.
    depends_on("mpi", when="+mpi", type="build")

    def configure_args(self) -> List[str]:
        mpicc = self.spec["mpi"].mpicc if self.spec.satisfies("+mpi") else "no"

        return [
            *self.with_or_without("bfd"),
            f"--with-mpi={mpicc}",
            "--with-libdeflate",
            "--with-zstd",
            "--without-zydis",  # Spack has no package of it
        ]
