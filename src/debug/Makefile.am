libucs_debug_la_SOURCES += \
	%D%/backtrace.c \
	%D%/clues.c \
	%D%/clues.h \
	%D%/cores.c \
	%D%/cores.h \
	%D%/debugger.c \
	%D%/debugger.h \
	%D%/ending_signals.c \
	%D%/errors.c \
	%D%/freeze.c \
	%D%/freeze.h \
	%D%/history.c \
	%D%/history.h \
	%D%/incident.c \
	%D%/incident.h \
	%D%/lookup.c \
	%D%/lost_peer.c \
	%D%/lost_peer.h \
	%D%/names.c \
	%D%/names.h \
	%D%/raw_frames.c \
	%D%/raw_frames.h \
	%D%/reporting.c \
	%D%/reporting.h \
	%D%/state.c \
	%D%/state.h
