libucs_debug_la_SOURCES += %D%/watchdog.c %D%/watchdog.h

# The MPI layer, once for each ABI. The preloaded library finds one by its name.
LAYER_FILES = \
	src/protocol/mpi_words.h \
	%D%/arguments.c \
	%D%/comms.c \
	%D%/errors.c \
	%D%/history.c \
	%D%/layer.h \
	%D%/library.h \
	%D%/messages.c \
	%D%/parameters.h \
	%D%/requests.c \
	%D%/shapes.h \
	%D%/state.c \
	%D%/threads.c \
	%D%/track.h \
	%D%/wrappers.c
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
