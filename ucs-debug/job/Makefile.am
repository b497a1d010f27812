libcommon_la_SOURCES += src/protocol/asks.c src/protocol/marks.c

libtools_la_SOURCES += \
	%D%/forwarder.c \
	%D%/forwarder.h \
	%D%/gather.c \
	%D%/gather.h \
	%D%/hang.c \
	%D%/inquiry.c \
	%D%/inquiry.h \
	%D%/investigator.c \
	%D%/investigator.h \
	%D%/journal.c \
	%D%/journal.h \
	%D%/lookout.c \
	%D%/messages.c \
	%D%/messages.h \
	%D%/node.c \
	%D%/node.h \
	%D%/pieces.c \
	%D%/pieces.h \
	%D%/publish.c \
	%D%/relay.c \
	%D%/relay.h \
	%D%/sink.c \
	%D%/sink.h \
	%D%/streams.c \
	%D%/streams.h \
	%D%/supervisor.c \
	%D%/supervisor.h \
	%D%/survey.c \
	%D%/survey.h \
	%D%/terminal.c \
	%D%/terminal.h \
	%D%/watcher.c \
	%D%/watcher.h
