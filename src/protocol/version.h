/* The version of all that the library, the MPI layer and the command say to each other. */
#ifndef UCSD_PROTOCOL_VERSION_H
#define UCSD_PROTOCOL_VERSION_H

/**
 * Raise it with every change to a file in this folder, or to a structure that one of them sends.
 * Two sides of different versions say so, and do not try to understand each other.
 */
#define UCSD_PROTOCOL_VERSION 5

#endif
