libcommon_la_SOURCES += %D%/messages.c %D%/messages.h
libucs_debug_la_SOURCES += \
	%D%/endpoint.c \
	%D%/endpoint.h \
	%D%/libucs.c \
	%D%/libucs.h \
	%D%/log_hook.c \
	%D%/log_hook.h \
	%D%/repeats.c \
	%D%/repeats.h
