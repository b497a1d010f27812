#include "job/peers.h"

#include "capture/proc.h"
#include "job/gather.h"
#include "job/spool.h"
#include "protocol/environment.h"
#include "util/files.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#define SERVER_TICK 300
#define ASKER_TICK  50

/* For the next peer to show itself. One that has is waited for as long as its collector takes. */
#define GREETING_PATIENCE (4 * UCSD_SECOND)

#define ANSWER_SIZE_MAX ((size_t)256 << 20)

/* A question's directory has one of the first two files. A peer adds its NAME, then NAME.answer. */
#define COLLECT_FILE  ".collect"
#define MESSAGE_FILE  ".message"
#define ANSWER_SUFFIX ".answer"

static const char *path_in(const char *directory, const char *name, ucsd_arena_t *arena)
{
    return ucsd_strf(arena, "%s/%s", directory, name);
}

/* It appears whole. Unlike a ucsd_draft_t, it does not make a directory again that has gone. */
static bool put_file(const char *directory, const char *name, const char *text, ucsd_arena_t *arena)
{
    const char *draft = ucsd_strf(arena, "%s/.%s.draft", directory, name);
    int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool is_written = fd >= 0 && ucsd_write_all(fd, text, strlen(text));

    ucsd_close(fd);
    if (is_written && rename(draft, path_in(directory, name, arena)) == 0) {
        return true;
    }
    unlink(draft);
    return false;
}

/* Nothing of another user's, who could otherwise ask for our stacks or make up a verdict. */
static ucsd_list_t list_own(const char *directory, ucsd_arena_t *arena)
{
    UCSD_AUTO(ucsd_fd_cleanup) int fd = ucsd_spool_open(directory);
    struct stat status;

    return fd >= 0 && fstat(fd, &status) == 0 && status.st_uid == geteuid()
               ? ucsd_spool_list(fd, arena)
               : (ucsd_list_t){0};
}

/* ---- Asking ---- */

static bool await_answers(const char *question, size_t expected, ucsd_time_t budget)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    ucsd_time_t deadline = ucsd_deadline(budget);
    ucsd_time_t heard_at = ucsd_now();
    ucsd_table_t seen = {0};
    size_t answered = 0;

    while (answered < expected && ucsd_now() < deadline && !ucsd_is_interrupted &&
           (seen.count > 2 * answered || ucsd_now() < heard_at + GREETING_PATIENCE)) {
        UCSD_AUTO(ucsd_arena_release) ucsd_arena_t scratch = {0};

        ucsd_pause(ASKER_TICK);

        ucsd_list_t names = list_own(question, &scratch);
        UCSD_FOR_EACH (const char, name, &names) {
            if (!ucsd_table_add(&seen, &arena, name, strlen(name))) {
                continue;
            }

            size_t size = 0;
            const char *text =
                ucsd_file_read(&scratch, path_in(question, name, &scratch), ANSWER_SIZE_MAX, &size);
            ucsd_write_all(STDERR_FILENO, text ?: "", size);
            answered += ucsd_ends_with(name, ANSWER_SUFFIX);
            heard_at = ucsd_now();
        }
    }
    return answered >= expected;
}

static bool post(const ucsd_peers_t *peers, const char *file, const char *text, ucsd_time_t budget)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    const char *parent = ucsd_strf(&arena, "%.*s", ucsd_dirname_length(peers->spool), peers->spool);
    bool has_made_parent = access(parent, F_OK) != 0;
    const char *question =
        ucsd_strf(&arena, "%s/%s.%d.%ld", peers->spool, peers->name, getpid(), ucsd_now());

    /* A peer that has finished may remove the spool just as we make it. */
    if (ucsd_make_directories(question) != 0) {
        ucsd_make_directories(question);
    }

    bool is_complete = put_file(question, file, text, &arena) &&
                       await_answers(question, (size_t)peers->count, budget);

    unlink(path_in(question, file, &arena));
    ucsd_spool_remove(question, true);
    if (has_made_parent) {
        rmdir(parent);
    }
    return is_complete;
}

bool ucsd_peers_ask(const ucsd_peers_t *peers, const char *const *arguments)
{
    UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
    ucsd_list_t lines = {0};

    ucsd_list_add_all(&lines, &arena, arguments);
    return post(peers, COLLECT_FILE, ucsd_list_join(&lines, &arena, "\n"),
                UCSD_MAX(strtol(arguments[0], NULL, 10), 0));
}

void ucsd_peers_tell(const ucsd_peers_t *peers, const char *message)
{
    post(peers, MESSAGE_FILE, message, GREETING_PATIENCE);
}

/* ---- Answering ---- */

/* The question chooses neither the program nor the job. */
static const char *collect(const ucsd_launch_t *launch, const char *request, ucsd_arena_t *arena)
{
    ucsd_program_t collector = {.executable = launch->second.executable};
    ucsd_list_t lines = ucsd_list_split(request, arena, "\n");
    int status;

    ucsd_list_add_all(&collector.arguments, arena,
                      UCSD_NAMES("ucs-debug", UCSD_COLLECTOR_COMMAND, launch->kind, launch->key,
                                 ucsd_strf(arena, "%u", launch->user)));
    ucsd_list_add_all(&collector.arguments, arena, (const char *const *)lines.items);
    return ucsd_program_run(&collector, strtol(request, NULL, 10), &status, arena);
}

/* Returns false if the question is not written yet. @a inbox is -1 to ignore a message. */
static bool answer(const ucsd_launch_t *launch, const char *question, int inbox,
                   ucsd_arena_t *arena)
{
    const char *name = launch->peers->name;

    ucsd_close(ucsd_spool_open(question));

    bool is_message = access(path_in(question, MESSAGE_FILE, arena), F_OK) == 0;
    const char *path = path_in(question, is_message ? MESSAGE_FILE : COLLECT_FILE, arena);
    const char *text = ucsd_file_text(arena, path);
    if (text == NULL) {
        return false;
    }
    if (is_message) {
        send(inbox, text, strlen(text), MSG_NOSIGNAL);
    }
    if (put_file(question, name, "", arena)) {
        put_file(question, ucsd_strf(arena, "%s" ANSWER_SUFFIX, name),
                 is_message ? "" : collect(launch, text, arena), arena);
    }

    /* The asker has had enough, and our draft may have kept it from removing the directory. */
    if (access(path, F_OK) != 0) {
        ucsd_spool_remove(question, true);
    }
    return true;
}

/* Only asked of what is there from the start, since a file server's clock may be behind ours. */
static bool is_of_an_earlier_job(const ucsd_launch_t *launch, const char *question)
{
    struct stat status;

    return stat(question, &status) != 0 ||
           (double)status.st_mtim.tv_sec + (double)status.st_mtim.tv_nsec / 1e9 <
               ucsd_proc_start_time(launch->pid);
}

static UCSD_NORETURN void serve(const ucsd_launch_t *launch, int inbox)
{
    const ucsd_peers_t *peers = launch->peers;
    ucsd_table_t done = {0};

    for (bool is_first = true;; is_first = false) {
        UCSD_AUTO(ucsd_arena_release) ucsd_arena_t arena = {0};
        ucsd_list_t questions = list_own(peers->spool, &arena);

        UCSD_FOR_EACH (const char, name, &questions) {
            const char *question = path_in(peers->spool, name, &arena);

            if (!ucsd_starts_with(name, ucsd_strf(&arena, "%s.", peers->name)) &&
                ucsd_table_find(&done, name, strlen(name)) == NULL &&
                answer(launch, question,
                       is_first && is_of_an_earlier_job(launch, question) ? -1 : inbox, &arena)) {
                ucsd_table_add(&done, launch->arena, name, strlen(name));
            }
        }
        ucsd_pause(SERVER_TICK);
    }
}

/* It is a process of its own, because two investigators may be waiting for each other's answers. */
int ucsd_peers_serve(const ucsd_launch_t *launch)
{
    pid_t parent = getpid();
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) != 0) {
        return -1;
    }
    if (fork() == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() != parent) {
            _exit(EXIT_FAILURE);
        }
        serve(launch, ends[1]);
    }
    close(ends[1]);
    return ends[0];
}
