libcommon_la_SOURCES += \
	%D%/conf_file.c \
	%D%/conf_file.h \
	%D%/config.c \
	%D%/config.h \
	%D%/options.c \
	%D%/options.h \
	%D%/types.c
