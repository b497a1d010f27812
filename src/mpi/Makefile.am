libucs_debug_la_SOURCES += %D%/watchdog.c %D%/watchdog.h

# The MPI layer, once for each ABI. The preloaded library finds one by its name.
LAYER_FILES = \
	src/protocol/mpi_words.h \
	%D%/arguments.c \
	%D%/comms.c \
	%D%/constants.c \
	%D%/errors.c \
	%D%/groups.c \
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
	%D%/windows.c \
	%D%/wrappers.c
LAYER_FLAGS = -module -avoid-version -Wl,-z,now -Wl,-z,nodelete -Wl,-z,defs $(OLD_GLIBC_LDFLAGS)
LAYER_LIBS = libcommon.la libbase.la libold-glibc.la

lib_LTLIBRARIES += libucs-debug-mpi-standard-1.la
libucs_debug_mpi_standard_1_la_SOURCES = $(LAYER_FILES) %D%/standard_abi.h
libucs_debug_mpi_standard_1_la_CPPFLAGS = $(AM_CPPFLAGS) -DUCSD_STANDARD_ABI
libucs_debug_mpi_standard_1_la_LDFLAGS = $(LAYER_FLAGS)
libucs_debug_mpi_standard_1_la_LIBADD = $(LAYER_LIBS)
if HAVE_OPEN_MPI
lib_LTLIBRARIES += libucs-debug-mpi-openmpi-40.la
libucs_debug_mpi_openmpi_40_la_SOURCES = $(LAYER_FILES)
libucs_debug_mpi_openmpi_40_la_CPPFLAGS = $(AM_CPPFLAGS) $(OPEN_MPI_CPPFLAGS)
libucs_debug_mpi_openmpi_40_la_LDFLAGS = $(LAYER_FLAGS)
libucs_debug_mpi_openmpi_40_la_LIBADD = $(LAYER_LIBS)
endif
if HAVE_MPICH
lib_LTLIBRARIES += libucs-debug-mpi-mpich-12.la
libucs_debug_mpi_mpich_12_la_SOURCES = $(LAYER_FILES)
libucs_debug_mpi_mpich_12_la_CPPFLAGS = $(AM_CPPFLAGS) $(MPICH_CPPFLAGS)
libucs_debug_mpi_mpich_12_la_LDFLAGS = $(LAYER_FLAGS)
libucs_debug_mpi_mpich_12_la_LIBADD = $(LAYER_LIBS)
endif
