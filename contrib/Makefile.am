# Included by the top-level Makefile.am.
completiondir = $(datadir)/bash-completion/completions
completion_DATA = completions/ucs-debug
modulefiledir = $(datadir)/modulefiles
modulefile_DATA = modulefiles/ucs-debug
# Apart from the first, since a site should choose to offer a module that preloads.
automoduledir = $(pkgdatadir)/modules
automodule_DATA = modulefiles/ucs-debug-auto
CLEANFILES += $(completion_DATA) $(modulefile_DATA) $(automodule_DATA)

completions/ucs-debug: contrib/completion.bash
	$(AM_V_GEN)$(MKDIR_P) $(@D) && cat $< >$@

# For a module file that is installed in the directory $(1).
fill_modulefile = $(MKDIR_P) $(@D) && sed -e 's|@BINDIR[@]|$(call relative,$(1),$(bindir))|' \
	-e 's|@LIBDIR[@]|$(call relative,$(1),$(libdir))|' $< >$@

modulefiles/ucs-debug: contrib/modulefile.in Makefile
	$(AM_V_GEN)$(call fill_modulefile,$(modulefiledir))

modulefiles/ucs-debug-auto: contrib/modulefile-auto.in Makefile
	$(AM_V_GEN)$(call fill_modulefile,$(automoduledir))
