# For Fedora, and RHEL 8 or later with EPEL. From the tarball of `make dist`:
#
#   rpmbuild -tb ucs-debug-VERSION.tar.gz [--without mpi] [--with zydis]
%bcond_without mpi
%bcond_with zydis

# Where those distributions keep each MPI, outside PATH.
%{!?mpi_wrappers:%global mpi_wrappers %{_libdir}/openmpi/bin/mpicc,%{_libdir}/mpich/bin/mpicc}

# Only the two libraries that have headers are for other packages to use.
%global __provides_exclude_from ^%{_libdir}/(ucs-debug/|libucs-debug-mpi-).*$
%global __requires_exclude_from ^%{_libdir}/ucs-debug/.*$

Name:           ucs-debug
Version:        0.1.0
Release:        1%{?dist}
Summary:        Explains why an MPI job crashed, hung or lost its network
# The command contains libbfd.
License:        BSD-3-Clause AND GPL-3.0-or-later
Source0:        %{name}-%{version}.tar.gz
ExclusiveArch:  x86_64 aarch64

BuildRequires:  binutils-devel
BuildRequires:  gcc
BuildRequires:  make
BuildRequires:  pkgconfig(hwloc) >= 2.1
BuildRequires:  pkgconfig(jansson) >= 2.11
BuildRequires:  pkgconfig(libdw) >= 0.171
BuildRequires:  pkgconfig(libunwind-generic)
BuildRequires:  pkgconfig(libzstd)
BuildRequires:  pkgconfig(zlib)
%if %{with mpi}
BuildRequires:  mpich-devel
BuildRequires:  openmpi-devel
%endif

# These two are loaded at run time, so rpm does not find them by itself.
Requires:       libunwind%{?_isa}
%if %{with zydis}
BuildRequires:  zydis-devel >= 4
Requires:       zydis%{?_isa}
%endif
Suggests:       gdb

%description
One report for the whole job: which rank failed first, at which source line,
probably why, and what all the others were doing. It needs no recompilation,
daemon or root, and it stands in for the debug subsystem of UCX.

%package devel
Summary:        Headers of the debug and unwinding libraries of ucs-debug
License:        BSD-3-Clause
Requires:       %{name}%{?_isa} = %{version}-%{release}

%description devel
For programs that call the debug API of UCX, or the unwinder of ucs-debug.

%prep
%autosetup

%build
%configure \
    --with-mpi=%{?with_mpi:%{mpi_wrappers}}%{!?with_mpi:no} \
    --with-zydis=%{?with_zydis:yes}%{!?with_zydis:no}
%make_build

%install
%make_install
rm %{buildroot}%{_libdir}/*.la

%check
%{buildroot}%{_bindir}/ucs-debug --version
test/check-glibc-versions.sh %{buildroot}%{_libdir}/libucs-debug*.so

%files
%license LICENSE
%doc README.md
%{_bindir}/ucs-debug
# The name without a version is the one that is preloaded.
%{_libdir}/libucs-debug.so*
%{_libdir}/libucs-debug-mpi-*.so
%{_libdir}/libucs-debug-unwind.so.*
%{_libdir}/ucs-debug/
%{_datadir}/bash-completion/completions/ucs-debug
%{_datadir}/modulefiles/ucs-debug
%{_datadir}/ucs-debug/
%{_mandir}/man1/*

%files devel
%{_includedir}/ucs-debug/
%{_libdir}/libucs-debug-unwind.so
%{_libdir}/pkgconfig/*.pc
%{_mandir}/man3/*

%changelog
* Sat Dec 26 2026 The ucs-debug project <ucs-debug@packages.invalid> - 0.1.0-1
- The first package
