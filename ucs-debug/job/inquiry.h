/* What the investigator knows, and the steps that its parts share. */
#ifndef UCSD_JOB_INQUIRY_H
#define UCSD_JOB_INQUIRY_H

#include "job/investigator.h"
#include "job/survey.h"

/** One launch. A script may start several, one after another or at once. */
typedef struct {
    pid_t launcher;        /* 0 for the processes that have none */
    ucsd_launch_t *launch; /* NULL if the launcher was gone before it could be read */
    ucsd_time_t last_alive;
    ucsd_list_t reports; /* ucsd_event_t, as are the next two */
    ucsd_list_t holders; /* those that have not been released */
    ucsd_list_t endings;
    size_t handled;  /* of the reports */
    bool is_suspect; /* the launcher has spoken of a death */
    bool is_hung;
    ucsd_verdict_kind_t reported;

    const ucsd_event_t *stuck; /* the latest word of a watchdog, until it is answered */
    ucsd_time_t recheck_at;    /* or 0 */
    ucsd_time_t release_at;    /* or 0 */
} ucsd_case_t;

typedef struct {
    const ucsd_brief_t *brief;
    ucsd_arena_t arena;
    uint64_t journal_offset;
    ucsd_list_t cases;
    ucsd_table_t texts;    /* of the first report with each signature */
    ucsd_job_t unlaunched; /* their failures count only if the command fails */
    const ucsd_event_t *exit;
    int outcome;
} ucsd_inquiry_t;

/** Take in the journal's new events, after waiting at most @a patience for some. */
void ucsd_inquiry_listen(ucsd_inquiry_t *inquiry, ucsd_time_t patience);

ucsd_case_t *ucsd_inquiry_case(ucsd_inquiry_t *inquiry, pid_t launcher);
bool ucsd_case_is_alive(const ucsd_inquiry_t *inquiry, ucsd_case_t *each);

/** Add the reports that no collector has brought, from their text, and the launcher's word. */
void ucsd_inquiry_add_heard(ucsd_inquiry_t *inquiry, const ucsd_case_t *each, ucsd_job_t *job);

/** Print a concluded job's verdict, and write its files. */
void ucsd_inquiry_publish(ucsd_inquiry_t *inquiry, ucsd_job_t *job);

/** A survey whose memory lasts only as long as @a arena. */
ucsd_survey_t ucsd_case_survey(const ucsd_case_t *each, ucsd_time_t budget, ucsd_arena_t *arena);

/* In hang.c: answer the watchdogs, and report the job if it is hung. */
void ucsd_inquiry_check_hang(ucsd_inquiry_t *inquiry, ucsd_case_t *each);

#endif
