libtools_la_SOURCES += \
	%D%/arithmetic.c \
	%D%/arithmetic.h \
	%D%/array.c \
	%D%/describe.c \
	%D%/describe.h \
	%D%/entry_value.c \
	%D%/line.c \
	%D%/line.h \
	%D%/location.c \
	%D%/location.h \
	%D%/object.c \
	%D%/object.h \
	%D%/scope.c \
	%D%/scope.h
