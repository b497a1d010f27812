libtools_la_SOURCES += \
	%D%/last_words.c \
	%D%/modules.c \
	%D%/mpi_state.c \
	%D%/mpi_state.h \
	%D%/mpi_wait.c \
	%D%/mpi_wait.h \
	%D%/paths.c \
	%D%/probes.c \
	%D%/probes.h \
	%D%/sockets.c \
	%D%/sockets.h \
	%D%/topology.c \
	%D%/values.c
