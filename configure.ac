AC_INIT([ucs-debug], [0.1.0])
AC_CONFIG_SRCDIR([src/api/ucs-debug/debug.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AC_CANONICAL_HOST
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AS_CASE([$host], [x86_64-*linux-gnu*|aarch64-*linux-gnu*], [],
        [AC_MSG_ERROR([ucs-debug runs on x86-64 and aarch64 Linux with glibc, not on $host])])
AM_CONDITIONAL([ARCH_X86_64], [test "$host_cpu" = x86_64])
AM_CONDITIONAL([ARCH_AARCH64], [test "$host_cpu" = aarch64])

AC_PROG_CC
dnl Link-time optimization would bind the libraries to this machine's glibc; see old-glibc-stub.sh.
AS_CASE([$CFLAGS], [*-flto*], [CFLAGS="$CFLAGS -fno-lto"])
AM_CONDITIONAL([CROSS_COMPILING], [test "$cross_compiling" = yes])
: "${CXXFLAGS=-O0}" # C++ is only for the tests, which build faster so
AC_PROG_CXX
AM_PROG_AS
AM_PROG_AR
LT_INIT([disable-static])
PKG_PROG_PKG_CONFIG

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

dnl These are in libc itself from glibc 2.34 on.
AC_SEARCH_LIBS([dlopen], [dl])
AC_SEARCH_LIBS([pthread_key_create], [pthread])
AC_SEARCH_LIBS([openpty], [util])
UCSD_CHECK_OLD_LOADER

PKG_CHECK_MODULES([LIBDW], [libdw >= 0.171 libelf], [],
                  [UCSD_MISSING([libdw], [libdw-dev], [elfutils-devel])])
PKG_CHECK_MODULES([ZLIB], [zlib], [], [UCSD_MISSING([zlib], [zlib1g-dev], [zlib-devel])])
PKG_CHECK_MODULES([JANSSON], [jansson >= 2.11], [],
                  [UCSD_MISSING([jansson], [libjansson-dev], [jansson-devel])])
PKG_CHECK_MODULES([HWLOC], [hwloc >= 2.1], [], [UCSD_MISSING([hwloc], [libhwloc-dev], [hwloc-devel])])
PKG_CHECK_MODULES([LIBUNWIND], [libunwind-generic], [],
                  [UCSD_MISSING([libunwind], [libunwind-dev], [libunwind-devel])])
UCSD_SONAME([libunwind_soname], [$LIBUNWIND_LIBS], [unwind-$host_cpu])
AS_IF([test -z "$libunwind_soname"],
      [UCSD_MISSING([a shared libunwind-$host_cpu], [libunwind-dev], [libunwind-devel])])
AC_DEFINE_UNQUOTED([UCSD_LIBUNWIND_SONAME], ["$libunwind_soname"], [What to load for libunwind.])
PKG_CHECK_VAR([LIBUNWIND_DIR], [libunwind-generic], [libdir])
AC_DEFINE_UNQUOTED([UCSD_LIBUNWIND_DIR], ["$LIBUNWIND_DIR"],
                   [Where to look for libunwind if the loader does not find it.])

UCSD_TRY_LINK([IBERTY_LIBS], [char *cplus_demangle_v3(const char *, int);],
              [return !cplus_demangle_v3("", 0);], [-liberty])
AS_IF([test -z "$IBERTY_LIBS"], [UCSD_MISSING([libiberty], [libiberty-dev], [binutils-devel])])

UCSD_OPTIONAL([libdeflate], [LIBDEFLATE], [libdeflate], [inflate debug sections with zlib, which is slower])
UCSD_OPTIONAL([zstd], [ZSTD], [libzstd], [leave zstd debug sections to libdw and libbfd])
UCSD_CHECK_BFD
UCSD_CHECK_ZYDIS
UCSD_CHECK_MPIS

PKG_CHECK_MODULES([GTEST], [gmock gtest], [have_gtest=yes], [have_gtest=no])
AM_CONDITIONAL([HAVE_GTEST], [test $have_gtest = yes])

AC_CONFIG_FILES([Makefile ucs-debug.pc:src/api/ucs-debug.pc.in
                 ucs-debug-unwind.pc:src/api/ucs-debug-unwind.pc.in])
AC_OUTPUT

AS_IF([test $have_gtest = no], [have_gtest="no (install libgtest-dev and libgmock-dev)"])
libunwind_version=`$PKG_CONFIG --modversion libunwind-generic`
libdw_version=`$PKG_CONFIG --modversion libdw`
jansson_version=`$PKG_CONFIG --modversion jansson`
AC_MSG_NOTICE([

  ucs-debug $PACKAGE_VERSION, to be installed in $prefix

  Compiler              $CC $CFLAGS $WERROR
  Tables                libunwind $libunwind_version
  Code without tables   ${zydis_soname:-no (install libzydis-dev)}
  Lines, by libdw       $libdw_version
  Lines, by libbfd      ${BFD_LIBS:-no}
  Inflating sections    zlib, libdeflate: $with_libdeflate, zstd: $with_zstd
  MPI layer, Open MPI   ${open_mpi_wrapper:-no}
  MPI layer, MPICH      ${mpich_wrapper:-no}
  MPI layer, MPI 5 ABI  yes
  JSON                  jansson $jansson_version
  Tests                 $have_gtest
])
