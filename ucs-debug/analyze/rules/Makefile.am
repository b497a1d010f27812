libtools_la_SOURCES += \
	%D%/access.c \
	%D%/access.h \
	%D%/clues.c \
	%D%/evidence.c \
	%D%/exception.c \
	%D%/exits.c \
	%D%/faults.c \
	%D%/files.c \
	%D%/glibc.c \
	%D%/held_message.c \
	%D%/job_death.c \
	%D%/job_failure.c \
	%D%/job_network.c \
	%D%/job_outside.c \
	%D%/job_outside.h \
	%D%/job_rdma.c \
	%D%/job_rdma.h \
	%D%/job_waits.c \
	%D%/job_waits.h \
	%D%/job_workers.c \
	%D%/job_workers.h \
	%D%/mpi.c \
	%D%/pointers.c \
	%D%/rules.def \
	%D%/rules.h \
	%D%/ucx.c \
	%D%/writes.c
