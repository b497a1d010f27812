libtools_la_SOURCES += \
	%D%/capture.c \
	%D%/capture.h \
	%D%/core.c \
	%D%/core.h \
	%D%/core_record.c \
	%D%/core_record.h \
	%D%/core_space.c \
	%D%/incident.c \
	%D%/incident.h \
	%D%/proc.c \
	%D%/proc.h \
	%D%/processes.c \
	%D%/processes.h \
	%D%/role.c \
	%D%/role.h

# No output shows the registers of outer frames, so their test has a program of its own.
if HAVE_GTEST
noinst_PROGRAMS = bin/frame_registers
bin_frame_registers_SOURCES = test/victims/unwind/frame_registers.c
bin_frame_registers_LDADD = $(bin_ucs_debug_LDADD)
endif
