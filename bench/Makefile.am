# Included by the top-level Makefile.am. `make bench` builds and runs the benchmarks.
EXTRA_PROGRAMS = bin/bench-walk
bin_bench_walk_SOURCES = bench/walk.c
bin_bench_walk_LDFLAGS = -no-install
bin_bench_walk_LDADD = libucs-debug-unwind.la
CLEANFILES += $(EXTRA_PROGRAMS)

.PHONY: bench
bench: $(EXTRA_PROGRAMS)
	bin/bench-walk
