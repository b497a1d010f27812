/* The words for parameters in mpi_calls.def, and the lists that are made from them. */
#ifndef UCSD_MPI_PARAMETERS_H
#define UCSD_MPI_PARAMETERS_H

#include "mpi/library.h"

/* Each is a type and a name. COUNT_TYPE and OFFSET_TYPE are larger in a large-count call. */
/* clang-format off */
#define WORD_NOTHING     void,
#define WORD_ARGC        int *, argc
#define WORD_ARGV        char ***, argv
#define WORD_IN          const void *, in
#define WORD_OUT         void *, out
#define WORD_COUNT       COUNT_TYPE, count
#define WORD_COUNT2      COUNT_TYPE, count2
#define WORD_COUNTS      const COUNT_TYPE *, counts
#define WORD_COUNTS2     const COUNT_TYPE *, counts2
#define WORD_OFFSETS     const OFFSET_TYPE *, offsets
#define WORD_OFFSETS2    const OFFSET_TYPE *, offsets2
#define WORD_TYPE        MPI_Datatype, type
#define WORD_TYPE2       MPI_Datatype, type2
#define WORD_NEW_TYPE    MPI_Datatype *, new_type
#define WORD_TYPES       const MPI_Datatype *, types
#define WORD_TYPES2      const MPI_Datatype *, types2
#define WORD_PEER        int, peer
#define WORD_SOURCE      int, source
#define WORD_TAG         int, tag
#define WORD_TAG2        int, tag2
#define WORD_OP          MPI_Op, op
#define WORD_COMM        MPI_Comm, comm
#define WORD_COMM2       MPI_Comm, comm2
#define WORD_NEW_COMM    MPI_Comm *, new_comm
#define WORD_GROUP       MPI_Group, group
#define WORD_NEW_GROUP   MPI_Group *, new_group
#define WORD_INFO        MPI_Info, info
#define WORD_STATUS      MPI_Status *, status
#define WORD_MESSAGE     MPI_Message *, message
#define WORD_LENGTH      int, length
#define WORD_REQUESTS    MPI_Request *, requests
#define WORD_FLAG        int *, flag
#define WORD_INDEXES     int *, indexes
#define WORD_INT_OUT     int *, int_out
#define WORD_INT1        int, int1
#define WORD_INT2        int, int2
#define WORD_INT3        int, int3
#define WORD_INTS1       const int *, ints1
#define WORD_INTS2       const int *, ints2
#define WORD_INTS3       const int *, ints3
#define WORD_INTS4       const int *, ints4
#define WORD_TEXT        const char *, text
#define WORD_HANDLER     MPI_Errhandler, handler
#define WORD_BYTES       MPI_Aint, bytes
#define WORD_WINDOW      MPI_Win, window
#define WORD_NEW_WINDOW  MPI_Win *, new_window
#define WORD_POSITION    MPI_Offset, position
#define WORD_MPI_FILE    MPI_File, file
#define WORD_NEW_FILE    MPI_File *, new_file
#define WORD_IN2         const void *, in2
#define WORD_COUNT3      COUNT_TYPE, count3
#define WORD_COUNT_OUT   COUNT_TYPE *, count_out
#define WORD_LARGE_COUNT MPI_Count, count
#define WORD_TYPE3       MPI_Datatype, type3
#define WORD_UNIT        OFFSET_TYPE, unit
#define WORD_GROUP2      MPI_Group, group2
#define WORD_INFOS       const MPI_Info *, infos
#define WORD_REQUEST     MPI_Request, request
#define WORD_TEXT2       const char *, text2
#define WORD_TEXT_OUT    char *, text_out
#define WORD_TEXTS       char **, texts
#define WORD_SESSION     MPI_Session, session
#define WORD_NEW_SESSION MPI_Session *, new_session
#define WORD_POSITION_OUT  MPI_Offset *, position_out
#define WORD_BYTE_OFFSETS  const MPI_Aint *, offsets
#define WORD_BYTE_OFFSETS2 const MPI_Aint *, offsets2

#define WORD_REQUESTS_IN   const MPI_Request *, requests

#define MAP_1(f, w)       f(WORD_##w)
#define MAP_2(f, w, ...)  f(WORD_##w), MAP_1(f, __VA_ARGS__)
#define MAP_3(f, w, ...)  f(WORD_##w), MAP_2(f, __VA_ARGS__)
#define MAP_4(f, w, ...)  f(WORD_##w), MAP_3(f, __VA_ARGS__)
#define MAP_5(f, w, ...)  f(WORD_##w), MAP_4(f, __VA_ARGS__)
#define MAP_6(f, w, ...)  f(WORD_##w), MAP_5(f, __VA_ARGS__)
#define MAP_7(f, w, ...)  f(WORD_##w), MAP_6(f, __VA_ARGS__)
#define MAP_8(f, w, ...)  f(WORD_##w), MAP_7(f, __VA_ARGS__)
#define MAP_9(f, w, ...)  f(WORD_##w), MAP_8(f, __VA_ARGS__)
#define MAP_10(f, w, ...) f(WORD_##w), MAP_9(f, __VA_ARGS__)
#define MAP_11(f, w, ...) f(WORD_##w), MAP_10(f, __VA_ARGS__)
#define MAP_12(f, w, ...) f(WORD_##w), MAP_11(f, __VA_ARGS__)
#define MAP_13(f, w, ...) f(WORD_##w), MAP_12(f, __VA_ARGS__)
#define FOURTEENTH(_1, _2, _3, _4, _5, _6, _7, _8, _9, _10, _11, _12, _13, chosen, ...) chosen
#define MAP(f, ...) \
    FOURTEENTH(__VA_ARGS__, MAP_13, MAP_12, MAP_11, MAP_10, MAP_9, MAP_8, MAP_7, MAP_6, MAP_5, \
               MAP_4, MAP_3, MAP_2, MAP_1, _)(f, __VA_ARGS__)

#define TYPE_AND_NAME(type, name) type name
#define NAME_ALONE(type, name)    name
#define AS_PARAMETER(word)        TYPE_AND_NAME(word)
#define AS_ARGUMENT(word)         NAME_ALONE(word)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): without them it is valid for NOTHING too */
#define NAME_AS_NUMBER(type, name) (uintptr_t) name + 0
#define AS_NUMBER(word)            NAME_AS_NUMBER(word)
/* clang-format on */

#define PARAMETERS(...) MAP(AS_PARAMETER, __VA_ARGS__)
#define ARGUMENTS(...)  MAP(AS_ARGUMENT, __VA_ARGS__)
#define NUMBERS(...)    MAP(AS_NUMBER, __VA_ARGS__)

#endif
