/* Mailing a report through sendmail. */
#ifndef UCSD_RENDER_MAIL_H
#define UCSD_RENDER_MAIL_H

#include "model/record.h"

/** Waits for sendmail, which dies with the caller. @a output gets the outcome. */
void ucsd_mail_record(ucsd_record_t *record, const ucsd_config_t *config, ucsd_output_t *output);

#endif
