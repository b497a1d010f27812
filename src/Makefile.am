# The libraries: everything that may enter a user's process.
pkginclude_HEADERS = \
	%D%/api/ucs-debug/debug.h \
	%D%/api/ucs-debug/status.h \
	%D%/api/ucs-debug/unwind.h

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = ucs-debug.pc ucs-debug-unwind.pc

# libcommon is what both the preloaded library and the command need.
noinst_LTLIBRARIES += libbase.la libunwinder.la libremote.la libcommon.la
libunwinder_la_SOURCES =
libremote_la_SOURCES =
libcommon_la_SOURCES =

lib_LTLIBRARIES = libucs-debug.la libucs-debug-unwind.la

# A library that links libold-glibc.la, with OLD_GLIBC_LDFLAGS, loads on any glibc from 2.17 on.
noinst_LTLIBRARIES += libold-glibc.la
libold_glibc_la_SOURCES = src/base/old_glibc.c
libold_glibc_la_LIBADD = -ldl -lpthread
EXTRA_libold_glibc_la_DEPENDENCIES = old-glibc/libdl.so old-glibc/libpthread.so
# A plain -L would be recorded in the installed .la files.
OLD_GLIBC_LDFLAGS = -Wc,-Lold-glibc
EXTRA_DIST += src/base/old-glibc-stub.sh
CLEANFILES += $(EXTRA_libold_glibc_la_DEPENDENCIES)

make_stub = $(MKDIR_P) $(@D) && CC='$(CC)' OBJDUMP='$(OBJDUMP)' $(SHELL) $<

old-glibc/libdl.so: src/base/old-glibc-stub.sh
	$(AM_V_GEN)$(make_stub) libdl.so.2 '^dl' $@

old-glibc/libpthread.so: src/base/old-glibc-stub.sh
	$(AM_V_GEN)$(make_stub) libpthread.so.0 '^(_*pthread_|sem_|thrd_|mtx_|cnd_|tss_|call_once)' $@

# A signal handler must not bind symbols lazily, nor outlive its library.
LIBRARY_LDFLAGS = -version-info 0:0:0 -Wl,-z,now -Wl,-z,nodelete -Wl,-z,defs $(OLD_GLIBC_LDFLAGS)

libucs_debug_unwind_la_SOURCES = src/unwind/constructor.c
libucs_debug_unwind_la_LIBADD = libremote.la libunwinder.la libbase.la libold-glibc.la
libucs_debug_unwind_la_LDFLAGS = $(LIBRARY_LDFLAGS) -Wl,-Bsymbolic-functions \
	-Wl,--version-script=$(srcdir)/src/unwind/libucs-debug-unwind.map
EXTRA_libucs_debug_unwind_la_DEPENDENCIES = src/unwind/libucs-debug-unwind.map

libucs_debug_la_SOURCES =
libucs_debug_la_LIBADD = libcommon.la libunwinder.la libbase.la libold-glibc.la
libucs_debug_la_LDFLAGS = $(LIBRARY_LDFLAGS) \
	-Wl,--version-script=$(srcdir)/src/preload/libucs-debug.map
EXTRA_libucs_debug_la_DEPENDENCIES = src/preload/libucs-debug.map

EXTRA_DIST += $(EXTRA_libucs_debug_la_DEPENDENCIES) $(EXTRA_libucs_debug_unwind_la_DEPENDENCIES)

include src/base/Makefile.am
include src/arch/Makefile.am
include src/unwind/Makefile.am
include src/remote/Makefile.am
include src/config/Makefile.am
include src/signal/Makefile.am
include src/protocol/Makefile.am
include src/debug/Makefile.am
include src/ucx/Makefile.am
include src/mpi/Makefile.am
include src/preload/Makefile.am
include src/preload/python/Makefile.am
