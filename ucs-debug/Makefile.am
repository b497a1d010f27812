# The command, which is never loaded into a user's process. libtools is all of it but the
# subcommands, for the tests and the benchmarks to link too.
bin_PROGRAMS = bin/ucs-debug
bin_ucs_debug_LDADD = src/unwind/constructor.lo $(TOOLS_LIBS)

noinst_LTLIBRARIES += libtools.la

TOOLS_LIBS = libtools.la libcommon.la libremote.la libunwinder.la libbase.la $(OUTSIDE_LIBS)
OUTSIDE_LIBS = $(BFD_LIBS) $(IBERTY_LIBS) $(LIBDW_LIBS) $(JANSSON_LIBS) $(ZLIB_LIBS) $(HWLOC_LIBS) \
	$(LIBDEFLATE_LIBS) $(ZSTD_LIBS)

include ucs-debug/util/Makefile.am
include ucs-debug/model/Makefile.am
include ucs-debug/symbols/Makefile.am
include ucs-debug/capture/Makefile.am
include ucs-debug/capture/probes/Makefile.am
include ucs-debug/capture/python/Makefile.am
include ucs-debug/capture/values/Makefile.am
include ucs-debug/capture/logs/Makefile.am
include ucs-debug/analyze/Makefile.am
include ucs-debug/analyze/rules/Makefile.am
include ucs-debug/render/Makefile.am
include ucs-debug/launch/Makefile.am
include ucs-debug/job/Makefile.am
include ucs-debug/cli/Makefile.am
