libtools_la_SOURCES += \
	%D%/child.c \
	%D%/child.h \
	%D%/files.c \
	%D%/files.h \
	%D%/list.c \
	%D%/list.h \
	%D%/memory.c \
	%D%/memory.h \
	%D%/rank_set.c \
	%D%/rank_set.h \
	%D%/table.c \
	%D%/table.h
