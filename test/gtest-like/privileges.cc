// What a user without privileges gets, and what nobody else may learn or do through us.
#include "support/fixture.h"

#include <unistd.h>

namespace
{

class privileges : public fixture
{
protected:
    // The build directory need not be open to other users.
    void SetUp() override
    {
        REQUIRE("setpriv");
        shell("cp -a " STAGE_DIR " copy; chmod -R a+rX .; mkdir -m 777 home");
    }

    outcome as_user(const std::string &script, const strings &environment = {}) const
    {
        const strings drop = {"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"};

        return run(
            (geteuid() == 0 ? drop : strings{}) +
                strings{"sh", "-c", "cd home; umask 0; PATH=../copy" BIN_DIR ":$PATH; " + script},
            strings{"HOME=" + path("home"), "UCS_CACHE_DIR=cache"} + environment);
    }
};

TEST_F(privileges, a_plain_user_gets_the_whole_job_in_private_files_without_the_environment)
{
    REQUIRE("mpirun.openmpi");
    build("mpi/crash.c", "", "mpicc.openmpi");
    const outcome result = as_user("ucs-debug run --report-detail full --report-dir out/deep "
                                   "mpirun.openmpi --oversubscribe -n 3 ../case 1",
                                   {"API_TOKEN=s3cret-value"});

    EXPECT_EQ("crash 1 ''",
              query("home/out/deep/job.json", "job['verdict']['kind'], "
                                              "job['verdict']['ranks'], repr(job['missing'])"))
        << result;
    EXPECT_EQ("d 700\nf 600\n", shell("find home/out home/cache -printf '%y %m\\n' | sort -u"));
    EXPECT_THAT(result.err + shell("cat home/out/deep/*"),
                AllOf(Not(HasSubstr("s3cret")), Not(HasSubstr("API_TOKEN"))));
}

TEST_F(privileges, a_plain_user_can_read_a_process_and_passes_the_doctor)
{
    const outcome result = as_user("ucs-debug doctor; echo doctor $?");

    EXPECT_THAT(result.out, AllOf(Has("^ok +reporter"), Has("^ok +cache"), Has("^doctor 0$")));
    EXPECT_THAT(as_user("sleep 100 & ucs-debug stacks $!; kill $!").out, Has("#0 ")) << result;
}

TEST_F(privileges, no_variable_makes_a_set_user_id_program_run_a_command_or_write_a_file)
{
    if (geteuid() != 0) {
        GTEST_SKIP() << "only root can make a program that has another user's rights";
    }
    build("faults/null_write.c",
          "-Wl,--no-as-needed -Lcopy" LIB_DIR " -lucs-debug -Wl,-rpath," + path("copy" LIB_DIR));
    write("bin/sendmail", "#!/bin/sh\n>" + path("home/mailed") + "\n", true);
    write("bin/debugger", "#!/bin/sh\n>" + path("home/debugged") + "\n", true);
    write("ucx.conf", "UCS_REPORT_DIR=from-file\n");
    const strings hostile = {
        "UCS_HANDLE_ERRORS=bt,debug", "UCS_GDB_COMMAND=" + path("bin/debugger"),
        "UCX_ERROR_MAIL_TO=root",     "UCS_REPORT_DIR=records",
        "UCX_CONFIG_DIR=" + path(""), "UCS_RUN_TOKEN=0123456789abcdef"};
    const std::string crash = "PATH=" + path("bin") + ":$PATH exec ../case";

    shell("chmod u+s case");
    const outcome result = as_user(crash, hostile);
    EXPECT_EQ(SIGSEGV, result.signal);
    EXPECT_THAT(result.err, Has("#0 .*/case\\+0x[0-9a-f]+ build-id"));
    EXPECT_EQ("", shell("ls -A home"));

    shell("chmod u-s case");
    as_user(crash, hostile + strings{"UCS_RUN_TOKEN="});
    EXPECT_EQ("cache\ndebugged\nmailed\nrecords\n", shell("ls -A home"))
        << "they do work otherwise";
}

} // namespace
