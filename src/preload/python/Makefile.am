libucs_debug_la_SOURCES += \
	%D%/uncaught.c \
	src/protocol/python.h
