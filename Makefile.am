ACLOCAL_AMFLAGS = -I m4

# Each program finds the others relative to itself, so that an installation can be moved.
relative = $(shell realpath -m -s --relative-to='$(1)' '$(2)')

WARNINGS = -Wall -Wextra $(WERROR)
AM_CPPFLAGS = -include config.h -D_GNU_SOURCE -DUCSD_NO_UCX_HEADERS \
	-I$(srcdir)/src -I$(srcdir)/src/api -I$(srcdir)/ucs-debug \
	-DUCSD_LIBDIR_TO_BINDIR='"$(call relative,$(libdir),$(bindir))"' \
	-DUCSD_BINDIR_TO_LIBDIR='"$(call relative,$(bindir),$(libdir))"' \
	$(LIBUNWIND_CFLAGS) $(LIBDW_CFLAGS) $(JANSSON_CFLAGS) $(ZLIB_CFLAGS) $(HWLOC_CFLAGS) \
	$(LIBDEFLATE_CFLAGS) $(ZSTD_CFLAGS)
AM_CFLAGS = -std=gnu11 -fvisibility=hidden -fasynchronous-unwind-tables $(WARNINGS)

EXTRA_DIST = .clang-format .clang-tidy LICENSE README.md autogen.sh contrib
CLEANFILES =
noinst_LTLIBRARIES =
libtools_la_SOURCES =

include src/Makefile.am
include ucs-debug/Makefile.am
include bench/Makefile.am
include contrib/Makefile.am
include docs/Makefile.am
include test/Makefile.am
