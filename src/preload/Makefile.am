libucs_debug_la_SOURCES += \
	%D%/dl_error.c \
	%D%/dl_error.h \
	%D%/dlopen.c \
	%D%/exits.c \
	%D%/imports.c \
	%D%/imports.h \
	%D%/launcher.c \
	%D%/launcher.h \
	%D%/libc_variable.c \
	%D%/libc_variable.h \
	%D%/lifecycle.c \
	%D%/lifecycle.h \
	%D%/mishaps.c \
	%D%/mlockall.c \
	%D%/mpi.c \
	%D%/next.c \
	%D%/next.h \
	%D%/rank.h \
	%D%/signals.c \
	%D%/startup.c \
	%D%/startup.h \
	%D%/threads.c \
	%D%/threads.h \
	%D%/weak_mpi.c \
	%D%/writes.c \
	%D%/weak_mpi.h
