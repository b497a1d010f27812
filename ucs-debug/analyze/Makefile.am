libtools_la_SOURCES += \
	ucs-debug/capture/probes/mpi_activity.c \
	ucs-debug/capture/probes/mpi_activity.h \
	ucs-debug/capture/probes/mpi_history.c \
	ucs-debug/capture/probes/mpi_history.h \
	ucs-debug/model/history.c \
	ucs-debug/model/history.h \
	%D%/causes.c \
	%D%/causes.h \
	%D%/conclude.c \
	%D%/conclude.h \
	%D%/from_log.c \
	%D%/from_log.h \
	%D%/graph.c \
	%D%/graph.h \
	%D%/messages.c \
	%D%/messages.h \
	%D%/odd_rank.c \
	%D%/odd_rank.h \
	%D%/parting.c \
	%D%/parting.h \
	%D%/verdict.c \
	%D%/verdict.h \
	%D%/wait_graph.c \
	%D%/wait_graph.h
