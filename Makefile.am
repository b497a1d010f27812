ACLOCAL_AMFLAGS = -I m4

# Each program finds the others relative to itself, so that an installation can be moved.
relative = $(shell realpath -m -s --relative-to='$(1)' '$(2)')

WARNINGS = -Wall -Wextra $(WERROR)
AM_CPPFLAGS = -include config.h -D_GNU_SOURCE -DUCSD_NO_UCX_HEADERS \
	-I$(srcdir)/src -I$(srcdir)/src/api \
	-DUCSD_LIBDIR_TO_BINDIR='"$(call relative,$(libdir),$(bindir))"' \
	-DUCSD_BINDIR_TO_LIBDIR='"$(call relative,$(bindir),$(libdir))"' \
	$(LIBUNWIND_CFLAGS) $(LIBDW_CFLAGS) $(JANSSON_CFLAGS) $(ZLIB_CFLAGS) $(HWLOC_CFLAGS) \
	$(LIBDEFLATE_CFLAGS) $(ZSTD_CFLAGS)
AM_CFLAGS = -std=gnu11 -fvisibility=hidden -fasynchronous-unwind-tables $(WARNINGS)

# A signal handler must not bind symbols lazily, nor outlive its library.
LIBRARY_LDFLAGS = -version-info 0:0:0 -Wl,-z,now -Wl,-z,nodelete -Wl,-z,defs

pkginclude_HEADERS = \
	src/api/ucs-debug/debug.h \
	src/api/ucs-debug/status.h \
	src/api/ucs-debug/unwind.h

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = ucs-debug.pc ucs-debug-unwind.pc

noinst_LTLIBRARIES = libbase.la libunwinder.la libremote.la libcommon.la libtools.la
lib_LTLIBRARIES = libucs-debug.la libucs-debug-unwind.la
bin_PROGRAMS = bin/ucs-debug

libbase_la_SOURCES = src/base/arena.c $(BASE_FILES)
BASE_FILES = \
	src/base/arena.h \
	src/base/compiler.h \
	src/base/identity.c \
	src/base/identity.h \
	src/base/launch.h \
	src/base/line_reader.c \
	src/base/line_reader.h \
	src/base/output.c \
	src/base/output.h \
	src/base/ranks.c \
	src/base/ranks.h \
	src/base/signames.c \
	src/base/signames.h \
	src/base/sys.c \
	src/base/sys.h \
	src/base/tasks.c \
	src/base/tasks.h \
	src/base/text.c \
	src/base/text.h \
	src/base/vector.c \
	src/base/vector.h

libunwinder_la_SOURCES = \
	src/unwind/arch.h \
	src/unwind/cfi.c \
	src/unwind/cfi.h \
	src/unwind/cursor.c \
	src/unwind/eh_frame.c \
	src/unwind/eh_frame.h \
	src/unwind/functions.c \
	src/unwind/functions.h \
	src/unwind/guess.c \
	src/unwind/guess.h \
	src/unwind/image.c \
	src/unwind/image.h \
	src/unwind/libraries.c \
	src/unwind/libraries.h \
	src/unwind/link.c \
	src/unwind/link.h \
	src/unwind/maps.c \
	src/unwind/maps.h \
	src/unwind/module.c \
	src/unwind/module.h \
	src/unwind/plan.c \
	src/unwind/plan.h \
	src/unwind/recipe.h \
	src/unwind/self.c \
	src/unwind/site.c \
	src/unwind/site.h \
	src/unwind/space.c \
	src/unwind/space.h \
	src/unwind/stack.c \
	src/unwind/stack.h \
	src/unwind/walk.c \
	src/unwind/walk.h \
	src/unwind/arch/x86_64/calls.c \
	src/unwind/arch/x86_64/capture.S \
	src/unwind/arch/x86_64/discover.c \
	src/unwind/arch/x86_64/flow.c \
	src/unwind/arch/x86_64/frame_state.c \
	src/unwind/arch/x86_64/frame_state.h \
	src/unwind/arch/x86_64/instruction.c \
	src/unwind/arch/x86_64/instruction.h \
	src/unwind/arch/x86_64/intervals.c \
	src/unwind/arch/x86_64/jump_table.c \
	src/unwind/arch/x86_64/jump_table.h \
	src/unwind/arch/x86_64/lookahead.c \
	src/unwind/arch/x86_64/lookahead.h \
	src/unwind/arch/x86_64/registers.c \
	src/unwind/arch/x86_64/registers.h \
	src/unwind/arch/x86_64/stubs.c \
	src/unwind/arch/x86_64/zydis.c \
	src/unwind/arch/x86_64/zydis.h

libremote_la_SOURCES = \
	src/remote/accessors.c \
	src/remote/linux.c \
	src/remote/mappings.c \
	src/remote/mappings.h \
	src/remote/os.h \
	src/remote/process_space.c \
	src/remote/process_space.h \
	src/remote/remote.c \
	src/remote/remote.h

# What both the preloaded library and the command need.
libcommon_la_SOURCES = \
	src/config/conf_file.c \
	src/config/conf_file.h \
	src/config/config.c \
	src/config/config.h \
	src/config/options.c \
	src/config/options.h \
	src/config/types.c \
	src/debug/request.c \
	src/debug/request.h \
	src/mpi/names.c \
	src/mpi/state.h \
	src/ucx/messages.c \
	src/ucx/messages.h

libucs_debug_unwind_la_SOURCES = src/unwind/constructor.c
libucs_debug_unwind_la_LIBADD = libremote.la libunwinder.la libbase.la
libucs_debug_unwind_la_LDFLAGS = $(LIBRARY_LDFLAGS) -Wl,-Bsymbolic-functions \
	-Wl,--version-script=$(srcdir)/src/unwind/libucs-debug-unwind.map
EXTRA_libucs_debug_unwind_la_DEPENDENCIES = src/unwind/libucs-debug-unwind.map

libucs_debug_la_SOURCES = \
	src/signal/altstack.c \
	src/signal/altstack.h \
	src/signal/death.c \
	src/signal/death.h \
	src/signal/handlers.c \
	src/signal/handlers.h \
	src/signal/mask.h \
	src/signal/park.c \
	src/signal/park.h \
	src/signal/spawn.c \
	src/signal/spawn.h \
	src/signal/turn.c \
	src/signal/turn.h \
	src/signal/valgrind.h \
	src/signal/arch/x86_64/call_on_stack.S \
	src/signal/arch/x86_64/clear_flags.S \
	src/debug/backtrace.c \
	src/debug/errors.c \
	src/debug/freeze.c \
	src/debug/freeze.h \
	src/debug/history.c \
	src/debug/history.h \
	src/debug/incident.c \
	src/debug/incident.h \
	src/debug/lookup.c \
	src/debug/names.c \
	src/debug/names.h \
	src/debug/raw_frames.c \
	src/debug/raw_frames.h \
	src/debug/state.c \
	src/debug/state.h \
	src/ucx/endpoint.c \
	src/ucx/endpoint.h \
	src/ucx/libucs.c \
	src/ucx/libucs.h \
	src/ucx/log_hook.c \
	src/ucx/log_hook.h \
	src/mpi/watchdog.c \
	src/mpi/watchdog.h \
	src/preload/dlopen.c \
	src/preload/launcher.c \
	src/preload/launcher.h \
	src/preload/lifecycle.c \
	src/preload/lifecycle.h \
	src/preload/mpi.c \
	src/preload/next.c \
	src/preload/next.h \
	src/preload/signals.c \
	src/preload/startup.c \
	src/preload/startup.h \
	src/preload/threads.c \
	src/preload/threads.h \
	src/preload/weak_mpi.c \
	src/preload/weak_mpi.h \
	src/preload/arch/x86_64/dlopen_stub.S \
	src/preload/arch/x86_64/mpi_stubs.S
libucs_debug_la_LIBADD = libcommon.la libunwinder.la libbase.la
libucs_debug_la_LDFLAGS = $(LIBRARY_LDFLAGS) \
	-Wl,--version-script=$(srcdir)/src/preload/libucs-debug.map
EXTRA_libucs_debug_la_DEPENDENCIES = src/preload/libucs-debug.map

# The MPI layer, once for each ABI. The preloaded library finds one by its name.
LAYER_FILES = \
	src/mpi/calls.def \
	src/mpi/comms.c \
	src/mpi/errors.c \
	src/mpi/layer.h \
	src/mpi/library.h \
	src/mpi/parameters.h \
	src/mpi/shapes.h \
	src/mpi/threads.c \
	src/mpi/track.h \
	src/mpi/wrappers.c
LAYER_FLAGS = -module -avoid-version -Wl,-z,now -Wl,-z,nodelete -Wl,-z,defs
if HAVE_OPEN_MPI
lib_LTLIBRARIES += libucs-debug-mpi-openmpi-40.la
libucs_debug_mpi_openmpi_40_la_SOURCES = $(LAYER_FILES)
libucs_debug_mpi_openmpi_40_la_CPPFLAGS = $(AM_CPPFLAGS) $(OPEN_MPI_CPPFLAGS)
libucs_debug_mpi_openmpi_40_la_LDFLAGS = $(LAYER_FLAGS)
libucs_debug_mpi_openmpi_40_la_LIBADD = libcommon.la libbase.la
endif
if HAVE_MPICH
lib_LTLIBRARIES += libucs-debug-mpi-mpich-12.la
libucs_debug_mpi_mpich_12_la_SOURCES = $(LAYER_FILES)
libucs_debug_mpi_mpich_12_la_CPPFLAGS = $(AM_CPPFLAGS) $(MPICH_CPPFLAGS)
libucs_debug_mpi_mpich_12_la_LDFLAGS = $(LAYER_FLAGS)
libucs_debug_mpi_mpich_12_la_LIBADD = libcommon.la libbase.la
endif

# Nothing from here on is linked into a user's program.
libtools_la_SOURCES = \
	src/util/child.c \
	src/util/child.h \
	src/util/files.c \
	src/util/files.h \
	src/util/json.c \
	src/util/json.h \
	src/util/list.c \
	src/util/list.h \
	src/util/memory.c \
	src/util/memory.h \
	src/util/rank_set.c \
	src/util/rank_set.h \
	src/util/table.c \
	src/util/table.h \
	src/inspect/core.c \
	src/inspect/core.h \
	src/inspect/core_space.c \
	src/inspect/elf_names.c \
	src/inspect/elf_names.h \
	src/inspect/instruction_set.h \
	src/inspect/mpi_state.c \
	src/inspect/mpi_state.h \
	src/inspect/proc.c \
	src/inspect/proc.h \
	src/inspect/processes.c \
	src/inspect/processes.h \
	src/inspect/role.c \
	src/inspect/role.h \
	src/inspect/sockets.c \
	src/inspect/sockets.h \
	src/inspect/topology.c \
	src/inspect/topology.h \
	src/inspect/waits.c \
	src/inspect/waits.h \
	src/inspect/arch/x86_64/instruction_set.c \
	src/symbols/backend.h \
	src/symbols/binary.c \
	src/symbols/binary.h \
	src/symbols/cache.c \
	src/symbols/cache.h \
	src/symbols/cache_dir.c \
	src/symbols/cache_dir.h \
	src/symbols/debug_file.c \
	src/symbols/demangle.c \
	src/symbols/demangle.h \
	src/symbols/dw.c \
	src/symbols/dw_index.c \
	src/symbols/dw_index.h \
	src/symbols/elf_file.c \
	src/symbols/elf_file.h \
	src/symbols/inflate.c \
	src/symbols/inflate.h \
	src/symbols/lookup.h \
	src/symbols/reader.c \
	src/symbols/reader.h \
	src/symbols/symtab.c \
	src/symbols/symtab.h \
	src/report/capture.c \
	src/report/capture.h \
	src/report/core_record.c \
	src/report/core_record.h \
	src/report/excerpt.c \
	src/report/excerpt.h \
	src/report/json.c \
	src/report/json.h \
	src/report/json_mpi.c \
	src/report/json_mpi.h \
	src/report/json_trace.c \
	src/report/json_trace.h \
	src/report/mail.c \
	src/report/mail.h \
	src/report/record.c \
	src/report/record.h \
	src/report/resolver.c \
	src/report/resolver.h \
	src/report/save.c \
	src/report/save.h \
	src/report/text.c \
	src/report/text.h \
	src/report/text_trace.c \
	src/report/text_trace.h \
	src/report/trace.c \
	src/report/trace.h \
	src/causes/causes.c \
	src/causes/causes.h \
	src/causes/exception.c \
	src/causes/faults.c \
	src/causes/files.c \
	src/causes/glibc.c \
	src/causes/mpi.c \
	src/causes/rules.h \
	src/logs/binaries.c \
	src/logs/binaries.h \
	src/logs/frames.c \
	src/logs/frames.h \
	src/logs/labels.c \
	src/logs/labels.h \
	src/logs/own_report.c \
	src/logs/own_report.h \
	src/logs/prefix.c \
	src/logs/prefix.h \
	src/logs/symbolizer.c \
	src/logs/symbolizer.h \
	src/merge/add.c \
	src/merge/add.h \
	src/merge/add_details.c \
	src/merge/add_mpi.c \
	src/merge/check.c \
	src/merge/conclude.c \
	src/merge/conclude.h \
	src/merge/fold.c \
	src/merge/fold.h \
	src/merge/from_log.c \
	src/merge/from_log.h \
	src/merge/graph.c \
	src/merge/graph.h \
	src/merge/job.c \
	src/merge/job.h \
	src/merge/load.c \
	src/merge/load.h \
	src/merge/verdict.c \
	src/merge/verdict.h \
	src/merge/verdict_network.c \
	src/merge/verdict_waits.c \
	src/merge/wait_graph.c \
	src/merge/wait_graph.h \
	src/merge/write.c \
	src/merge/write.h \
	src/render/dot.c \
	src/render/html.c \
	src/render/page.S \
	src/render/page.css \
	src/render/page.js \
	src/render/render.c \
	src/render/render.h \
	src/render/text.c \
	src/render/tree.c \
	src/render/tree.h \
	src/launch/command.c \
	src/launch/command.h \
	src/launch/hosts.c \
	src/launch/hosts.h \
	src/launch/hydra.c \
	src/launch/launcher.c \
	src/launch/launcher.h \
	src/launch/news.c \
	src/launch/news.h \
	src/launch/open_mpi.c \
	src/launch/path.c \
	src/launch/path.h \
	src/launch/running.c \
	src/launch/running.h \
	src/launch/slurm.c \
	src/collect/gather.c \
	src/collect/gather.h \
	src/collect/node.c \
	src/collect/node.h \
	src/collect/pieces.c \
	src/collect/pieces.h \
	src/collect/survey.c \
	src/collect/survey.h \
	src/job/hang.c \
	src/job/inquiry.c \
	src/job/inquiry.h \
	src/job/investigator.c \
	src/job/investigator.h \
	src/job/journal.c \
	src/job/journal.h \
	src/job/relay.c \
	src/job/relay.h \
	src/job/supervisor.c \
	src/job/supervisor.h \
	src/job/watcher.c \
	src/job/watcher.h \
	src/doctor/checks.h \
	src/doctor/product.c \
	src/doctor/software.c \
	src/doctor/system.c
if HAVE_BFD
libtools_la_SOURCES += src/symbols/bfd.c
endif

src/render/page.lo: src/render/page.css src/render/page.js

TOOLS_LIBS = libtools.la libcommon.la libremote.la libunwinder.la libbase.la $(OUTSIDE_LIBS)
OUTSIDE_LIBS = $(BFD_LIBS) $(IBERTY_LIBS) $(LIBDW_LIBS) $(JANSSON_LIBS) $(ZLIB_LIBS) $(HWLOC_LIBS) \
	$(LIBDEFLATE_LIBS) $(ZSTD_LIBS)

bin_ucs_debug_SOURCES = \
	ucs-debug/cli.c \
	ucs-debug/cli.h \
	ucs-debug/collector.c \
	ucs-debug/config.c \
	ucs-debug/doctor.c \
	ucs-debug/lookup.c \
	ucs-debug/main.c \
	ucs-debug/manual.c \
	ucs-debug/report.c \
	ucs-debug/reporter.c \
	ucs-debug/reporter.h \
	ucs-debug/reporter_debugger.c \
	ucs-debug/reporter_hold.c \
	ucs-debug/reporter_incident.c \
	ucs-debug/run.c \
	ucs-debug/stacks.c \
	ucs-debug/stacks.h \
	ucs-debug/stacks_job.c \
	ucs-debug/symbolize.c
bin_ucs_debug_LDADD = src/unwind/constructor.lo $(TOOLS_LIBS)

EXTRA_DIST = $(EXTRA_libucs_debug_la_DEPENDENCIES) $(EXTRA_libucs_debug_unwind_la_DEPENDENCIES) \
	.clang-format .clang-tidy LICENSE README.md autogen.sh contrib
CLEANFILES =

include bench/Makefile.am
include contrib/Makefile.am
include docs/Makefile.am
include test/Makefile.am
