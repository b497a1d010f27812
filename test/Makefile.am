# Included by the top-level Makefile.am.
STAGE = $(abs_builddir)/stage

EXTRA_DIST += test/abi test/call-graph.awk test/addresses.sh test/differential.py test/soak.sh \
	test/value_differential.py test/check-glibc-versions.sh \
	test/cluster.sh test/run.sh test/slurm.sh test/check-signal-safety.sh test/samples test/victims \
	test/platforms

# Needs CC=clang. With fewer ranks a run is quick, and meets their limit often.
EXTRA_PROGRAMS += bin/fuzzer
bin_fuzzer_SOURCES = \
	test/fuzz/files.c \
	test/fuzz/heap_arena.c \
	test/fuzz/instructions.c \
	test/fuzz/main.c \
	test/fuzz/mutate_json.c \
	test/fuzz/settings.c \
	test/fuzz/streams.c \
	test/fuzz/targets.h \
	test/fuzz/values.c \
	src/unwind/constructor.c \
	$(BASE_FILES) $(libunwinder_la_SOURCES) $(libremote_la_SOURCES) \
	$(libcommon_la_SOURCES) $(libtools_la_SOURCES)
bin_fuzzer_CFLAGS = $(AM_CFLAGS) -DUCSD_RANKS_MAX=4096 -fsanitize=fuzzer,address,undefined \
	-fno-sanitize-recover=all
bin_fuzzer_CCASFLAGS = $(AM_CCASFLAGS)
bin_fuzzer_LDADD = $(OUTSIDE_LIBS)
EXTRA_DIST += test/fuzz/run.sh test/fuzz/seeds

if HAVE_GTEST
# No output shows the registers of outer frames, so their test has a program of its own.
noinst_PROGRAMS = bin/frame_registers
bin_frame_registers_SOURCES = test/frame_registers.c
bin_frame_registers_LDADD = $(bin_ucs_debug_LDADD)

check_PROGRAMS = bin/tests
bin_tests_SOURCES = \
	test/gtest-like/architectures.cc \
	test/gtest-like/bad_calls.cc \
	test/gtest-like/cache.cc \
	test/gtest-like/caught_faults.cc \
	test/gtest-like/causes.cc \
	test/gtest-like/cfi.cc \
	test/gtest-like/config.cc \
	test/gtest-like/containers.cc \
	test/gtest-like/correct_programs.cc \
	test/gtest-like/cursor.cc \
	test/gtest-like/debugging.cc \
	test/gtest-like/exits.cc \
	test/gtest-like/faults.cc \
	test/gtest-like/hangs.cc \
	test/gtest-like/invisible_launch.cc \
	test/gtest-like/invisible_mpi.cc \
	test/gtest-like/invisible_reading.cc \
	test/gtest-like/invisible_run.cc \
	test/gtest-like/invisible_signals.cc \
	test/gtest-like/job_report.cc \
	test/gtest-like/launchers.cc \
	test/gtest-like/limits.cc \
	test/gtest-like/lingering.cc \
	test/gtest-like/logs.cc \
	test/gtest-like/model.cc \
	test/gtest-like/mpi_jobs.cc \
	test/gtest-like/odd_ranks.cc \
	test/gtest-like/oracle.cc \
	test/gtest-like/outside.cc \
	test/gtest-like/outside_mpi.cc \
	test/gtest-like/package.cc \
	test/gtest-like/privileges.cc \
	test/gtest-like/properties.cc \
	test/gtest-like/protocol.cc \
	test/gtest-like/python.cc \
	test/gtest-like/quotes.cc \
	test/gtest-like/rdma.cc \
	test/gtest-like/reliability.cc \
	test/gtest-like/report.cc \
	test/gtest-like/run.cc \
	test/gtest-like/sampling.cc \
	test/gtest-like/saved.cc \
	test/gtest-like/signals.cc \
	test/gtest-like/site.cc \
	test/gtest-like/slurm.cc \
	test/gtest-like/spool.cc \
	test/gtest-like/stacks.cc \
	test/gtest-like/symbols.cc \
	test/gtest-like/torchrun.cc \
	test/gtest-like/ucx.cc \
	test/gtest-like/values.cc \
	test/gtest-like/verdicts.cc \
	test/gtest-like/watchdog.cc \
	test/gtest-like/whole_mpi.cc \
	test/gtest-like/support/cluster.cc \
	test/gtest-like/support/cluster.h \
	test/gtest-like/support/fixture.cc \
	test/gtest-like/support/fixture.h \
	test/gtest-like/support/main.cc \
	test/gtest-like/support/process.cc \
	test/gtest-like/support/process.h \
	test/gtest-like/support/sampler.h \
	test/gtest-like/support/text.cc \
	test/gtest-like/support/text.h
bin_tests_CPPFLAGS = -DUCSD_NO_UCX_HEADERS -I$(srcdir)/src -I$(srcdir)/src/api -I$(srcdir)/ucs-debug $(GTEST_CFLAGS) $(LIBDW_CFLAGS) \
	-DSOURCE_DIR='"$(abs_srcdir)"' -DBUILD_DIR='"$(abs_builddir)"' -DSTAGE_DIR='"$(STAGE)"' \
	-DBIN_DIR='"$(bindir)"' -DLIB_DIR='"$(libdir)"'
bin_tests_CXXFLAGS = -std=c++17 $(WARNINGS)
bin_tests_LDFLAGS = -no-install
bin_tests_LDADD = $(bin_ucs_debug_LDADD) $(GTEST_LIBS)

# For example: make check TEST_FLAGS=--gtest_filter='fault*'
check-local: stage bin/tests
	$(srcdir)/test/run.sh bin/tests $(TEST_FLAGS)
else
check-local:
	@echo "The tests need GoogleTest: install libgtest-dev and libgmock-dev, then configure again" >&2
	@exit 1
endif

.PHONY: stage
stage: all
	$(MAKE) $(AM_MAKEFLAGS) install DESTDIR='$(STAGE)' >stage.log 2>&1 || { cat stage.log; exit 1; }

clean-local:
	rm -rf '$(STAGE)' stage.log test-cache
