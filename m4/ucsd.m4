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

# UCSD_SONAME(variable, flags, part of the name): for a library that is loaded at run time.
AC_DEFUN([UCSD_SONAME], [
    $1=
    ucsd_saved_libs=$LIBS
    LIBS="-Wl,--no-as-needed $2 $LIBS"
    AC_LINK_IFELSE([AC_LANG_PROGRAM],
        [$1=`$OBJDUMP -p conftest$EXEEXT | sed -n "s/.*NEEDED *\(.*$3.*\)/\1/p"`])
    LIBS=$ucsd_saved_libs
])

# Some toolchains turn on features by default that need the loader of glibc 2.36 or later.
# Only LIBS comes after the LDFLAGS in which a distribution may do the same.
AC_DEFUN([UCSD_CHECK_OLD_LOADER], [
    for ucsd_option in nopack-relative-relocs nomark-plt; do
        UCSD_TRY_LINK([ucsd_accepted], [], [], ["-Wl,--fatal-warnings,-z,$ucsd_option"])
        AS_IF([test -n "$ucsd_accepted"], [LIBS="$LIBS -Wl,-z,$ucsd_option"])
    done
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
        AC_COMPILE_IFELSE([AC_LANG_PROGRAM([#include <Zydis/Zydis.h>], [(void)ZydisDecoderDecodeFull;])],
                          [UCSD_SONAME([zydis_soname], [-lZydis], [Zydis])])
        AC_MSG_RESULT([${zydis_soname:-no}])
    ])
    AS_IF([test -n "$zydis_soname"], [have_zydis=1], [test "$with_zydis" = yes],
          [UCSD_MISSING([Zydis 4], [libzydis-dev], [zydis-devel])], [have_zydis=0])
    AC_DEFINE_UNQUOTED([HAVE_ZYDIS], [$have_zydis], [Whether instruction analysis is built.])
    AC_DEFINE_UNQUOTED([UCSD_ZYDIS_SONAME], ["$zydis_soname"], [What to load for Zydis.])
])
