libtools_la_SOURCES += \
	%D%/capture.c \
	%D%/capture.h \
	%D%/core.c \
	%D%/core.h \
	%D%/core_name.c \
	%D%/core_name.h \
	%D%/core_record.c \
	%D%/core_record.h \
	%D%/core_space.c \
	%D%/incident.c \
	%D%/incident.h \
	%D%/proc.c \
	%D%/proc.h \
	%D%/processes.c \
	%D%/processes.h \
	%D%/role.c \
	%D%/role.h \
	%D%/unstopped.c \
	%D%/unstopped.h \
	%D%/workers.c \
	%D%/workers.h
