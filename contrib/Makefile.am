# Included by the top-level Makefile.am.
completiondir = $(datadir)/bash-completion/completions
completion_DATA = completions/ucs-debug
modulefiledir = $(datadir)/modulefiles
modulefile_DATA = modulefiles/ucs-debug
CLEANFILES += $(completion_DATA) $(modulefile_DATA)

completions/ucs-debug: contrib/completion.bash
	$(AM_V_GEN)$(MKDIR_P) $(@D) && cat $< >$@

modulefiles/ucs-debug: contrib/modulefile.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && sed -e 's|@BINDIR[@]|$(call relative,$(modulefiledir),$(bindir))|' \
		-e 's|@LIBDIR[@]|$(call relative,$(modulefiledir),$(libdir))|' $< >$@
