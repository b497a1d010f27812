/* Programs that look at MPI's error handlers, or rely on them. The argument names one. */
#include <dlfcn.h>
#include <errno.h>
#include <mpi.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#define WORLD        MPI_COMM_WORLD
#define NO_SUCH_RANK 99

static int word;
static atomic_bool is_over;

static void *read_handler(void *arg)
{
    MPI_Errhandler handler;

    while (!is_over) {
        MPI_Comm_get_errhandler(WORLD, &handler);
        MPI_Errhandler_free(&handler);
    }
    return arg;
}

/* Only this thread sets the handler, so it must read back what it has set. */
static void race(void)
{
    MPI_Errhandler handler;
    pthread_t thread;
    int lost = 0;

    pthread_create(&thread, NULL, read_handler, NULL);
    for (double end = MPI_Wtime() + 0.5; MPI_Wtime() < end;) {
        MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
        MPI_Comm_get_errhandler(WORLD, &handler);
        lost += handler != MPI_ERRORS_RETURN;
        MPI_Errhandler_free(&handler);
        MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
    }
    is_over = 1;
    pthread_join(thread, NULL);
    printf("%d lost\n", lost);
}

/* Under MPICH, an object without a handler of its own follows the world's current one. */
static void inherited(void)
{
    MPI_Comm copy;
    MPI_Win window;
    void *base;

    MPI_Comm_dup(WORLD, &copy);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Win_allocate(4, 1, MPI_INFO_NULL, WORLD, &base, &window);
    printf("handled %d %d %d\n", MPI_Win_lock(MPI_LOCK_SHARED, NO_SUCH_RANK, 0, window) != 0,
           MPI_Send(&word, 1, MPI_INT, NO_SUCH_RANK, 0, copy) != 0,
           MPI_Send(&word, 1, MPI_INT, NO_SUCH_RANK, 0, MPI_COMM_SELF) != 0);
    MPI_Win_free(&window);
    MPI_Comm_free(&copy);
}

static void on_error(MPI_Comm *comm, int *code, ...)
{
}

/* A handler that anyone else has made takes one of the numbers that Fortran sees. */
static void numbered(void)
{
    MPI_Errhandler handler;

    MPI_Comm_create_errhandler(on_error, &handler);
    printf("handler %d\n", (int)MPI_Errhandler_c2f(handler));
    MPI_Errhandler_free(&handler);
}

/* Each of these calls is the first of its function, and so is bound here. */
static void pending_errors(void)
{
    MPI_Comm part;

    dlopen("/no/such/library.so", RTLD_NOW);
    errno = EDOM;
    MPI_Send(&word, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD);
    printf("errno %d\n", errno == EDOM);
    MPI_Comm_split(WORLD, 0, 0, &part);

    const char *message = dlerror();
    MPI_Comm_free(&part);
    printf("%s\n", message != NULL ? message : "no message");
    MPI_Barrier(WORLD);
    printf("cleared %d\n", dlerror() == NULL);
}

static void fatal_comm(void)
{
    MPI_Send(&word, 1, MPI_INT, NO_SUCH_RANK, 0, WORLD); /* @frame fatal_comm */
}

static void fatal_window(void)
{
    MPI_Win window;
    void *base;

    MPI_Win_allocate(4, 1, MPI_INFO_NULL, WORLD, &base, &window);
    MPI_Win_lock(MPI_LOCK_SHARED, NO_SUCH_RANK, 0, window); /* @frame fatal_window */
}

static void fatal_file(void)
{
    MPI_File file;

    MPI_File_open(WORLD, "case", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
    MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
    MPI_File_write(file, &word, 1, MPI_INT, MPI_STATUS_IGNORE); /* @frame fatal_file */
}

static void fatal_local(void)
{
    MPI_Type_size(MPI_DATATYPE_NULL, &(int){0}); /* @frame fatal_local */
}

static void fatal_session(void)
{
#if MPI_VERSION >= 4
    MPI_Session session;
    MPI_Group group;

    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://absent", &group); /* @frame fatal_session */
#endif
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } ways[] = {{"race", race},
                {"inherited", inherited},
                {"numbered", numbered},
                {"pending_errors", pending_errors},
                {"fatal_comm", fatal_comm},
                {"fatal_window", fatal_window},
                {"fatal_file", fatal_file},
                {"fatal_local", fatal_local},
                {"fatal_session", fatal_session}};
    int level;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    for (int arg = 1; arg < argc; arg++) {
        for (size_t i = 0; i < sizeof(ways) / sizeof(*ways); i++) {
            if (strcmp(ways[i].name, argv[arg]) == 0) {
                ways[i].run();
            }
        }
    }
    return MPI_Finalize();
}
