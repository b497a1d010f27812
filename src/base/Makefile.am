libcommon_la_SOURCES += %D%/lineage.c %D%/lineage.h %D%/yama.c %D%/yama.h

# The fuzzer has an arena of its own.
libbase_la_SOURCES = %D%/arena.c $(BASE_FILES)
BASE_FILES = \
	%D%/arena.h \
	%D%/compiler.h \
	%D%/identity.c \
	%D%/identity.h \
	%D%/line_reader.c \
	%D%/line_reader.h \
	%D%/output.c \
	%D%/output.h \
	%D%/ranks.c \
	%D%/ranks.h \
	%D%/safe_format.c \
	%D%/signames.c \
	%D%/signames.h \
	%D%/sys.c \
	%D%/sys.h \
	%D%/tasks.c \
	%D%/tasks.h \
	%D%/text.c \
	%D%/text.h \
	%D%/vector.c \
	%D%/vector.h
