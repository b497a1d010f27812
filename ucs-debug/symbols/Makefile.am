libtools_la_SOURCES += \
	%D%/backend.h \
	%D%/binary.c \
	%D%/binary.h \
	%D%/cache.c \
	%D%/cache.h \
	%D%/cache_dir.c \
	%D%/cache_dir.h \
	%D%/debug_file.c \
	%D%/demangle.c \
	%D%/demangle.h \
	%D%/dw.c \
	%D%/dw_index.c \
	%D%/dw_index.h \
	%D%/elf_file.c \
	%D%/elf_file.h \
	%D%/elf_names.c \
	%D%/elf_names.h \
	%D%/elf_symbols.c \
	%D%/elf_symbols.h \
	%D%/inflate.c \
	%D%/inflate.h \
	%D%/lookup.h \
	%D%/reader.c \
	%D%/reader.h \
	%D%/symtab.c \
	%D%/symtab.h
if HAVE_BFD
libtools_la_SOURCES += %D%/bfd.c
endif
