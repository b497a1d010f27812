/* What the library and the reporter agree on about Python. */
#ifndef UCSD_PROTOCOL_PYTHON_H
#define UCSD_PROTOCOL_PYTHON_H

/** The cause of an exit for which the main thread's state holds the exception, as raised. */
#define UCSD_CAUSE_PYTHON_EXCEPTION "python-exception"

/*
 * So does the state of a rank that is interrupted and has no Python frames left: a signal's handler
 * has raised it. The signal's si_value is then the number of the traceback's frames in the handler.
 */

#endif
