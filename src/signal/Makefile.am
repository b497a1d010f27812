libucs_debug_la_SOURCES += \
	%D%/actions.c \
	%D%/actions.h \
	%D%/altstack.c \
	%D%/altstack.h \
	%D%/caught.c \
	%D%/caught.h \
	%D%/death.c \
	%D%/death.h \
	%D%/handlers.c \
	%D%/handlers.h \
	%D%/mask.h \
	%D%/park.c \
	%D%/park.h \
	%D%/spawn.c \
	%D%/spawn.h \
	%D%/turn.c \
	%D%/turn.h \
	%D%/valgrind.h
