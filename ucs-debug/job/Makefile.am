libtools_la_SOURCES += \
	%D%/gather.c \
	%D%/gather.h \
	%D%/hang.c \
	%D%/inquiry.c \
	%D%/inquiry.h \
	%D%/investigator.c \
	%D%/investigator.h \
	%D%/journal.c \
	%D%/journal.h \
	%D%/node.c \
	%D%/node.h \
	%D%/pieces.c \
	%D%/pieces.h \
	%D%/relay.c \
	%D%/relay.h \
	%D%/supervisor.c \
	%D%/supervisor.h \
	%D%/survey.c \
	%D%/survey.h \
	%D%/watcher.c \
	%D%/watcher.h
