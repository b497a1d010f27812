libtools_la_SOURCES += \
	%D%/command.c \
	%D%/command.h \
	%D%/hosts.c \
	%D%/hosts.h \
	%D%/hydra.c \
	%D%/launcher.c \
	%D%/launcher.h \
	%D%/news.c \
	%D%/news.h \
	%D%/open_mpi.c \
	%D%/path.c \
	%D%/path.h \
	%D%/running.c \
	%D%/running.h \
	%D%/slurm.c
