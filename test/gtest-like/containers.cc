// Ranks that lack what the host has. test/platforms/check-tarball.sh has real containers.
#include "support/fixture.h"

namespace
{

class containers : public fixture
{
protected:
    // With this, the command cannot be loaded, as where its libraries are missing.
    std::string without_libdw() const
    {
        shell("mkdir broken; echo >broken/libdw.so.1");
        return "LD_LIBRARY_PATH=" + path("broken");
    }

    outcome run_tide(const std::string &ranks_setting) const
    {
        shell("mpicc.openmpi -g " SOURCE_DIR "/contrib/tide.c -o tide");
        return run({command, "run", "mpirun.openmpi", "-n", "3", "env", ranks_setting, "./tide"},
                   {"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
                    "OMPI_MCA_rmaps_base_oversubscribe=1", "OMPI_MCA_mpi_yield_when_idle=1"});
    }

    // The arguments and the variables that a program called apptainer gets.
    std::string given_to_runtime(const strings &arguments, const strings &environment = {}) const
    {
        write("show.c", "#include <stdio.h>\nint main(int n, char **argv, char **env) {\n"
                        "while (*++argv) printf(\"%s \", *argv);\n"
                        "for (puts(\"\"); *env; env++) puts(*env); }\n");
        shell("test -e apptainer || gcc show.c -o apptainer");
        return run(strings{command, "run", "./apptainer"} + arguments, environment).out;
    }
};

TEST_F(containers, the_verdict_has_the_line_where_the_reporter_cannot_start)
{
    REQUIRE("mpirun.openmpi");
    const outcome result = run_tide(without_libdw());

    EXPECT_EQ(128 + SIGSEGV, result.exit_code) << result;
    EXPECT_THAT(result.err, Has("#0 .*/tide\\+0x[0-9a-f]+ build-id"));
    EXPECT_THAT(result.err,
                Has("^ucs-debug: rank 2 on .* crashed in store_halo \\(.*tide.c:16\\)"));
}

TEST_F(containers, the_verdict_says_what_to_bind_where_the_library_is_not_found)
{
    REQUIRE("mpirun.openmpi");
    const outcome result = run_tide("LD_PRELOAD=/unbound/libucs-debug.so");

    EXPECT_THAT(result.err, Has("^ucs-debug: rank 2 .*ended with SIGSEGV"));
    EXPECT_THAT(result.err, Has("Try: .*--bind " STAGE_DIR));
    EXPECT_THAT(result.err, Not(HasSubstr("statically")));
}

TEST_F(containers, a_program_that_only_the_ranks_see_is_named_without_a_build_id)
{
    REQUIRE("mpirun.mpich");
    if (run({"unshare", "--map-root-user", "--mount", "true"}).exit_code != 0) {
        GTEST_SKIP() << "this user may not create namespaces";
    }
    shell("mkdir image app; mpicc.mpich -g -Wl,--build-id=none " SOURCE_DIR
          "/contrib/tide.c -o image/tide");
    const outcome result = run({command, "run", "unshare", "--map-root-user", "--mount", "sh", "-c",
                                "mount --bind image app && exec mpirun.mpich -n 3 app/tide"});

    EXPECT_THAT(result.err, Has("exchange .*tide.c:25 +2 ranks")) << result;
}

TEST_F(containers, a_launcher_still_runs_where_the_command_cannot)
{
    REQUIRE("mpirun.mpich");
    const outcome result = run({command, "run", "env", "SINGULARITY_CONTAINER=old.sif",
                                without_libdw(), "mpirun.mpich", "-n", "1", "echo", "done"});

    EXPECT_EQ(0, result.exit_code) << result;
    EXPECT_EQ("done\n", result.out);
    EXPECT_THAT(result.err, HasSubstr("cannot run in this container"));
}

TEST_F(containers, a_bind_is_added_only_where_it_cannot_stop_the_container)
{
    EXPECT_THAT(given_to_runtime({"-q", "exec", "-B", "/w", "a.sif", "app", "-w", ":", "-w"}),
                Has("^-q exec (--bind /[^ ]+:/\\.ucs-debug/[^ ]+ ){2}-B /w a.sif app -w : -w $"));
    EXPECT_THAT(given_to_runtime({"exec", "-cw", "box", "app"}), Has("^exec -cw box app $"));
    EXPECT_THAT(given_to_runtime({"run", "box"}, {"APPTAINER_WRITABLE=1"}), Has("^run box $"));
    EXPECT_THAT(given_to_runtime({"build", "a.sif", "run"}), Has("^build a.sif run $"));
    EXPECT_THAT(given_to_runtime({"run", "--novel", "a.sif"}), Has("^run --novel a.sif $"));
}

TEST_F(containers, what_the_user_preloads_in_a_container_stays)
{
    EXPECT_THAT(given_to_runtime({"run", "--env", "LD_PRELOAD=a.so,B=1", "a.sif"}),
                Has("--env LD_PRELOAD=a.so:[^,]*/libucs-debug.so,B=1 a.sif"));
    EXPECT_THAT(given_to_runtime({"run", "a.sif"}, {"SINGULARITYENV_LD_PRELOAD=a.so"}),
                AllOf(Has("^SINGULARITYENV_LD_PRELOAD=a.so:.*/libucs-debug.so$"),
                      Not(HasSubstr("APPTAINERENV_LD_PRELOAD"))));
}

} // namespace
