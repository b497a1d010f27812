# Included by the top-level Makefile.am.
dist_man_MANS = docs/man/ucs_debug.3 docs/man/ucsd_unwind.3
SUBCOMMAND_PAGES = ucs-debug-run.1 ucs-debug-stacks.1 ucs-debug-report.1 ucs-debug-lookup.1 \
	ucs-debug-symbolize.1 ucs-debug-config.1 ucs-debug-doctor.1
# The command writes these, and a cross build cannot run it.
if !CROSS_COMPILING
nodist_man_MANS = ucs-debug.1 $(SUBCOMMAND_PAGES)
endif
CLEANFILES += ucs-debug.1 $(SUBCOMMAND_PAGES)
EXTRA_DIST += docs/man/ucs-debug.1.in docs/record.schema.json docs/architecture.md \
	docs/from-ucx.md docs/network.md docs/options.md docs/reports.md docs/running.md docs/testing.md \
	docs/unwinding.md docs/jobs.md docs/hangs.md docs/logs.md docs/troubleshooting.md \
	docs/performance.md docs/installing.md docs/limits.md docs/job-page.png docs/signals.md docs/values.md \
	docs/exits.md docs/endings.md docs/python.md \
	docs/launchers.md docs/watchdog.md docs/porting.md

# The options come from the table that the program itself uses.
ucs-debug.1: docs/man/ucs-debug.1.in bin/ucs-debug
	$(AM_V_GEN)bin/ucs-debug config --format man >$@.options && \
	sed -e '/^@OPTIONS@$$/{r $@.options' -e 'd;}' $(srcdir)/docs/man/ucs-debug.1.in >$@ && \
	rm $@.options

$(SUBCOMMAND_PAGES): ucs-debug-%.1: bin/ucs-debug
	$(AM_V_GEN)bin/ucs-debug internal-manual $* >$@

# `man NAME` works for each function, through a page that only points at its library's.
MAN3_ALIASES = for page in ucs_debug ucsd_unwind; do \
	for name in $$(sed -n '/^\.SH NAME/,/^\\-/s/^\(ucs[a-z_]*\),*$$/\1/p' $(srcdir)/docs/man/$$page.3); do \
	test $$name = $$page || $(1); done; done

install-data-hook:
	$(call MAN3_ALIASES,echo ".so man3/$$page.3" >"$(DESTDIR)$(man3dir)/$$name.3")

uninstall-hook:
	$(call MAN3_ALIASES,rm -f "$(DESTDIR)$(man3dir)/$$name.3")
