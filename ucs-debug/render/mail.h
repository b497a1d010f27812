/* Mailing a report through sendmail. */
#ifndef UCSD_REPORT_MAIL_H
#define UCSD_REPORT_MAIL_H

#include "report/record.h"

/** Waits for sendmail, which dies with the caller. @a output gets the outcome. */
void ucsd_mail_record(ucsd_record_t *record, const ucsd_config_t *config, ucsd_output_t *output);

#endif
