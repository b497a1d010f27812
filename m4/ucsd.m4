# UCSD_MISSING(what, Debian package, RPM package)
AC_DEFUN([UCSD_MISSING],
    [AC_MSG_ERROR([$1 was not found; install $2 (Debian, Ubuntu) or $3 (RHEL, Fedora)])])

# UCSD_TRY_LINK(variable, headers, body, candidates): the first candidate flags that link.
AC_DEFUN([UCSD_TRY_LINK], [
    $1=
    ucsd_saved_libs=$LIBS
    for ucsd_flags in $4; do
        LIBS="$ucsd_flags $ucsd_saved_libs"
        AC_LINK_IFELSE([AC_LANG_PROGRAM([$2], [$3])], [$1=$ucsd_flags; break])
    done
    LIBS=$ucsd_saved_libs
    AC_SUBST([$1])
])

# UCSD_OPTIONAL(option, PREFIX, pkg-config module, what happens without it)
AC_DEFUN([UCSD_OPTIONAL], [
    AC_ARG_WITH([$1], [AS_HELP_STRING([--without-$1], [$4])], [], [with_$1=check])
    AS_IF([test "$with_$1" != no], [PKG_CHECK_MODULES([$2], [$3], [with_$1=yes], [
        AS_IF([test "$with_$1" = yes], [UCSD_MISSING([$3], [$3-dev], [$3-devel])])
        with_$1=no])])
    AC_DEFINE_UNQUOTED([HAVE_$2], [`test "$with_$1" = yes && echo 1 || echo 0`], [Whether $3 is used.])
])

# libbfd's soname changes with each release of binutils, so a static one is preferred.
AC_DEFUN([UCSD_CHECK_BFD], [
    AC_ARG_WITH([bfd], [AS_HELP_STRING([--without-bfd],
        [leave out the libbfd back end, which makes the command GPLv3])], [], [with_bfd=yes])
    have_bfd=0
    have_bfd_set_filename=0
    AS_IF([test "$with_bfd" != no], [
        AC_MSG_CHECKING([for libbfd])
        UCSD_TRY_LINK([BFD_LIBS], [#include <bfd.h>], [bfd_init(); return !bfd_openr("", 0);],
            ["-l:libbfd.a -l:libsframe.a -liberty -lz -lzstd" "-l:libbfd.a -l:libsframe.a -liberty -lz" \
             "-l:libbfd.a -liberty -lz" "-lbfd"])
        AC_MSG_RESULT([${BFD_LIBS:-no}])
        AS_IF([test -z "$BFD_LIBS"], [UCSD_MISSING([libbfd], [binutils-dev], [binutils-devel])])
        have_bfd=1
        dnl Before binutils 2.35 it is missing, or it does not copy the name and returns nothing.
        UCSD_TRY_LINK([ucsd_set_filename_libs], [#include <bfd.h>],
            [return !bfd_set_filename(bfd_openr("", 0), "");], ["$BFD_LIBS"])
        AS_IF([test -n "$ucsd_set_filename_libs"], [have_bfd_set_filename=1])
    ])
    AC_DEFINE_UNQUOTED([HAVE_BFD], [$have_bfd], [Whether the libbfd back end is built.])
    AC_DEFINE_UNQUOTED([HAVE_BFD_SET_FILENAME], [$have_bfd_set_filename],
                       [Whether libbfd has a bfd_set_filename() that copies its argument.])
    AM_CONDITIONAL([HAVE_BFD], [test $have_bfd = 1])
])

# Only its headers are built against; the library is loaded at run time by its soname.
AC_DEFUN([UCSD_CHECK_ZYDIS], [
    AC_ARG_WITH([zydis], [AS_HELP_STRING([--without-zydis],
        [leave out instruction analysis, for code without unwind tables])], [], [with_zydis=check])
    zydis_soname=
    AS_IF([test "$with_zydis" != no], [
        AC_MSG_CHECKING([for Zydis 4])
        ucsd_saved_libs=$LIBS
        LIBS="-lZydis $LIBS"
        AC_LINK_IFELSE(
            [AC_LANG_PROGRAM([#include <Zydis/Zydis.h>], [return ZydisDecoderDecodeFull(0, 0, 0, 0, 0);])],
            [zydis_soname=`$OBJDUMP -p conftest$EXEEXT | sed -n 's/.*NEEDED *\(libZydis.*\)/\1/p'`])
        LIBS=$ucsd_saved_libs
        AC_MSG_RESULT([${zydis_soname:-no}])
    ])
    AS_IF([test -n "$zydis_soname"], [have_zydis=1], [test "$with_zydis" = yes],
          [UCSD_MISSING([Zydis 4], [libzydis-dev], [zydis-devel])], [have_zydis=0])
    AC_DEFINE_UNQUOTED([HAVE_ZYDIS], [$have_zydis], [Whether instruction analysis is built.])
    AC_DEFINE_UNQUOTED([UCSD_ZYDIS_SONAME], ["$zydis_soname"], [What to load for Zydis.])
])

# The layer needs only an MPI's headers. One that is built for an ABI serves every MPI that has it.
AC_DEFUN([UCSD_CHECK_MPIS], [
    AC_ARG_WITH([mpi], [AS_HELP_STRING([--with-mpi=LIST],
        [the mpicc of each MPI to build the layer for; by default those in PATH])], [],
        [with_mpi=check])
    AS_CASE([$with_mpi], [yes|check], [ucsd_wrappers="mpicc mpicc.openmpi mpicc.mpich mpiicc"],
            [no], [ucsd_wrappers=], [ucsd_wrappers=`echo "$with_mpi" | tr ',' ' '`])
    open_mpi_wrapper=
    mpich_wrapper=
    for ucsd_wrapper in $ucsd_wrappers; do
        AC_MSG_CHECKING([the MPI of $ucsd_wrapper])
        ucsd_flags=`$ucsd_wrapper -show 2>/dev/null | tr ' ' '\n' | tr -d '"' | sed -n 's/^-I/-isystem /p' | tr '\n' ' '`
        ucsd_saved_cppflags=$CPPFLAGS
        CPPFLAGS="$ucsd_flags $CPPFLAGS"
        ucsd_family=none
        AS_IF([$ucsd_wrapper -show >/dev/null 2>&1], [
            AC_COMPILE_IFELSE([AC_LANG_PROGRAM([#include <mpi.h>],
                [[char abi_40[OMPI_MAJOR_VERSION >= 3 && OMPI_MAJOR_VERSION <= 5 ? 1 : -1];]])],
                [ucsd_family="Open MPI"])
            AC_COMPILE_IFELSE([AC_LANG_PROGRAM([#include <mpi.h>],
                [[char abi_12[MPICH_NUMVERSION >= 30100000 && MPI_COMM_WORLD == 0x44000000 ? 1 : -1];]])],
                [ucsd_family=MPICH])
        ])
        CPPFLAGS=$ucsd_saved_cppflags
        AC_MSG_RESULT([$ucsd_family])
        AS_CASE([$ucsd_family:$with_mpi],
            [Open*], [AS_IF([test -z "$open_mpi_wrapper"],
                            [open_mpi_wrapper=$ucsd_wrapper; OPEN_MPI_CPPFLAGS=$ucsd_flags])],
            [MPICH*], [AS_IF([test -z "$mpich_wrapper"],
                             [mpich_wrapper=$ucsd_wrapper; MPICH_CPPFLAGS=$ucsd_flags])],
            [none:yes|none:check], [],
            [AC_MSG_ERROR([$ucsd_wrapper is not of Open MPI 3 to 5, nor of MPICH 3.1 or later])])
    done
    AS_IF([test "$with_mpi" = yes && test -z "$open_mpi_wrapper$mpich_wrapper"],
          [UCSD_MISSING([an MPI], [libopenmpi-dev], [openmpi-devel])])
    AC_SUBST([OPEN_MPI_CPPFLAGS])
    AC_SUBST([MPICH_CPPFLAGS])
    AM_CONDITIONAL([HAVE_OPEN_MPI], [test -n "$open_mpi_wrapper"])
    AM_CONDITIONAL([HAVE_MPICH], [test -n "$mpich_wrapper"])
])
