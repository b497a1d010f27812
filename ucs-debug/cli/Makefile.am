bin_ucs_debug_SOURCES = \
	%D%/cli.c \
	%D%/cli.h \
	%D%/collector.c \
	%D%/config.c \
	%D%/doctor.c \
	%D%/doctor.h \
	%D%/doctor/product.c \
	%D%/doctor/software.c \
	%D%/doctor/system.c \
	%D%/format.c \
	%D%/lookup.c \
	%D%/main.c \
	%D%/manual.c \
	%D%/peers.c \
	%D%/report.c \
	%D%/reporter.c \
	%D%/reporter.h \
	%D%/reporter_debugger.c \
	%D%/reporter_hold.c \
	%D%/reporter_incident.c \
	%D%/run.c \
	%D%/stacks.c \
	%D%/stacks.h \
	%D%/stacks_job.c \
	%D%/symbolize.c
