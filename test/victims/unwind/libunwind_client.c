/* Prints the stack of process argv[1] with libunwind's remote API, given only our accessors. */
#include "../check.h"

#include <libunwind.h>
#include <ucs-debug/unwind.h>

int main(int argc, char **argv)
{
    unw_addr_space_t space = unw_create_addr_space(ucsd_unw_accessors(), 0);
    ucsd_remote_t *remote;
    unw_cursor_t cursor;
    int step;

    CHECK(argc == 2 && space != NULL);
    pid_t pid = (pid_t)strtol(argv[1], NULL, 10);
    CHECK(ucsd_remote_attach(pid, pid, &remote) == UCS_OK);
    CHECK(unw_init_remote(&cursor, space, ucsd_remote_thread(remote, 0)) == 0);
    do {
        char name[128] = "?";
        unw_proc_info_t procedure;
        unw_word_t offset;
        unw_word_t ip;

        CHECK(unw_get_reg(&cursor, UNW_REG_IP, &ip) == 0);
        CHECK(unw_get_proc_info(&cursor, &procedure) == 0);
        CHECK(procedure.start_ip <= ip && ip <= procedure.end_ip);
        if (unw_get_proc_name(&cursor, name, sizeof(name), &offset) == 0) {
            CHECK(procedure.start_ip + offset == ip);
        }
        puts(name);
    } while ((step = unw_step(&cursor)) > 0);

    CHECK(step == 0);
    ucsd_remote_destroy(remote);
    unw_destroy_addr_space(space);
    return 0;
}
