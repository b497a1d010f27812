libcommon_la_SOURCES += \
	%D%/asks.c \
	%D%/asks.h \
	%D%/clues.h \
	%D%/containers.h \
	%D%/environment.h \
	%D%/hearing.c \
	%D%/hearing.h \
	%D%/launchers.h \
	%D%/marks.c \
	%D%/marks.h \
	%D%/mpi_calls.def \
	%D%/mpi_families.h \
	%D%/mpi_local_calls.def \
	%D%/mpi_names.c \
	%D%/mpi_state.h \
	%D%/park.h \
	%D%/ports.c \
	%D%/ports.h \
	%D%/reporter.h \
	%D%/request.c \
	%D%/request.h \
	%D%/torchrun.c \
	%D%/torchrun.h \
	%D%/version.h
