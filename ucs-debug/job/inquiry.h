/* What the investigator knows, and the steps that its parts share. */
#ifndef UCSD_JOB_INQUIRY_H
#define UCSD_JOB_INQUIRY_H

#include "capture/processes.h"
#include "job/hang.h"
#include "job/investigator.h"
#include "job/spool.h"
#include "job/survey.h"

/** For lingering.c. */
typedef struct {
    ucsd_time_t since; /* the launcher has had reason to end, or 0 */
    ucsd_time_t look_at;
    bool was_alone; /* at the latest look */
} ucsd_lingering_t;

/** One launch and what is known of it. A script may start several, one after another or at once. */
typedef struct {
    pid_t pid;                       /* of the launcher; 0 for the processes that have none */
    const ucsd_launcher_t *launcher; /* NULL if that is not known */
    ucsd_launch_t *launch;           /* NULL until it is needed */
    const ucsd_event_t *start;       /* or NULL */
    const ucsd_event_t *end;         /* with its status, if a script started it; else NULL */
    bool has_own_log;                /* a script has sent its stderr elsewhere */
    bool has_workers;                /* torchrun has started its ranks */
    bool has_shown_ranks;            /* to a survey */
    bool has_ended;
    ucsd_time_t started_at;
    ucsd_time_t heard_at; /* its latest report, or its launcher's latest word of a death */
    ucsd_time_t last_alive;

    ucsd_list_t reports; /* ucsd_event_t, as are the next two */
    ucsd_list_t holders; /* those that have not been released */
    ucsd_list_t endings;
    size_t handled;         /* of the reports */
    bool is_suspect;        /* the launcher seems to have spoken of a death */
    bool has_lost_rank;     /* and we have seen that one is gone */
    bool has_silent_holder; /* a rank seems to wait for us, and its report has not come */
    ucsd_time_t release_at; /* of the holders, or 0 */
    ucsd_verdict_kind_t reported;

    ucsd_launch_t *unexamined; /* for an inquest after the launcher has gone; or NULL */
    ucsd_arena_t unexamined_arena;
    ucsd_list_t hosts_said_short; /* of memory, by an srun that the launcher may have started */

    ucsd_hang_watch_t hang;
    ucsd_lingering_t lingering;
    struct ucsd_outside *outside; /* what outside.c knows of it, or NULL */
    struct ucsd_attempt *attempt; /* the same for workers.c */
} ucsd_tracked_t;

/** The latest report, while it lacks the status of its launch. */
typedef struct {
    ucsd_tracked_t *tracked; /* NULL if there is no such report */
    const char *page;
    bool has_job;
    ucsd_job_t job;
} ucsd_open_report_t;

typedef struct {
    const ucsd_run_t *run;
    ucsd_arena_t arena;
    uint64_t journal_offset;
    ucsd_list_t launches;        /* ucsd_tracked_t, the oldest first */
    const char *unloaded_remedy; /* if some process could not load the library */
    ucsd_job_t unlaunched;       /* their failures count only if the command fails */
    ucsd_time_t look_at;         /* when to look around this node next */
    ucsd_time_t interrupted_at;  /* by the latest signal, or 0 */
    ucsd_spool_reader_t spool;
    ucsd_table_t heard;      /* the first event of each report, which both channels may bring */
    ucsd_tracked_t *current; /* the launch that is being looked into, or NULL */
    ucsd_open_report_t open_report;
    const ucsd_event_t *exit;
    int outcome;
} ucsd_inquiry_t;

/** Take in the new events of the journal and the spool, after waiting at most @a patience for some.
 */
void ucsd_inquiry_listen(ucsd_inquiry_t *inquiry, ucsd_time_t patience);

ucsd_tracked_t *ucsd_inquiry_add_launch(ucsd_inquiry_t *inquiry, pid_t launcher);

/** The latest launch with this pid. It is added if there is none. */
ucsd_tracked_t *ucsd_inquiry_track(ucsd_inquiry_t *inquiry, pid_t launcher);

bool ucsd_tracked_is_alive(const ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked);

/** Whether it is alive and we know how to reach its nodes, as ucsd_tracked_survey() requires. */
bool ucsd_tracked_can_be_surveyed(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked);

/** A survey whose memory lasts only as long as @a arena. */
ucsd_survey_t ucsd_tracked_survey(const ucsd_tracked_t *tracked, ucsd_time_t budget,
                                  ucsd_arena_t *arena);

/** Whether it has a report of a rank that has failed, from the one with index @a first on. */
bool ucsd_tracked_has_failure(const ucsd_tracked_t *tracked, size_t first, bool must_be_own_fault);

/** Whether something bears out what the launcher seems to have said: it may be an old log. */
bool ucsd_tracked_endings_are_borne_out(const ucsd_inquiry_t *inquiry,
                                        const ucsd_tracked_t *tracked);

/** Add the reports that no collector has brought, and what is known of how ranks have ended. */
void ucsd_inquiry_add_heard(ucsd_inquiry_t *inquiry, const ucsd_tracked_t *tracked,
                            ucsd_job_t *job);

/** Add the records that ranks have saved in the report directory, if this node can see them. */
void ucsd_inquiry_add_saved(const ucsd_inquiry_t *inquiry, const char *launcher, ucsd_job_t *job);

/* In publish.c: print a concluded job's verdict, and write its files. */
void ucsd_inquiry_publish(ucsd_inquiry_t *inquiry, ucsd_job_t *job);

/* Also there: give a job its command line and times, as publishing does. */
void ucsd_inquiry_describe_launch(const ucsd_inquiry_t *inquiry, const ucsd_tracked_t *tracked,
                                  ucsd_job_t *job);

/* Also there: take over a job once it is published and no longer needed, and leave it empty. */
void ucsd_inquiry_keep(ucsd_inquiry_t *inquiry, ucsd_job_t *job);

/* Also there: if that job's launch has been signalled or has ended, add that to its files. */
void ucsd_inquiry_update_report(ucsd_inquiry_t *inquiry);

/* In lookout.c: when that is due, look on this node for what the job has not told us. */
void ucsd_inquiry_look_around(ucsd_inquiry_t *inquiry);

/* Also there: follow the time-out and the action that a rank on this node was started with. */
void ucsd_inquiry_follow_rank(const ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked,
                              const ucsd_process_t *rank, ucsd_arena_t *arena);

/* In outside.c: when that is due, note what will be needed if the job is ended from outside. */
void ucsd_outside_watch(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked);

/* Also there: add that to a job that is not concluded yet. Returns whether it deserves a report. */
bool ucsd_outside_explain(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked, ucsd_job_t *job);

/* Also there: tell a published deadlock's verdict what has ended the job. False if nothing has. */
bool ucsd_outside_amend(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked, ucsd_job_t *job);

/* In inquest.c: note how to reach the nodes, while the launcher is there to be read. */
void ucsd_inquest_prepare(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked);

/* Also there: if a SIGKILL has ended @a job, which is not concluded yet, add what explains it. */
void ucsd_inquest_hold(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked, ucsd_job_t *job);

/* In hang.c: when that is due, probe the watchdogs, and report the job if it is hung. */
void ucsd_inquiry_check_hang(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked);

/* Also there. A time-out of UCSD_NEVER is none. */
void ucsd_hang_watch_set(ucsd_hang_watch_t *watch, ucsd_time_t timeout, bool aborts);

/* Also there: give the verdict on a stuck @a job, which @a survey has read. */
void ucsd_inquiry_conclude_hang(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked,
                                ucsd_survey_t *survey, ucsd_job_t *job);

/* In lingering.c: when that is due, kill a launcher that is stuck after its ranks have gone. */
void ucsd_inquiry_check_lingering(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked);

/* In deadlock.c: when that is due, look for a certain deadlock, and report it. */
void ucsd_inquiry_check_deadlock(ucsd_inquiry_t *inquiry, ucsd_tracked_t *tracked);

#endif
