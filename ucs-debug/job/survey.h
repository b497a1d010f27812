/* The questions that are put to a running job. */
#ifndef UCSD_JOB_SURVEY_H
#define UCSD_JOB_SURVEY_H

#include "job/gather.h"
#include "protocol/asks.h"

/* A collector's first argument, after those that name the job. */
#define UCSD_QUESTION_READ    "read"
#define UCSD_QUESTION_RELEASE "release"
#define UCSD_QUESTION_PROBE   "probe"
#define UCSD_QUESTION_PULSE   "pulse"
#define UCSD_QUESTION_CALLS   "calls"
#define UCSD_QUESTION_NAME    "name"
#define UCSD_QUESTION_SIZES   "sizes"
#define UCSD_QUESTION_MEMORY  "memory"
#define UCSD_QUESTION_COUNT   "count"

/* How much of each rank UCSD_QUESTION_READ is for. */
#define UCSD_READ_FOLDED  "folded"
#define UCSD_READ_THREADS "threads" /* also what ucsd_node_t's wants_threads says */
#define UCSD_READ_WHOLE   "whole"

/** A series of questions. A host that has been silent once is not waited for again. */
typedef struct {
    ucsd_launch_t *launch;
    ucsd_time_t budget; /* for each question */
    int news_fd;        /* as in ucsd_gathering_t */
    bool wants_threads; /* as in ucsd_node_t, for a job that may be stuck */
    ucsd_list_t silent;
    ucsd_list_t gatherings;
} ucsd_survey_t;

/** Merge every rank that can be read into @a job, and note what stood in the way. */
void ucsd_survey_read(ucsd_survey_t *survey, ucsd_job_t *job);

/** Read a new @a job; if it has the MPI layer, twice and @a gap apart, to see who gets on. */
void ucsd_survey_sample(ucsd_survey_t *survey, ucsd_job_t *job, ucsd_time_t gap);

/** Merge the ranks' MPI calls into @a job. No thread is stopped or signalled. */
void ucsd_survey_read_calls(ucsd_survey_t *survey, ucsd_job_t *job);

/** Have the nodes name the frames whose files only they have. */
void ucsd_survey_name(ucsd_survey_t *survey, ucsd_job_t *job);

/** If the sizes of messages may explain the verdict of @a job, ask for them, and add to it. */
void ucsd_survey_sizes(ucsd_survey_t *survey, ucsd_job_t *job);

/** Within a scheduler's job, ask for proof that the SIGKILL in @a job was for lack of memory. */
void ucsd_survey_memory(ucsd_survey_t *survey, ucsd_job_t *job);

/** Let the rank with @a pid die, or with 0 all that wait on @a hosts. */
void ucsd_survey_release(ucsd_survey_t *survey, const ucsd_list_t *hosts, pid_t pid);

/** As ucsd_node_probe(), over all nodes. */
ucsd_time_t ucsd_survey_probe(ucsd_survey_t *survey, ucsd_ask_t answer);

/** Whether every node has answered, and none has a process of the job. */
bool ucsd_survey_finds_nothing(ucsd_survey_t *survey);

/** As ucsd_pulses_take(), over all nodes. */
ucsd_list_t ucsd_survey_take_pulses(ucsd_survey_t *survey);

/** The same survey, of the launch's first host alone. Finish it too. */
ucsd_survey_t ucsd_survey_of_first_host(const ucsd_survey_t *survey);

/** Leave nothing of ours running. */
void ucsd_survey_finish(ucsd_survey_t *survey);

#endif
