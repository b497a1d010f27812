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

# A signal handler must not bind symbols lazily, nor outlive its library.
LIBRARY_LDFLAGS = -version-info 0:0:0 -Wl,-z,now -Wl,-z,nodelete -Wl,-z,defs

libucs_debug_unwind_la_SOURCES = src/unwind/constructor.c
libucs_debug_unwind_la_LIBADD = libremote.la libunwinder.la libbase.la
libucs_debug_unwind_la_LDFLAGS = $(LIBRARY_LDFLAGS) -Wl,-Bsymbolic-functions \
	-Wl,--version-script=$(srcdir)/src/unwind/libucs-debug-unwind.map
EXTRA_libucs_debug_unwind_la_DEPENDENCIES = src/unwind/libucs-debug-unwind.map

libucs_debug_la_SOURCES =
libucs_debug_la_LIBADD = libcommon.la libunwinder.la libbase.la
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
