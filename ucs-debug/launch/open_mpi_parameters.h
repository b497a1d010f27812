/* What Open MPI's parameter files, variables and options say about forwarding variables. */
#ifndef UCSD_LAUNCH_OPEN_MPI_PARAMETERS_H
#define UCSD_LAUNCH_OPEN_MPI_PARAMETERS_H

#include "launch/syntax.h"
#include "util/child.h"

#define UCSD_MCA      "OMPI_MCA_"
#define UCSD_ENV_LIST "mca_base_env_list"

typedef struct {
    const char *list;    /* the value of mca_base_env_list that is in force, or NULL */
    char separator;      /* of that list */
    bool is_list_fixed;  /* by the site's override file */
    bool has_exports;    /* a file has -x lines, or may have */
    const char *preload; /* "LD_PRELOAD=..." from such a line, or NULL */
} ucsd_forwarding_t;

/** As version 4 would find it. @a parsed has the options of @a mpirun. */
ucsd_forwarding_t ucsd_open_mpi_forwarding(const ucsd_program_t *mpirun,
                                           const ucsd_parsed_t *parsed, ucsd_arena_t *arena);

/** The same from the files of --tune alone, which are the only ones that version 5 reads for it. */
ucsd_forwarding_t ucsd_open_mpi_tuning(const ucsd_program_t *mpirun, const ucsd_parsed_t *parsed,
                                       ucsd_arena_t *arena);

/** Whether @a option sets the MCA parameter @a name. */
bool ucsd_sets_parameter(const ucsd_launcher_option_t *option, const char *name);

#endif
