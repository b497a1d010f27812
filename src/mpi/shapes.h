/*
 * What is recorded for each shape in mpi_calls.def. BEFORE fills in `entry`. AFTER runs if the call
 * succeeded, and clears `is_done` for a poll that found no news. Both see the call's parameters.
 */
#ifndef UCSD_MPI_SHAPES_H
#define UCSD_MPI_SHAPES_H

/* clang-format off */
#define ADD_REQUEST             ucsd_mpi_add_request(*requests, entry, false)
#define ADD_PERSISTENT          ucsd_mpi_add_request(*requests, entry, true)
#define AWAIT(shape, length)    visit.handles = ucsd_mpi_await_requests(visit.thread, entry, shape, length, requests)
#define COMPLETE(count, which)  ucsd_mpi_complete_requests(entry, visit.handles, count, which)
#define PEEK(count, which)      is_done = ucsd_mpi_peek_requests(entry, visit.handles, count, which)
#define TARGET(rank)            set_message(entry, UCSD_SHAPE_ONE_SIDED, HANDLE(window), rank, 0)
#define SET_MESSAGE(shape)      set_message(entry, shape, HANDLE(comm), peer, tag)
#define JOIN(shape, on, root)   ucsd_mpi_set_collective(&visit, CALLER, shape, HANDLE(on), root)
#define ADD_COMM(made, is_copy) ucsd_mpi_add_comm(&visit, CALLER, HANDLE(made), HANDLE(comm), is_copy)

/* A frame pointer points at the caller's. */
#define CALLER ((ucsd_mpi_caller_t){(uint64_t)__builtin_return_address(0), (uint64_t)__builtin_dwarf_cfa(), \
                                    *(const uint64_t *)__builtin_frame_address(0)})

#define BEFORE_OTHER            entry->shape = UCSD_SHAPE_OTHER
#define AFTER_OTHER
#define BEFORE_SYNC             BEFORE_OTHER
#define AFTER_SYNC              is_done = false /* programs spin on it, to see a window change */
#define BEFORE_START_OTHER      BEFORE_OTHER
#define AFTER_START_OTHER       ADD_REQUEST
#define BEFORE_FILE             entry->shape = UCSD_SHAPE_FILE
#define AFTER_FILE
#define BEFORE_START_FILE       BEFORE_FILE
#define AFTER_START_FILE        ADD_REQUEST

#define BEFORE_INIT             BEFORE_OTHER; ucsd_mpi_host->on_start(ucsd_mpi_state)
#define AFTER_INIT              ucsd_mpi_open_world()
#define BEFORE_FINALIZE         entry->shape = UCSD_SHAPE_FINALIZE; entry->comm = ucsd_mpi_state->world
#define AFTER_FINALIZE          ucsd_mpi_forget_session(0); ucsd_mpi_close()
#define BEFORE_OPEN_SESSION     BEFORE_INIT
#define AFTER_OPEN_SESSION      ucsd_mpi_open_session(*new_session)
#define BEFORE_CLOSE_SESSION    BEFORE_OTHER; if (new_session != NULL) { ucsd_mpi_forget_session(HANDLE(*new_session)); }
#define AFTER_CLOSE_SESSION     ucsd_mpi_close()
#define BEFORE_ABORT            BEFORE_OTHER; ucsd_mpi_report_abort(int1)
#define AFTER_ABORT

#define BEFORE_SEND             SET_MESSAGE(UCSD_SHAPE_SEND); set_contents(entry, count, type)
#define AFTER_SEND              count_send(entry)
#define BEFORE_RECEIVE          BEFORE_PROBE; set_contents(entry, count, type)
#define AFTER_RECEIVE           count_receive(entry)
#define BEFORE_EXCHANGE         SET_MESSAGE(UCSD_SHAPE_EXCHANGE); \
                                entry->source = source; entry->source_tag = tag2
#define AFTER_EXCHANGE          count_send(entry); count_exchanged(entry)
#define BEFORE_SEND_AND_RECEIVE BEFORE_EXCHANGE; set_exchange(&visit, count, type, count2, type2)
#define AFTER_SEND_AND_RECEIVE  AFTER_EXCHANGE
#define BEFORE_SEND_AND_REPLACE BEFORE_EXCHANGE; set_exchange(&visit, count, type, count, type)
#define AFTER_SEND_AND_REPLACE  AFTER_EXCHANGE
#define BEFORE_PROBE            SET_MESSAGE(UCSD_SHAPE_RECEIVE)
#define AFTER_PROBE
#define BEFORE_MATCH            BEFORE_PROBE
#define AFTER_MATCH             AFTER_RECEIVE
#define BEFORE_PROBE_ONCE       BEFORE_PROBE
#define AFTER_PROBE_ONCE        is_done = false /* it finds one message again and again; to receive that is news */
#define BEFORE_RECEIVE_ONCE     BEFORE_PROBE
#define AFTER_RECEIVE_ONCE      is_done = *flag; if (is_done) { count_receive(entry); }

#define BEFORE_START_SEND       BEFORE_SEND
#define AFTER_START_SEND        count_send(entry); ADD_REQUEST
#define BEFORE_START_RECEIVE    BEFORE_RECEIVE
#define AFTER_START_RECEIVE     ADD_REQUEST
#define BEFORE_START_EXCHANGE   BEFORE_EXCHANGE
#define AFTER_START_EXCHANGE    AFTER_START_SEND
#define BEFORE_PREPARE_SEND     BEFORE_SEND
#define AFTER_PREPARE_SEND      ADD_PERSISTENT
#define BEFORE_PREPARE_RECEIVE  BEFORE_RECEIVE
#define AFTER_PREPARE_RECEIVE   ADD_PERSISTENT
#define BEFORE_START_ONE        BEFORE_OTHER
#define AFTER_START_ONE         ucsd_mpi_start_requests(1, requests, CALLER)
#define BEFORE_START_ALL        BEFORE_OTHER
#define AFTER_START_ALL         ucsd_mpi_start_requests(length, requests, CALLER)
#define BEFORE_CANCEL           BEFORE_OTHER; ucsd_mpi_cancel_request(requests)
#define AFTER_CANCEL
#define BEFORE_FREE_REQUEST     BEFORE_OTHER; ucsd_mpi_free_request(requests)
#define AFTER_FREE_REQUEST

#define BEFORE_WAIT_ONE         AWAIT(UCSD_SHAPE_ALL_REQUESTS, 1)
#define AFTER_WAIT_ONE          COMPLETE(1, NULL)
#define BEFORE_WAIT_ALL         AWAIT(UCSD_SHAPE_ALL_REQUESTS, length)
#define AFTER_WAIT_ALL          COMPLETE(length, NULL)
#define BEFORE_WAIT_ANY         AWAIT(UCSD_SHAPE_ANY_REQUEST, length)
#define AFTER_WAIT_ANY          COMPLETE(1, int_out)
#define BEFORE_WAIT_SOME        BEFORE_WAIT_ANY
#define AFTER_WAIT_SOME         COMPLETE(*int_out, indexes)
#define BEFORE_TEST_ONE         BEFORE_WAIT_ONE
#define AFTER_TEST_ONE          is_done = COMPLETE(*flag ? 1 : 0, NULL)
#define BEFORE_TEST_ALL         BEFORE_WAIT_ALL
#define AFTER_TEST_ALL          is_done = COMPLETE(*flag ? length : 0, NULL)
#define BEFORE_TEST_ANY         BEFORE_WAIT_ANY
#define AFTER_TEST_ANY          is_done = COMPLETE(*flag ? 1 : 0, int_out)
#define BEFORE_TEST_SOME        BEFORE_WAIT_ANY
#define AFTER_TEST_SOME         is_done = COMPLETE(*int_out, indexes)
#define BEFORE_PEEK_ONE         visit.handles = ucsd_mpi_await_requests(visit.thread, entry, UCSD_SHAPE_ALL_REQUESTS, 1, &request)
#define AFTER_PEEK_ONE          PEEK(*flag ? 1 : 0, NULL)
#define BEFORE_PEEK_ALL         BEFORE_WAIT_ALL
#define AFTER_PEEK_ALL          PEEK(*flag ? length : 0, NULL)
#define BEFORE_PEEK_ANY         BEFORE_WAIT_ANY
#define AFTER_PEEK_ANY          PEEK(*flag ? 1 : 0, int_out)
#define BEFORE_PEEK_SOME        BEFORE_WAIT_ANY
#define AFTER_PEEK_SOME         PEEK(*int_out, indexes)

#define BEFORE_PREPARE_PARTITIONS SET_MESSAGE(UCSD_SHAPE_PARTITIONED); entry->count = int1
#define AFTER_PREPARE_PARTITIONS  ADD_PERSISTENT
#define BEFORE_READY_ONE          BEFORE_OTHER; ucsd_mpi_ready_partitions(request, 1)
#define AFTER_READY_ONE
#define BEFORE_READY_RANGE        BEFORE_OTHER; ucsd_mpi_ready_partitions(request, int2 - int1 + 1)
#define AFTER_READY_RANGE
#define BEFORE_READY_LIST         BEFORE_OTHER; ucsd_mpi_ready_partitions(request, length)
#define AFTER_READY_LIST
#define BEFORE_PEEK_PARTITION     BEFORE_PEEK_ONE
#define AFTER_PEEK_PARTITION      PEEK(0, NULL); is_done = *flag

#define BEFORE_MEETING            JOIN(UCSD_SHAPE_MEETING, comm, 0)
#define AFTER_MEETING
#define BEFORE_ROOTED             JOIN(UCSD_SHAPE_ROOTED, comm, peer)
#define AFTER_ROOTED
#define BEFORE_COLLECTIVE         JOIN(UCSD_SHAPE_COLLECTIVE, comm, 0)
#define AFTER_COLLECTIVE
#define BEFORE_SCATTER_SHARES     BEFORE_ROOTED
#define AFTER_SCATTER_SHARES      ucsd_mpi_keep_counts(&visit, counts)
#define BEFORE_GATHER_SHARES      BEFORE_COLLECTIVE
#define AFTER_GATHER_SHARES       if (in == MPI_IN_PLACE) { ucsd_mpi_keep_counts(&visit, counts); }
#define BEFORE_SWAP_SHARES        BEFORE_COLLECTIVE
#define AFTER_SWAP_SHARES         ucsd_mpi_keep_counts(&visit, in == MPI_IN_PLACE ? counts2 : counts)
#define BEFORE_START_MEETING      BEFORE_MEETING
#define AFTER_START_MEETING       ADD_REQUEST
#define BEFORE_START_ROOTED       BEFORE_ROOTED
#define AFTER_START_ROOTED        ADD_REQUEST
#define BEFORE_START_COLLECTIVE   BEFORE_COLLECTIVE
#define AFTER_START_COLLECTIVE    ADD_REQUEST

/* Ranks may start persistent collectives in any order, so each numbers its own starts. */
#define BEFORE_PREPARE_COLLECTIVE BEFORE_COLLECTIVE
#define AFTER_PREPARE_COLLECTIVE  ADD_COMM(*requests, true); ucsd_mpi_add_persistent_collective(*requests, entry)
#define BEFORE_PREPARE_ROOTED     BEFORE_ROOTED
#define AFTER_PREPARE_ROOTED      AFTER_PREPARE_COLLECTIVE

#define BEFORE_DUPLICATE        BEFORE_COLLECTIVE
#define AFTER_DUPLICATE         ADD_COMM(*new_comm, true)
#define BEFORE_START_DUPLICATE  BEFORE_COLLECTIVE
#define AFTER_START_DUPLICATE   AFTER_DUPLICATE; ADD_REQUEST
#define BEFORE_DERIVE           BEFORE_COLLECTIVE
#define AFTER_DERIVE            ADD_COMM(*new_comm, false)
#define BEFORE_DERIVE_APART     BEFORE_OTHER
#define AFTER_DERIVE_APART      ucsd_mpi_add_unnumbered_comm(&visit, CALLER, *new_comm, HANDLE(comm), tag)
#define BEFORE_FROM_GROUP       BEFORE_OTHER
#define AFTER_FROM_GROUP        ucsd_mpi_add_unnumbered_comm(&visit, CALLER, *new_comm, 0, 0)
#define BEFORE_BRIDGE           BEFORE_ROOTED; ucsd_mpi_count_leaders(entry, comm2, int2, tag, true)
#define AFTER_BRIDGE            ucsd_mpi_count_leaders(entry, comm2, int2, tag, false); \
                                ucsd_mpi_add_unnumbered_comm(&visit, CALLER, *new_comm, HANDLE(comm), 0)
#define BEFORE_CONNECT          BEFORE_ROOTED
#define AFTER_CONNECT           AFTER_UNKNOWN_COMM
#define BEFORE_DISCONNECT       JOIN(UCSD_SHAPE_COLLECTIVE, new_comm != NULL ? *new_comm : 0, 0)
#define AFTER_DISCONNECT        ucsd_mpi_drop_comm(entry->comm)
#define BEFORE_FREE_GROUP       BEFORE_OTHER; ucsd_mpi_forget_groups()
#define AFTER_FREE_GROUP
#define BEFORE_COMMIT_TYPE      BEFORE_OTHER
#define AFTER_COMMIT_TYPE       ucsd_mpi_add_type(*new_type)
#define BEFORE_FREE_TYPE        BEFORE_OTHER; if (new_type != NULL) { ucsd_mpi_retire_type(*new_type); }
#define AFTER_FREE_TYPE
#define BEFORE_UNKNOWN_COMM     BEFORE_OTHER
#define AFTER_UNKNOWN_COMM      ucsd_mpi_add_comm(&visit, CALLER, HANDLE(*new_comm), 0, false)
#define BEFORE_DROP_COMM        BEFORE_OTHER; if (new_comm != NULL) { ucsd_mpi_free_comm(HANDLE(*new_comm)); }
#define AFTER_DROP_COMM
#define BEFORE_NAME_COMM        BEFORE_OTHER
#define AFTER_NAME_COMM         ucsd_mpi_name_comm(HANDLE(comm), "", text)

#define BEFORE_MAKE_WINDOW      BEFORE_COLLECTIVE
#define AFTER_MAKE_WINDOW       ADD_COMM(*new_window, true); ucsd_mpi_add_window(*new_window)
#define BEFORE_FENCE            JOIN(UCSD_SHAPE_COLLECTIVE, window, 0)
#define AFTER_FENCE
#define BEFORE_FREE_WINDOW      JOIN(UCSD_SHAPE_COLLECTIVE, new_window != NULL ? *new_window : 0, 0)
#define AFTER_FREE_WINDOW       ucsd_mpi_drop_comm(entry->comm)
#define BEFORE_ACCESS           TARGET(peer)
#define AFTER_ACCESS
#define BEFORE_START_ACCESS     BEFORE_ACCESS
#define AFTER_START_ACCESS      ADD_REQUEST
#define BEFORE_FLUSH            BEFORE_ACCESS
#define AFTER_FLUSH             AFTER_SYNC
#define BEFORE_FLUSH_ALL        TARGET(MPI_ANY_SOURCE)
#define AFTER_FLUSH_ALL         AFTER_SYNC
#define BEFORE_LOCK             BEFORE_ACCESS; entry->tag = int1 == MPI_LOCK_EXCLUSIVE
#define AFTER_LOCK              ucsd_mpi_add_lock(entry)
#define BEFORE_LOCK_ALL         TARGET(MPI_ANY_SOURCE)
#define AFTER_LOCK_ALL          AFTER_LOCK
#define BEFORE_UNLOCK           BEFORE_ACCESS
#define AFTER_UNLOCK            ucsd_mpi_drop_lock(entry)
#define BEFORE_UNLOCK_ALL       TARGET(MPI_ANY_SOURCE)
#define AFTER_UNLOCK_ALL        AFTER_UNLOCK
#define BEFORE_OPEN_ACCESS      TARGET(MPI_ANY_SOURCE); ucsd_mpi_open_access(window, group)
#define AFTER_OPEN_ACCESS
#define BEFORE_CLOSE_ACCESS     TARGET(MPI_ANY_SOURCE); ucsd_mpi_announce_completion(window)
#define AFTER_CLOSE_ACCESS      ucsd_mpi_close_access(window)
#define BEFORE_OPEN_EXPOSURE    BEFORE_OTHER; ucsd_mpi_open_exposure(window, group)
#define AFTER_OPEN_EXPOSURE
#define BEFORE_WAIT_EXPOSURE    set_message(entry, UCSD_SHAPE_EXPOSURE, HANDLE(window), 0, 0)
#define AFTER_WAIT_EXPOSURE     ucsd_mpi_close_exposure(window)
#define BEFORE_TEST_EXPOSURE    BEFORE_WAIT_EXPOSURE
#define AFTER_TEST_EXPOSURE     is_done = *flag; if (is_done) { AFTER_WAIT_EXPOSURE; }

#define BEFORE_OPEN_FILE        JOIN(UCSD_SHAPE_FILE_COLLECTIVE, comm, 0)
#define AFTER_OPEN_FILE         ADD_COMM(*new_file, true); \
                                ucsd_mpi_name_comm(HANDLE(*new_file), "the file ", ucsd_basename(text))
#define BEFORE_FILE_ALL         JOIN(UCSD_SHAPE_FILE_COLLECTIVE, file, 0)
#define AFTER_FILE_ALL
#define BEFORE_START_FILE_ALL   BEFORE_FILE_ALL
#define AFTER_START_FILE_ALL    ADD_REQUEST
#define BEFORE_CLOSE_FILE       JOIN(UCSD_SHAPE_FILE_COLLECTIVE, new_file != NULL ? *new_file : 0, 0)
#define AFTER_CLOSE_FILE        ucsd_mpi_drop_comm(entry->comm)
/* clang-format on */

#endif
