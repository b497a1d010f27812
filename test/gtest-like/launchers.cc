// Reading and editing the command lines of launchers.
#include "support/cluster.h"

extern "C" {
#include "job/pieces.h"
}

namespace
{

class launcher : public fixture
{
protected:
    // What `run` makes of a line. Only that is under test, so echo can play the launcher.
    outcome edit(const std::string &name, const std::string &line) const
    {
        return run({"sh", "-c",
                    "[ -e " + name + " ] || cp /bin/echo " + name + "; POSIXLY_CORRECT=1 " +
                        command + " run ./" + name + " " + line});
    }

    // Reading must get exactly past @a option, to an LD_PRELOAD that is then merged.
    void expect_read(const std::string &name, const std::string &option,
                     const std::string &setter) const
    {
        const outcome result = edit(name, option + " " + setter + "LD_PRELOAD=x.so app");

        EXPECT_THAT(result.out, Has("LD_PRELOAD=x.so:/[^ ]*libucs-debug.so[^ ]* app$")) << option;
        EXPECT_EQ("", result.err) << option;
    }

    // The prefix of a report, under these variables.
    std::string rank_under(const strings &environment) const
    {
        return find_all(run({"./case"}, strings{preload} + environment).err, " rank ([0-9]+)\\]")
            .at(0);
    }
};

TEST_F(launcher, extends_the_export_list_of_srun)
{
    // Only the command line is under test, so echo can play srun.
    shell("cp /bin/echo srun");

    EXPECT_THAT(
        run({command, "run", "./srun", "-N", "2", "--export=A,LD_PRELOAD=x.so", "true",
             "--export=NONE"})
            .out,
        Has("^-N 2 --export A,LD_PRELOAD=x.so:/[^,]*libucs-debug.so,[A-Z_,]*UCS_RUN_TOKEN[A-Z_,]* "
            "true --export=NONE$"));
    EXPECT_THAT(run({command, "run", "sh", "-c", "./srun -l --export NONE true"}).out,
                Has("^-l --export LD_PRELOAD,[A-Z_,]* true$"));
}

TEST_F(launcher, options_are_read_in_every_spelling)
{
    for (const char *option :
         {"--partition test", "--part test", "-ptest", "-lup test", "-K", "-K1", "--exclusive",
          "--container-image=x", "-N1 one : -N2", "-J :"}) {
        expect_read("srun", option, "--expo ");
    }
    for (const char *option :
         {"--rank-by sh", "-rank-by sh", "-qn 2", "-nH 2 sh", "--mca a -1", "-- one : -n 1"}) {
        expect_read("orterun", option, "-x ");
    }
    for (const char *option :
         {"--rank-by=sh", "-np 2", "-n2", "--hostf sh", "--prtemca a b", "--output-proctable"}) {
        expect_read("prterun", option, "-x ");
    }
    for (const char *option :
         {"-n=2", "--N 2", "-machinelist sh", "-genv=A 1", "-env A=1", "-hosts-group sh", "-l"}) {
        expect_read("mpiexec.hydra", option, "-genv=");
    }
}

TEST_F(launcher, the_programs_arguments_are_never_edited)
{
    for (const auto &[name, line] : std::vector<std::pair<std::string, std::string>>{
             {"srun", "-u myapp --export csv"},
             {"srun", "--exclusive myapp --export=NONE"},
             {"srun", "-l -- -myapp --export csv"},
             {"orterun", "--tag-output myapp -x LD_PRELOAD=x.so"},
             {"mpiexec.hydra", "-l myapp -genvnone -env LD_PRELOAD x.so"}}) {
        const outcome result = edit(name, line);

        EXPECT_EQ(line + "\n", result.out + result.err);
    }
}

TEST_F(launcher, an_unknown_option_ends_the_editing_with_a_warning)
{
    const outcome result = edit("srun", "--export NONE --novel myapp --export csv");

    EXPECT_THAT(result.out, Has("^--export LD_PRELOAD,[A-Z_,]* --novel myapp --export csv$"));
    EXPECT_THAT(result.err, HasSubstr("unknown option '--novel' of srun"));
}

TEST_F(launcher, prterun_is_told_each_variable_in_each_program)
{
    EXPECT_THAT(edit("prterun", "-n 1 one : -n 1 two").out,
                Has("^-x LD_PRELOAD .*-x UCS_RUN_TOKEN .*-n 1 one : -x LD_PRELOAD .*-n 1 two$"));
}

TEST_F(launcher, every_option_in_the_help_of_open_mpi_4_is_known)
{
    REQUIRE("orterun");
    const std::string help = run({"orterun", "--allow-run-as-root", "--help", "all"}).out;
    const strings options = find_all(help, "^ {0,3}(-[-|a-zA-Z]+( <arg.>)*)");

    EXPECT_GT(options.size(), 70U);
    for (const auto &option : options) {
        std::string values;
        for (size_t i = 0; i < find_all(option, "<arg").size(); i++) {
            values += " value";
        }
        for (const auto &name : find_all(option, "-[-a-zA-Z]+")) {
            expect_read("orterun", name + values, "-x ");
        }
    }
}

TEST_F(launcher, every_option_in_the_help_of_srun_is_known)
{
    REQUIRE("srun");
    write("slurm.conf", "ClusterName=test\nSlurmctldHost=localhost\n");
    const std::string help = run({"srun", "--help"}, {"SLURM_CONF=" + path("slurm.conf")}).out;
    const strings names = find_all(help, "^ {2,6}[-a-zA-Z, ]{0,4}(--[a-z][-a-z0-9]+=?)");

    EXPECT_GT(names.size(), 70U);
    for (std::string name : names) {
        // The help omits the value of --container, and that the one of --bcast is optional.
        if (name == "--container" || name == "--container-id") {
            name += " value";
        } else if (name.back() == '=' && name != "--bcast=") {
            name.replace(name.size() - 1, 1, " value");
        }
        expect_read("srun", name, "--export=");
    }
}

// Its help leaves most values out, so only the names can be checked.
TEST_F(launcher, every_option_in_the_help_of_hydra_is_known)
{
    REQUIRE("mpiexec.hydra");
    const strings names = find_all(run({"mpiexec.hydra", "-help"}).out, "^    (-[-a-z]+)");

    EXPECT_GT(names.size(), 30U);
    for (const auto &name : names) {
        EXPECT_EQ("", edit("mpiexec.hydra", name + " one two").err);
    }
}

TEST_F(launcher, torchruns_rank_is_read_and_an_unrelated_one_is_not)
{
    build("faults/null_write.c");

    EXPECT_EQ("3", rank_under({"RANK=3", "WORLD_SIZE=4", "LOCAL_RANK=1"}));
    EXPECT_EQ("3",
              rank_under({"RANK=3", "WORLD_SIZE=4", "TORCHELASTIC_RUN_ID=none", "PMI_RANK=1"}));
    EXPECT_EQ("0", rank_under({"RANK=3"}));
    EXPECT_EQ("1", rank_under({"RANK=3", "WORLD_SIZE=4", "SLURM_PROCID=1"}));
}

TEST_F(launcher, sruns_word_is_proof_of_a_lack_of_memory)
{
    // Slurm says so only with cgroups of its own, so a script plays srun.
    const auto verdict_after = [&](const std::string &how) {
        write("srun", "#!/bin/sh\necho 'srun: error: n2: task 3: " + how + "' >&2\nexit 1\n", true);
        return run({command, "run", "./srun", "app"}).err;
    };

    EXPECT_THAT(verdict_after("Out Of Memory"),
                Has("^ucs-debug: rank 3 on n2 was killed for lack of memory"));
    EXPECT_THAT(verdict_after("Killed"), Not(Has("memory")));
}

TEST_F(launcher, the_reason_for_a_silent_node_is_the_error_and_not_the_first_line)
{
    const std::string output = "Warning: Permanently added 'n2' to the list of known hosts.\n"
                               "Welcome to the cluster\n"
                               "ssh: connect to host n3 port 22: No route to host\n"
                               "launch failed on one node\n";
    ucsd_assembler_t assembler{};

    ucsd_assembler_feed(&assembler, output.data(), output.size());
    EXPECT_STREQ("ssh: connect to host n3 port 22: No route to host", assembler.remark);
    ucsd_assembler_release(&assembler);
}

using hydra_job = cluster;

TEST_P(hydra_job, a_bystanders_signal_is_not_taken_for_the_cause)
{
    build_mpi("mpi/own_ending.c");

    // With the bystanders' SIGKILL, hydra makes SIGPIPE of SIGTRAP.
    for (const int signo : {0, SIGTRAP, SIGXFSZ}) {
        const outcome result = run_on_head(
            under_run({GetParam().tool("mpirun"), "-n", "2", "./case", std::to_string(signo)}));

        EXPECT_NE(0, result.exit_code);
        EXPECT_THAT(result.err, Not(Has("^ucs-debug: .*by SIG(KILL|PIPE|HUP)"))) << result;
    }
}

INSTANTIATE_TEST_SUITE_P(, hydra_job, testing::Values(all_mpis()[1]),
                         testing::PrintToStringParamName());

// MPICH over UCX cannot spawn.
using spawning_job = cluster;

TEST_P(spawning_job, the_tree_of_a_crash_shows_only_its_own_world)
{
    build_mpi("mpi/spawned_crash.c");
    const outcome result =
        run_on_head(under_run({GetParam().tool("mpirun"), "--oversubscribe", "-n", "3", "./case"}));

    EXPECT_THAT(find_all(groups_in("out/job.json"), "^[^ ]+ main [^ ]+"),
                ElementsAre("1 " + marked("mpi/spawned_crash.c", "crash", "main"),
                            "0 " + marked("mpi/spawned_crash.c", "wait", "main")))
        << result;
}

INSTANTIATE_TEST_SUITE_P(, spawning_job, testing::Values(all_mpis()[0]),
                         testing::PrintToStringParamName());

} // namespace
