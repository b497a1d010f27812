# Included by the top-level Makefile.am. `make bench` builds and runs the benchmarks.
BENCHMARKS = bin/bench-walk bin/bench-merge bin/bench-compare
EXTRA_PROGRAMS = $(BENCHMARKS)
bin_bench_compare_SOURCES = bench/compare.c
bin_bench_walk_SOURCES = bench/walk.c
bin_bench_walk_LDFLAGS = -no-install
bin_bench_walk_LDADD = libucs-debug-unwind.la
bin_bench_merge_SOURCES = bench/merge.c
bin_bench_merge_LDADD = $(TOOLS_LIBS)
CLEANFILES += $(EXTRA_PROGRAMS)
EXTRA_DIST += bench/pingpong.c bench/pingpong.sh bench/peers bench/peers.sh \
	bench/python.sh bench/run

.PHONY: bench
bench: all $(BENCHMARKS)
	$(srcdir)/bench/peers.sh .
	$(srcdir)/bench/python.sh .
	bin/bench-walk
	bin/bench-merge
	$(srcdir)/bench/pingpong.sh bin/ucs-debug
