# The layer needs only an MPI's headers. One that is built for an ABI serves every MPI that has it.

# UCSD_TRY_MPI(NAME, COMMAND): sets ucsd_family for the MPI whose compiler flags COMMAND prints.
# The first MPI of each family is the one that is built for.
AC_DEFUN([UCSD_TRY_MPI], [
    AC_MSG_CHECKING([the MPI of $1])
    ucsd_family=none
    AS_IF([ucsd_flags=`$2 2>/dev/null`], [
        ucsd_flags=`echo " $ucsd_flags" | tr ' ' '\n' | tr -d '"' | sed -n 's/^-I/-isystem /p' | tr '\n' ' '`
        ucsd_saved_cppflags=$CPPFLAGS
        CPPFLAGS="$ucsd_flags $CPPFLAGS"
        AC_COMPILE_IFELSE([AC_LANG_PROGRAM([#include <mpi.h>],
            [[char is_recent[OMPI_MAJOR_VERSION >= 3 ? 1 : -1];]])],
            [ucsd_family="Open MPI"])
        AC_COMPILE_IFELSE([AC_LANG_PROGRAM([#include <mpi.h>],
            [[char is_recent[MPICH_NUMVERSION >= 30100000 && MPI_COMM_WORLD == 0x44000000 ? 1 : -1];]])],
            [ucsd_family=MPICH])
        CPPFLAGS=$ucsd_saved_cppflags
    ])
    AC_MSG_RESULT([$ucsd_family])
    AS_CASE([$ucsd_family:$open_mpi_wrapper], [Open*:], [open_mpi_wrapper=$1; OPEN_MPI_CPPFLAGS=$ucsd_flags])
    AS_CASE([$ucsd_family:$mpich_wrapper], [MPICH:], [mpich_wrapper=$1; MPICH_CPPFLAGS=$ucsd_flags])
])

AC_DEFUN([UCSD_CHECK_MPIS], [
    AC_REQUIRE([PKG_PROG_PKG_CONFIG])
    AC_ARG_WITH([mpi], [AS_HELP_STRING([--with-mpi=LIST],
        [the mpicc of each MPI to build the layer for; by default those in PATH, and then those that
         pkg-config knows])], [], [with_mpi=check])

    # In a cross build, the wrappers in PATH are not the target's.
    ucsd_wrappers=
    ucsd_packages=
    AS_CASE([$with_mpi:$cross_compiling],
        [yes:yes|check:yes], [ucsd_packages="ompi-c mpich"],
        [yes:*|check:*], [ucsd_wrappers="mpicc mpicc.openmpi mpicc.mpich mpiicc"; ucsd_packages="ompi-c mpich"],
        [no:*], [],
        [ucsd_wrappers=`echo "$with_mpi" | tr ',' ' '`])
    open_mpi_wrapper=
    mpich_wrapper=
    for ucsd_wrapper in $ucsd_wrappers; do
        UCSD_TRY_MPI([$ucsd_wrapper], [$ucsd_wrapper -show])
        AS_CASE([$ucsd_family:$with_mpi], [none:yes|none:check], [],
            [none:*], [AC_MSG_ERROR([$ucsd_wrapper is not of Open MPI 3 or later, nor of MPICH 3.1 or later])])
    done
    for ucsd_package in $ucsd_packages; do
        AS_CASE([$ucsd_package:$open_mpi_wrapper:$mpich_wrapper], [ompi-c::*|mpich:*:],
            [UCSD_TRY_MPI([$ucsd_package.pc], [${PKG_CONFIG:-false} --cflags $ucsd_package])])
    done
    AS_IF([test "$with_mpi" = yes && test -z "$open_mpi_wrapper$mpich_wrapper"],
          [UCSD_MISSING([an MPI], [libopenmpi-dev], [openmpi-devel])])
    AC_SUBST([OPEN_MPI_CPPFLAGS])
    AC_SUBST([MPICH_CPPFLAGS])
    AM_CONDITIONAL([HAVE_OPEN_MPI], [test -n "$open_mpi_wrapper"])
    AM_CONDITIONAL([HAVE_MPICH], [test -n "$mpich_wrapper"])
])
