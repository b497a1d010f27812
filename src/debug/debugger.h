/* After a report: starting a debugger, or freezing for one. */
#ifndef UCSD_DEBUG_DEBUGGER_H
#define UCSD_DEBUG_DEBUGGER_H

/** Do what UCS_HANDLE_ERRORS asks for. The caller must have begun reporting. */
void ucsd_offer_to_debugger(void);

#endif
