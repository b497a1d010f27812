/*
 * What is recorded for each shape in calls.def. BEFORE fills in `entry`. AFTER runs if the call
 * succeeded, and clears `is_done` for a poll that found nothing. Both see the call's parameters.
 */
#ifndef UCSD_MPI_SHAPES_H
#define UCSD_MPI_SHAPES_H

/* clang-format off */
#define BEFORE_OTHER            entry->shape = UCSD_SHAPE_OTHER
#define AFTER_OTHER

#define BEFORE_INIT             BEFORE_OTHER; ucsd_mpi_host->on_start(ucsd_mpi_state)
#define AFTER_INIT              ucsd_mpi_start()
#define BEFORE_FINALIZE         entry->shape = UCSD_SHAPE_FINALIZE; entry->comm = ucsd_mpi_state->world; \
                                ucsd_mpi_unwatch_errors()
#define AFTER_FINALIZE          ucsd_mpi_state->is_finalized = true
#define BEFORE_ABORT            BEFORE_OTHER; ucsd_mpi_report_abort(int1)
#define AFTER_ABORT

#define BEFORE_SEND             set_message(entry, UCSD_SHAPE_SEND, comm, peer, tag)
#define AFTER_SEND              note_send(entry)
#define BEFORE_RECEIVE          set_message(entry, UCSD_SHAPE_RECEIVE, comm, peer, tag)
#define AFTER_RECEIVE
#define BEFORE_EXCHANGE         set_message(entry, UCSD_SHAPE_EXCHANGE, comm, peer, tag); \
                                entry->source = source; entry->source_tag = tag2
#define AFTER_EXCHANGE          AFTER_SEND
#define BEFORE_PROBE_ONCE       BEFORE_RECEIVE
#define AFTER_PROBE_ONCE        is_done = *flag

#define AFTER_START             add_request(*requests, entry, false)
#define BEFORE_START_SEND       BEFORE_SEND
#define AFTER_START_SEND        AFTER_SEND; AFTER_START
#define BEFORE_START_RECEIVE    BEFORE_RECEIVE
#define AFTER_START_RECEIVE     AFTER_START
#define BEFORE_START_EXCHANGE   BEFORE_EXCHANGE
#define AFTER_START_EXCHANGE    AFTER_START_SEND
#define BEFORE_PREPARE_SEND     BEFORE_SEND
#define AFTER_PREPARE_SEND      AFTER_SEND; AFTER_PREPARE_RECEIVE
#define BEFORE_PREPARE_RECEIVE  BEFORE_RECEIVE
#define AFTER_PREPARE_RECEIVE   add_request(*requests, entry, true)
#define BEFORE_START_ONE        BEFORE_OTHER
#define AFTER_START_ONE         start_request(*requests)
#define BEFORE_START_ALL        BEFORE_OTHER
#define AFTER_START_ALL         for (int i = 0; i < length; i++) { start_request(requests[i]); }
#define BEFORE_DROP_REQUEST     BEFORE_OTHER; if (requests != NULL) { end_request(HANDLE(*requests), true); }
#define AFTER_DROP_REQUEST

#define BEFORE_WAIT_ONE         set_awaited(thread, entry, UCSD_SHAPE_ALL_REQUESTS, 1, requests)
#define AFTER_WAIT_ONE          end_awaited(thread, 1, NULL)
#define BEFORE_WAIT_ALL         set_awaited(thread, entry, UCSD_SHAPE_ALL_REQUESTS, length, requests)
#define AFTER_WAIT_ALL          end_awaited(thread, length, NULL)
#define BEFORE_WAIT_ANY         set_awaited(thread, entry, UCSD_SHAPE_ANY_REQUEST, length, requests)
#define AFTER_WAIT_ANY          end_awaited(thread, 1, int_out)
#define BEFORE_WAIT_SOME        BEFORE_WAIT_ANY
#define AFTER_WAIT_SOME         end_awaited(thread, *int_out, indexes)
#define BEFORE_TEST_ONE         BEFORE_WAIT_ONE
#define AFTER_TEST_ONE          is_done = *flag; if (is_done) { AFTER_WAIT_ONE; }
#define BEFORE_TEST_ALL         BEFORE_WAIT_ALL
#define AFTER_TEST_ALL          is_done = *flag; if (is_done) { AFTER_WAIT_ALL; }
#define BEFORE_TEST_ANY         BEFORE_WAIT_ANY
#define AFTER_TEST_ANY          is_done = *flag; if (is_done) { AFTER_WAIT_ANY; }
#define BEFORE_TEST_SOME        BEFORE_WAIT_ANY
#define AFTER_TEST_SOME         is_done = *int_out != 0; AFTER_WAIT_SOME

#define BEFORE_MEETING          set_collective(entry, UCSD_SHAPE_MEETING, comm, 0)
#define AFTER_MEETING
#define BEFORE_ROOTED           set_collective(entry, UCSD_SHAPE_ROOTED, comm, peer)
#define AFTER_ROOTED
#define BEFORE_COLLECTIVE       set_collective(entry, UCSD_SHAPE_COLLECTIVE, comm, 0)
#define AFTER_COLLECTIVE
#define BEFORE_START_MEETING    BEFORE_MEETING
#define AFTER_START_MEETING     AFTER_START
#define BEFORE_START_ROOTED     BEFORE_ROOTED
#define AFTER_START_ROOTED      AFTER_START
#define BEFORE_START_COLLECTIVE BEFORE_COLLECTIVE
#define AFTER_START_COLLECTIVE  AFTER_START

#define BEFORE_DUPLICATE        BEFORE_COLLECTIVE
#define AFTER_DUPLICATE         ucsd_mpi_add_comm(*new_comm, comm, entry, true)
#define BEFORE_DERIVE           BEFORE_COLLECTIVE
#define AFTER_DERIVE            ucsd_mpi_add_comm(*new_comm, comm, entry, false)
#define BEFORE_DERIVE_APART     BEFORE_OTHER; entry->number = 0; entry->tag = tag
#define AFTER_DERIVE_APART      AFTER_DERIVE
#define BEFORE_UNKNOWN_COMM     BEFORE_OTHER
#define AFTER_UNKNOWN_COMM      ucsd_mpi_drop_comm(*new_comm)
#define BEFORE_DROP_COMM        BEFORE_OTHER; if (new_comm != NULL) { ucsd_mpi_drop_comm(*new_comm); }
#define AFTER_DROP_COMM
#define BEFORE_NAME_COMM        BEFORE_OTHER
#define AFTER_NAME_COMM         ucsd_mpi_name_comm(comm, text)

#define BEFORE_SET_COMM_HANDLER   BEFORE_OTHER; handler = ucsd_mpi_comm_handler_for(handler)
#define AFTER_SET_COMM_HANDLER
#define BEFORE_GET_COMM_HANDLER   BEFORE_OTHER
#define AFTER_GET_COMM_HANDLER    ucsd_mpi_hide_comm_handler(comm, handler_out)
#define BEFORE_OPEN_WINDOW        BEFORE_COLLECTIVE
#define AFTER_OPEN_WINDOW         ucsd_mpi_watch_window(*new_window)
#define BEFORE_SET_WINDOW_HANDLER BEFORE_OTHER; handler = ucsd_mpi_window_handler_for(handler)
#define AFTER_SET_WINDOW_HANDLER
#define BEFORE_GET_WINDOW_HANDLER BEFORE_OTHER
#define AFTER_GET_WINDOW_HANDLER  ucsd_mpi_hide_window_handler(window, handler_out)
/* clang-format on */

#endif
