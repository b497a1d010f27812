libtools_la_SOURCES += \
	%D%/causes.c \
	%D%/causes.h \
	%D%/exception.c \
	%D%/faults.c \
	%D%/files.c \
	%D%/glibc.c \
	%D%/mpi.c \
	%D%/rules.h
