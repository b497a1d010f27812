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
