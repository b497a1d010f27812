libtools_la_SOURCES += \
	%D%/blocked_call.c \
	%D%/blocked_call.h \
	%D%/blocked_words.c \
	%D%/blocked_words.h \
	%D%/interruption.c \
	%D%/interruption.h \
	%D%/last_words.c \
	%D%/lock_holder.c \
	%D%/lock_holder.h \
	%D%/modules.c \
	%D%/mpi_payloads.c \
	%D%/mpi_payloads.h \
	%D%/mpi_state.c \
	%D%/mpi_state.h \
	%D%/mpi_threads.c \
	%D%/mpi_threads.h \
	%D%/mpi_wait.c \
	%D%/mpi_wait.h \
	%D%/paths.c \
	%D%/probes.c \
	%D%/probes.h \
	%D%/rdma.c \
	%D%/rdma.h \
	%D%/sockets.c \
	%D%/sockets.h \
	%D%/topology.c \
	%D%/values.c
