libremote_la_SOURCES += \
	%D%/accessors.c \
	%D%/hold.c \
	%D%/linux.c \
	%D%/linux.h \
	%D%/linux_glance.c \
	%D%/linux_transfer.c \
	%D%/mappings.c \
	%D%/mappings.h \
	%D%/os.h \
	%D%/process_space.c \
	%D%/process_space.h \
	%D%/remote.c \
	%D%/remote.h
