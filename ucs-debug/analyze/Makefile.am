libtools_la_SOURCES += \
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
	%D%/verdict.c \
	%D%/verdict.h \
	%D%/wait_graph.c \
	%D%/wait_graph.h
