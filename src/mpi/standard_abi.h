/*
 * What the layer needs of the standard ABI, version 1, whose types and values MPI 5.0 fixes. With
 * this, that layer is built where no such MPI is installed. test/platforms/check-mpis.sh compares
 * the values with an MPI's own header.
 */
#ifndef UCSD_MPI_STANDARD_ABI_H
#define UCSD_MPI_STANDARD_ABI_H

#include <stdint.h>

typedef intptr_t MPI_Aint;
typedef int64_t MPI_Count;
typedef int64_t MPI_Offset;

/* The layer never looks inside any of these. */
typedef struct ucsd_abi_status MPI_Status;
typedef struct ucsd_abi_comm *MPI_Comm;
typedef struct ucsd_abi_datatype *MPI_Datatype;
typedef struct ucsd_abi_errhandler *MPI_Errhandler;
typedef struct ucsd_abi_file *MPI_File;
typedef struct ucsd_abi_group *MPI_Group;
typedef struct ucsd_abi_info *MPI_Info;
typedef struct ucsd_abi_message *MPI_Message;
typedef struct ucsd_abi_op *MPI_Op;
typedef struct ucsd_abi_request *MPI_Request;
typedef struct ucsd_abi_session *MPI_Session;
typedef struct ucsd_abi_win *MPI_Win;

#define MPI_ABI_VERSION 1

#define MPI_SUCCESS          0
#define MPI_ERR_OTHER        16
#define MPI_ERR_INTERN       17
#define MPI_ERR_LASTCODE     16383
#define MPI_MAX_ERROR_STRING 512

#define MPI_ANY_SOURCE        (-1)
#define MPI_ANY_TAG           (-2)
#define MPI_PROC_NULL         (-3)
#define MPI_ROOT              (-4)
#define MPI_LOCK_EXCLUSIVE    301
#define MPI_THREAD_SERIALIZED 2048
#define MPI_THREAD_MULTIPLE   4096
#define MPI_IN_PLACE          ((void *)1)

#define MPI_COMM_NULL    ((MPI_Comm)0x100)
#define MPI_COMM_WORLD   ((MPI_Comm)0x101)
#define MPI_COMM_SELF    ((MPI_Comm)0x102)
#define MPI_GROUP_NULL   ((MPI_Group)0x108)
#define MPI_SESSION_NULL ((MPI_Session)0x120)
#define MPI_REQUEST_NULL ((MPI_Request)0x180)

#define MPI_OP_NULL ((MPI_Op)0x20)
#define MPI_SUM     ((MPI_Op)0x21)
#define MPI_PROD    ((MPI_Op)0x24)
#define MPI_MAX     ((MPI_Op)0x23)
#define MPI_MIN     ((MPI_Op)0x22)
#define MPI_LAND    ((MPI_Op)0x30)
#define MPI_LOR     ((MPI_Op)0x31)
#define MPI_BAND    ((MPI_Op)0x28)
#define MPI_BOR     ((MPI_Op)0x29)
#define MPI_MAXLOC  ((MPI_Op)0x39)
#define MPI_MINLOC  ((MPI_Op)0x38)

#define MPI_DATATYPE_NULL      ((MPI_Datatype)0x200)
#define MPI_BYTE               ((MPI_Datatype)0x247)
#define MPI_CHAR               ((MPI_Datatype)0x243)
#define MPI_UNSIGNED_CHAR      ((MPI_Datatype)0x245)
#define MPI_SHORT              ((MPI_Datatype)0x208)
#define MPI_UNSIGNED_SHORT     ((MPI_Datatype)0x20c)
#define MPI_INT                ((MPI_Datatype)0x209)
#define MPI_UNSIGNED           ((MPI_Datatype)0x20d)
#define MPI_LONG               ((MPI_Datatype)0x20a)
#define MPI_UNSIGNED_LONG      ((MPI_Datatype)0x20e)
#define MPI_LONG_LONG          ((MPI_Datatype)0x20b)
#define MPI_UNSIGNED_LONG_LONG ((MPI_Datatype)0x20f)
#define MPI_INT8_T             ((MPI_Datatype)0x240)
#define MPI_UINT8_T            ((MPI_Datatype)0x241)
#define MPI_INT32_T            ((MPI_Datatype)0x250)
#define MPI_UINT32_T           ((MPI_Datatype)0x251)
#define MPI_INT64_T            ((MPI_Datatype)0x258)
#define MPI_UINT64_T           ((MPI_Datatype)0x259)
#define MPI_FLOAT              ((MPI_Datatype)0x210)
#define MPI_DOUBLE             ((MPI_Datatype)0x214)
#define MPI_LONG_DOUBLE        ((MPI_Datatype)0x220)
#define MPI_C_BOOL             ((MPI_Datatype)0x238)
#define MPI_CXX_BOOL           ((MPI_Datatype)0x239)
#define MPI_C_FLOAT_COMPLEX    ((MPI_Datatype)0x212)
#define MPI_C_DOUBLE_COMPLEX   ((MPI_Datatype)0x216)
#define MPI_CXX_DOUBLE_COMPLEX ((MPI_Datatype)0x217)
#define MPI_2INT               ((MPI_Datatype)0x22b)
#define MPI_DOUBLE_INT         ((MPI_Datatype)0x229)
#define MPI_CHARACTER          ((MPI_Datatype)0x21e)
#define MPI_LOGICAL            ((MPI_Datatype)0x218)
#define MPI_INTEGER            ((MPI_Datatype)0x219)
#define MPI_REAL               ((MPI_Datatype)0x21a)
#define MPI_DOUBLE_PRECISION   ((MPI_Datatype)0x21c)
#define MPI_COMPLEX            ((MPI_Datatype)0x21b)
#define MPI_DOUBLE_COMPLEX     ((MPI_Datatype)0x21d)
#define MPI_INTEGER4           ((MPI_Datatype)0x2d1)
#define MPI_INTEGER8           ((MPI_Datatype)0x2d9)
#define MPI_REAL4              ((MPI_Datatype)0x2d2)
#define MPI_REAL8              ((MPI_Datatype)0x2da)

int PMPI_Abi_get_version(int *major, int *minor);
int PMPI_Comm_group(MPI_Comm comm, MPI_Group *group);
int PMPI_Comm_rank(MPI_Comm comm, int *rank);
int PMPI_Comm_remote_group(MPI_Comm comm, MPI_Group *group);
int PMPI_Comm_test_inter(MPI_Comm comm, int *flag);
int PMPI_Error_string(int code, char *text, int *length);
int PMPI_Group_free(MPI_Group *group);
int PMPI_Group_from_session_pset(MPI_Session session, const char *name, MPI_Group *group);
int PMPI_Group_rank(MPI_Group group, int *rank);
int PMPI_Group_size(MPI_Group group, int *size);
int PMPI_Group_translate_ranks(MPI_Group from, int count, const int *ranks, MPI_Group to,
                               int *found);
int PMPI_Query_thread(int *level);
int PMPI_Type_size(MPI_Datatype type, int *size);
int PMPI_Win_get_group(MPI_Win window, MPI_Group *group);

#endif
