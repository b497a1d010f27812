libtools_la_SOURCES += \
	%D%/command.c \
	%D%/command.h \
	%D%/container.c \
	%D%/container.h \
	%D%/endings.c \
	%D%/endings.h \
	%D%/hosts.c \
	%D%/hosts.h \
	%D%/hydra.c \
	%D%/launcher.c \
	%D%/launcher.h \
	%D%/open_mpi.c \
	%D%/open_mpi_parameters.c \
	%D%/open_mpi_parameters.h \
	%D%/path.c \
	%D%/path.h \
	%D%/running.c \
	%D%/running.h \
	%D%/slurm.c \
	%D%/slurm_clock.c \
	%D%/slurm_clock.h \
	%D%/syntax.c \
	%D%/syntax.h \
	%D%/torchrun.c \
	%D%/torchrun.h

# `run` preloads $(libdir)/ucs-debug/$PLATFORM/libucs-debug.so. For a 64-bit program that leads to
# the library, and so it does if a shell has expanded $PLATFORM to nothing. For a 32-bit program it
# is an empty library, which needs no 32-bit libc to build. Without that, `run` uses the plain path.
PLATFORMS_DIR = $(DESTDIR)$(libdir)/ucs-debug
if ARCH_X86_64
PLATFORMS = x86_64 haswell xeon_phi
else
PLATFORMS = aarch64
endif
CLEANFILES += empty-32-bit.so

all-local: empty-32-bit.so
empty-32-bit.so:
	$(AM_V_GEN)$(CC) -m32 -nostdlib -shared -Wl,-z,noexecstack -x c /dev/null -o $@ || : >$@

install-exec-local: empty-32-bit.so
	$(MKDIR_P) '$(PLATFORMS_DIR)'
	cd '$(PLATFORMS_DIR)' && ln -sf ../libucs-debug.so . && for platform in $(PLATFORMS); do \
	    $(MKDIR_P) $$platform && ln -sf ../../libucs-debug.so $$platform || exit; \
	done
	if test -s empty-32-bit.so; then \
	    $(MKDIR_P) '$(PLATFORMS_DIR)/i686' && \
	    $(INSTALL_DATA) empty-32-bit.so '$(PLATFORMS_DIR)/i686/libucs-debug.so' && \
	    ln -sfn i686 '$(PLATFORMS_DIR)/i586'; \
	fi

uninstall-local:
	rm -f '$(PLATFORMS_DIR)/i586' '$(PLATFORMS_DIR)/libucs-debug.so' \
	    '$(PLATFORMS_DIR)'/*/libucs-debug.so
