libtools_la_SOURCES += \
	%D%/binaries.c \
	%D%/binaries.h \
	%D%/frames.c \
	%D%/frames.h \
	%D%/labels.c \
	%D%/labels.h \
	%D%/own_report.c \
	%D%/own_report.h \
	%D%/prefix.c \
	%D%/prefix.h \
	%D%/runtimes.c \
	%D%/runtimes.h \
	%D%/symbolizer.c \
	%D%/symbolizer.h
