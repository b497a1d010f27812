libtools_la_SOURCES += \
	%D%/dot.c \
	%D%/html.c \
	%D%/html.h \
	%D%/html_launch.c \
	%D%/html_process.c \
	%D%/html_text.c \
	%D%/html_waits.c \
	%D%/mail.c \
	%D%/mail.h \
	%D%/page.S \
	%D%/page.css \
	%D%/page.js \
	%D%/process_text.c \
	%D%/process_text.h \
	%D%/render.c \
	%D%/render.h \
	%D%/text.c \
	%D%/trace_text.c \
	%D%/trace_text.h \
	%D%/tree.c \
	%D%/tree.h

%D%/page.lo: %D%/page.css %D%/page.js
