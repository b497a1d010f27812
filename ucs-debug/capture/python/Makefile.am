libtools_la_SOURCES += \
	%D%/code.c \
	%D%/code.h \
	%D%/exception.c \
	%D%/exception.h \
	%D%/exports.c \
	%D%/exports.h \
	%D%/interpreter.c \
	%D%/interpreter.h \
	%D%/layout.c \
	%D%/layout.h \
	%D%/objects.c \
	%D%/objects.h \
	%D%/probe.c \
	%D%/probe.h \
	%D%/stack.c \
	%D%/stack.h \
	%D%/streams.c \
	%D%/streams.h \
	%D%/weave.c \
	%D%/weave.h
