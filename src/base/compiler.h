/* Attributes and small macros that the whole tree uses. */
#ifndef UCSD_BASE_COMPILER_H
#define UCSD_BASE_COMPILER_H

#include <ucs-debug/status.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define UCSD_EXPORT               __attribute__((visibility("default")))
#define UCSD_NOINLINE             __attribute__((noinline))
#define UCSD_NORETURN             __attribute__((noreturn))
#define UCSD_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Other TLS models allocate at a thread's first access, which a signal handler must not do. */
#define UCSD_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

#define UCSD_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define UCSD_MIN(a, b)    ((a) < (b) ? (a) : (b))
#define UCSD_MAX(a, b)    ((a) > (b) ? (a) : (b))
#define UCSD_BIT(n)       (UINT64_C(1) << (n))

/** -1, 0 or 1, for a sort's comparison. */
#define UCSD_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/** Run @a cleanup on the variable's address when it leaves its scope. */
#define UCSD_AUTO(cleanup_function) __attribute__((cleanup(cleanup_function)))

/** The value of a guarded pointer, which is cleared so that its guard does nothing. */
#define UCSD_TAKE(pointer)                                                                         \
    ({                                                                                             \
        __typeof__(pointer) taken_ = (pointer);                                                    \
        (pointer) = NULL;                                                                          \
        taken_;                                                                                    \
    })

#define UCSD_LOAD(variable)         __atomic_load_n(&(variable), __ATOMIC_ACQUIRE)
#define UCSD_STORE(variable, value) __atomic_store_n(&(variable), (value), __ATOMIC_RELEASE)

/** Compare and swap. A failure leaves the current value in @a expected. */
#define UCSD_SWAP_IF(variable, expected, desired)                                                  \
    __atomic_compare_exchange_n(&(variable), &(expected), (desired), false, __ATOMIC_ACQ_REL,      \
                                __ATOMIC_ACQUIRE)

#define UCSD_HASH_SEED UINT64_C(0xcbf29ce484222325)

/** FNV-1a, continuing from @a hash. */
static inline uint64_t ucsd_hash(uint64_t hash, const void *data, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): bytes of a word */
        hash = (hash ^ ((const uint8_t *)data)[i]) * UINT64_C(0x100000001b3);
    }
    return hash;
}

#endif
