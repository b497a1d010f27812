/*
 * The libraries are preloaded into containers whose glibc is older than the one that they were
 * built with, and the loader stops a program for a single symbol that is too new. So the libraries
 * have hidden functions of their own for those that glibc 2.17 lacks. old-glibc-stub.sh deals with
 * the functions that have only moved.
 *
 * The headers that declare these are left out, since some rename them or define them inline.
 */
#include <dlfcn.h>
#include <linux/fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the names are glibc's */

/* ---- Exported since 2.33. On our processors, the structure is the kernel's. ---- */

int fstatat(int directory, const char *path, void *status, int flags)
{
    return (int)syscall(SYS_newfstatat, directory, path, status, flags);
}

int stat(const char *path, void *status)
{
    return fstatat(AT_FDCWD, path, status, 0);
}

int lstat(const char *path, void *status)
{
    return fstatat(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}

int fstat(int fd, void *status)
{
    return (int)syscall(SYS_fstat, fd, status);
}

/* ---- The headers of 2.38 choose these, which differ only in that they accept "0b". ---- */

#define BEFORE_C23(type, name)                                                                     \
    type name(const char *text, char **end_p, int base);                                           \
    type __isoc23_##name(const char *text, char **end_p, int base)                                 \
    {                                                                                              \
        return name(text, end_p, base);                                                            \
    }

BEFORE_C23(long, strtol)
BEFORE_C23(unsigned long, strtoul)
BEFORE_C23(long long, strtoll)
BEFORE_C23(unsigned long long, strtoull)

/* ---- Since 2.27 and 2.18 ---- */

int memfd_create(const char *name, unsigned flags)
{
    return (int)syscall(SYS_memfd_create, name, flags);
}

int __cxa_thread_atexit_impl(void (*function)(void *), void *arg, void *module)
{
    __typeof__(__cxa_thread_atexit_impl) *real = dlsym(RTLD_DEFAULT, __func__);

    return real != NULL ? real(function, arg, module) : -1;
}

/* NOLINTEND(bugprone-reserved-identifier) */
