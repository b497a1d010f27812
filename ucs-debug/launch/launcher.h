/* The launchers. Each passes variables, starts a second job and tells of deaths in its own way. */
#ifndef UCSD_LAUNCH_LAUNCHER_H
#define UCSD_LAUNCH_LAUNCHER_H

#include "capture/processes.h"
#include "launch/command.h"
#include "model/job.h"
#include "protocol/launchers.h"
#include "util/child.h"

typedef struct ucsd_launcher ucsd_launcher_t;

/** A job that is running, and what it takes to start another beside it. */
typedef struct {
    ucsd_arena_t *arena;
    const ucsd_launcher_t *launcher; /* NULL for processes on this node that have none */
    pid_t pid;                       /* of the launcher, or 0 */
    uid_t user;
    ucsd_program_t first;  /* the launcher, as it was started */
    ucsd_program_t second; /* only what says how to reach the nodes; no executable if unknown */
    ucsd_list_t hosts;     /* as the launcher names them; empty if only it knows them */
    ucsd_table_t known_hosts;
    ucsd_table_t allocation_of_host; /* its id, where one launch cannot span all the hosts */
    const char *kind;                /* with the key, how a collector tells the job's processes */
    const char *key;
    const struct ucsd_peers *peers; /* of a torchrun on several nodes under `run`; else NULL */
} ucsd_launch_t;

/** What a launcher has said so far of one death, which may take several lines. */
typedef struct {
    ucsd_ending_t ending;
    char host[65];
    ucsd_time_t ending_job_until; /* it has said that it is killing the other ranks */
    int lines_left;               /* that may still belong to it */
    bool is_pending;              /* a later line decides what it means */
} ucsd_ending_message_t;

typedef enum {
    UCSD_SAYS_NOTHING,
    UCSD_SAYS_ALARM, /* some rank has ended badly, and the others are about to be killed */
    UCSD_SAYS_ENDING /* the message is complete */
} ucsd_message_kind_t;

/** All that is known of one launcher. Its lists end with NULL. */
struct ucsd_launcher {
    const char *kind;
    const char *const *commands;      /* that users type, for `doctor` to look for */
    const char *const *version_signs; /* in what --version prints, through any wrapper */
    const char *const *ending_starts; /* how its lines about a rank's end begin */
    const char *missing_program_sign; /* in its complaint that a node lacks a program */
    const char *session_option;       /* with which it starts no job, but a shell or a server */
    bool
        has_workers; /* it runs on each node, perhaps under another, and its status tells nothing */
    bool may_linger; /* it is known to deadlock after it has killed the ranks */

    /* These three are NULL for a launcher whose command line needs no edit. */
    const ucsd_syntax_t *syntax;

    /** Edit @a command or the environment so that every rank gets command->variables. */
    void (*prepare)(ucsd_command_t *command);

    /** Whether @a command sends the ranks' stderr to files alone. */
    bool (*hides_stderr)(const ucsd_command_t *command);

    /** From launch->first, set the hosts, the key and the options of launch->second. */
    void (*examine)(ucsd_launch_t *launch);

    /** Add the options for one process on each of @a hosts, or on every node if there are none. */
    void (*place)(const ucsd_launch_t *launch, const ucsd_list_t *hosts, ucsd_list_t *arguments);

    /** On any node: whether a process with a rank belongs to the job with @a key. */
    bool (*owns)(const char *key, const ucsd_process_t *process, ucsd_arena_t *arena);

    /** Read a line of the launcher's output for how a rank ended. */
    ucsd_message_kind_t (*read_ending)(const char *line, ucsd_ending_message_t *message);
};

#define UCSD_DECLARE_LAUNCHER(launcher, executables, daemons) extern const ucsd_launcher_t launcher;
UCSD_LAUNCHERS(UCSD_DECLARE_LAUNCHER)

/** Ends with NULL. */
extern const ucsd_launcher_t *const ucsd_launchers[];

/** By the path of its executable, with links resolved; or NULL. */
const ucsd_launcher_t *ucsd_launcher_of(const char *executable);

/** The same for a process, and for a @a program that is looked up in PATH unless it has a slash. */
const ucsd_launcher_t *ucsd_launcher_of_process(const ucsd_process_t *process);
const ucsd_launcher_t *ucsd_launcher_of_command(const char *program, char *const *argv);

/** Whether asking the launcher at @a path for its version stays on this machine. */
bool ucsd_launcher_may_be_asked(const char *path);

/** Whether @a argv starts no job, but a shell or a server from which jobs will be started. */
bool ucsd_starts_session(const ucsd_launcher_t *launcher, char *const *argv);

/** Become @a argv as it is. Returns only the exit status for a failure. */
int ucsd_execute(const char *program, char *const *argv);

/**
 * Become @a argv, prepared if it is a launcher. Returns only the exit status for a failure.
 *
 * @param [in] program  What to run; it is looked up in PATH unless it has a slash.
 */
int ucsd_launch(const char *program, char *const *argv, const char *library);

#endif
