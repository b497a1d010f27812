// Each probable cause with a real victim, and the near misses that must not get it.
#include "support/cluster.h"

#include <unistd.h>

namespace
{

class cause : public fixture
{
protected:
    // "NAME: the evidence / the remedy", or "None".
    std::string of(const strings &argv, const strings &environment = {}) const
    {
        shell("rm -rf out");
        const outcome result = run(
            argv, strings{preload, "UCS_REPORT_DIR=out", "OMPI_ALLOW_RUN_AS_ROOT=1"} + environment);
        const strings lines = find_all(result.err, "\\] ((Probable|Usual) cause: .*\n.*Try: .*)");
        const std::string name = query("out/rank-*", "job['verdict']['cause']");

        return lines.empty() ? name
                             : name + ": " + find_all(lines[0], "cause: (.*)").at(0) + " / " +
                                   find_all(lines[0], "Try: (.*)").at(0);
    }

    std::string of_way(const std::string &way, const strings &prefix = {}) const
    {
        build("causes.c", "-D_GNU_SOURCE -lm -DWAY=" + way);
        return of(prefix + strings{"./case"});
    }
};

TEST_F(cause, null_pointer)
{
    EXPECT_THAT(of_way("null_read"),
                Has("^null-pointer: read through a null pointer, at offset 0x28: `nowhere` "));
    EXPECT_THAT(of_way("null_write"),
                Has("^null-pointer: write through a null pointer, at offset 0x8: `nowhere` "));
    EXPECT_EQ("None", of_way("far_pointer"));
    EXPECT_EQ("None", of_way("raised_segv"));
}

TEST_F(cause, wild_jump)
{
    EXPECT_THAT(of_way("wild_jump"), Has("^wild-jump: jump to 0x12345678"));
    EXPECT_EQ("None", of_way("protected_page"));
}

TEST_F(cause, stack_overflow)
{
    EXPECT_THAT(of_way("recurse", {"prlimit", "--stack=2097152"}),
                Has("^stack-overflow: .*main thread's stack of 2 MiB.* / .*ulimit -s"));
    EXPECT_THAT(of_way("overflow_thread"),
                Has("^stack-overflow: .*stack of 1 MiB.* / .*pthread_attr_setstacksize"));
    EXPECT_THAT(of_way("deep_null"), Has("^null-pointer"));

    build("faults/overflow_openmp.c", "-fopenmp");
    EXPECT_THAT(
        of({"./case"}, {"OMP_STACKSIZE=3M", "OMP_NUM_THREADS=2"}),
        AllOf(Has("^stack-overflow: .*of 3 MiB.* / .*OMP_STACKSIZE"), Not(HasSubstr("ulimit"))));
}

TEST_F(cause, full_shared_memory_and_truncated_files)
{
    const strings small_shm =
        strings{"unshare", "--mount"} + (geteuid() != 0 ? strings{"--map-root-user"} : strings{}) +
        strings{"sh", "-c", "mount -t tmpfs -o size=1m tmpfs /dev/shm && exec \"$0\""};
    if (run(small_shm + strings{"true"}).exit_code != 0) {
        GTEST_SKIP() << "this user may not create namespaces";
    }

    EXPECT_THAT(of_way("fill_shm", small_shm),
                Has("^shm-full: /dev/shm is full \\(size 1 MiB, 0 bytes free\\)"));
    EXPECT_THAT(of_way("truncate_in_shm", small_shm),
                Has("^file-truncated: .*/dev/shm/segment has only 4096 bytes.*offset 8192"));
    EXPECT_EQ("None", of_way("raised_bus"));
}

TEST_F(cause, unsupported_instruction)
{
    if (!find_all(read_file("/proc/cpuinfo"), " xop ").empty()) {
        GTEST_SKIP() << "this CPU has XOP";
    }
    EXPECT_THAT(of_way("foreign_instruction"),
                Has("^unsupported-instruction: the instruction vprotd in case needs XOP"));
    EXPECT_EQ("None", of_way("trap"));
}

TEST_F(cause, what_glibc_finds)
{
    EXPECT_THAT(of_way("double_free"),
                Has("^heap-corruption: .*\"free\\(\\): double free detected"));
    EXPECT_THAT(of_way("free_of_rubbish"), Has("^heap-corruption: free\\(\\) faulted"));
    EXPECT_THAT(of_way("overrun"), Has("^buffer-overflow: .*buffer overflow detected"));
    EXPECT_THAT(of_way("assertion"), Has("^assertion: .*\"Assertion `zero > 7' failed"));
    EXPECT_EQ("None", of_way("plain_abort"));
}

TEST_F(cause, arithmetic)
{
    EXPECT_THAT(of_way("divide"), Has("^integer-divide: "));
    EXPECT_THAT(of_way("fp_zero"), Has("^fp-trap: trapped floating-point divide by zero"));
    EXPECT_THAT(of_way("fp_invalid"), Has("^fp-trap: trapped floating-point invalid operation"));
    EXPECT_THAT(of_way("fp_overflow"), Has("^fp-trap: trapped floating-point overflow"));
    EXPECT_EQ("None", of_way("raised_fpe"));
}

TEST_F(cause, uncaught_exception)
{
    const std::string line = find_all(marked("throws.cc", "refine"), " (.*)").at(0);

    for (const char *flags : {"", "-O2", "-static-libstdc++"}) {
        build("throws.cc", flags, "g++");
        for (const char *way : {"plain", "nested"}) {
            EXPECT_THAT(
                of({"./case", way}),
                Has("^uncaught-exception: .* of type tide::mesh_error<int> .*thrown in refine.*" +
                    line))
                << flags << way;
        }
    }
    EXPECT_THAT(of({"./case", "pointer"}),
                Has("^uncaught-exception: .* of type std::length_error "));
    EXPECT_EQ("None", of({"./case", "abort"}));
}

TEST_F(cause, device_pointer)
{
    REQUIRE("mpicc.openmpi", "mpicc.mpich");
    shell("echo 'int cuInit(void) { return 0; }' | gcc -shared -x c - -o libcuda.so.1");
    const std::string with_gpu = std::string(preload) + ":" + path("libcuda.so.1");

    for (const char *compiler : {"mpicc.openmpi", "mpicc.mpich"}) {
        build("mpi/buffers.c", "", compiler);
        EXPECT_THAT(of({"./case", "mpi"}, {with_gpu}),
                    Has("^device-pointer: .*libcuda.so.1 is loaded"))
            << compiler;
        EXPECT_EQ("None", of({"./case", "own"}, {with_gpu})) << compiler;
        EXPECT_EQ("None", of({"./case", "mpi"})) << compiler;
    }
}

TEST_F(cause, wrong_mpi)
{
    REQUIRE("mpicc.openmpi", "mpicc.mpich");
    const std::string open_mpi =
        find_all(shell("ldd $(which ompi_info)"), "=> (.*/libmpi\\.so[.0-9]*) ").at(0);

    build("mpi/buffers.c", "", "mpicc.mpich");
    EXPECT_THAT(of({"./case", "peer"}, {std::string(preload) + ":" + open_mpi}),
                Has("^wrong-mpi: two MPIs are loaded"));
    shell("mkdir fake; ln -s " + open_mpi + " fake/libmpich.so.12");
    EXPECT_THAT(of({"./case", "peer"}, {"LD_LIBRARY_PATH=fake"}),
                Has("^wrong-mpi: the program was built for MPICH .*runs with Open MPI"));
    EXPECT_THAT(of({"./case", "peer"}, {"OMPI_COMM_WORLD_RANK=1", "OMPI_COMM_WORLD_SIZE=4"}),
                Has("^wrong-mpi: the launcher started 4 ranks"));
    EXPECT_EQ("mpi-fatal", of({"./case", "peer"}));

    build("mpi/buffers.c", "-c -o case.o", "mpicc.mpich");
    shell("mpicc.openmpi case.o -o case");
    EXPECT_THAT(of({"./case", "peer"}), Has("^wrong-mpi: code that was built with MPICH's mpi.h"));
}

TEST_F(cause, a_registration_error_of_ucx_comes_with_the_ranks_limits)
{
    REQUIRE("ucx_info");
    build("api/ucx_user.c");
    const strings start = {"prlimit", "--memlock=65536", "./case", "local"};

    EXPECT_THAT(
        of(start +
               strings{"1:ibv_reg_mr(address=0x1000, length=4096) failed: Cannot allocate memory"},
           {"UCX_LOG_LEVEL_TRIGGER=error"}),
        Has("^ucx-error: .*`ulimit -l` is 64 KiB, and it has [0-9]+ of at most [0-9]+ mappings"));
    EXPECT_THAT(
        of(start + strings{"1:Transport retry count exceeded"}, {"UCX_LOG_LEVEL_TRIGGER=error"}),
        AllOf(Has("^ucx-error"), Not(HasSubstr("ulimit"))));
}

TEST_F(cause, a_core_file_gives_the_same_cause)
{
    REQUIRE("gdb");
    build("causes.c", "-D_GNU_SOURCE -lm -DWAY=double_free");
    run({"gdb", "-batch", "-ex", "run", "-ex", "gcore dump", "./case"});
    EXPECT_THAT(run({command, "stacks", "--core", "dump"}).out,
                Has("Probable cause: the heap is corrupt.*double free"));
}

TEST_F(cause, each_is_on_the_troubleshooting_page)
{
    const strings names =
        find_all(shell("cat " SOURCE_DIR "/ucs-debug/analyze/rules/*.c | tr -d '\\n'"),
                 "\\.name = \"([a-z-]+)\"");

    EXPECT_GT(names.size(), 12U);
    for (const auto &name : names) {
        EXPECT_THAT(read_file(SOURCE_DIR "/docs/troubleshooting.md"), HasSubstr("`" + name + "`"));
    }
}

class where : public fixture
{
protected:
    std::string on_cpu(const std::string &cpus, const std::string &topology,
                       const std::string &detail = "normal") const
    {
        const strings lines = find_all(run({"taskset", "-c", cpus, "./case"},
                                           {preload, topology, "UCS_REPORT_DETAIL=" + detail})
                                           .err,
                                       "\\] ((Bound|Not bound).*)");

        return lines.empty() ? "" : lines[0];
    }

    void SetUp() override
    {
        if (run({"taskset", "-c", "0", "true"}).exit_code +
                run({"taskset", "-c", "1", "true"}).exit_code !=
            0) {
            GTEST_SKIP() << "CPUs 0 and 1 are not both ours";
        }
        build("faults/null_write.c");
    }
};

TEST_F(where, in_a_synthetic_topology)
{
    EXPECT_EQ("Bound to core 1 of package 1, NUMA node 1",
              on_cpu("1", "HWLOC_SYNTHETIC=pack:2 numa:1 core:1 pu:1"));
    EXPECT_EQ("Bound to core 0 of package 0, NUMA node 0",
              on_cpu("0,1", "HWLOC_SYNTHETIC=pack:2 numa:1 core:4 pu:2"));
    EXPECT_EQ("Not bound: it may run on cores 0-1 of package 0, NUMA node 0",
              on_cpu("0,1", "HWLOC_SYNTHETIC=pack:1 core:2 pu:1", "full"));
    EXPECT_EQ("", on_cpu("0,1", "HWLOC_SYNTHETIC=pack:1 core:2 pu:1"));
}

TEST_F(where, the_nearest_device_in_an_xml_topology)
{
    const std::string topology = "HWLOC_XMLFILE=" SOURCE_DIR "/test/samples/two-packages.xml";

    EXPECT_EQ("Bound to core 0 of package 0, NUMA node 0; nearest network device mlx5_0",
              on_cpu("0", topology));
    EXPECT_EQ("Bound to core 1 of package 1, NUMA node 1; nearest network device mlx5_1",
              on_cpu("1", topology));
}

class placement : public cluster
{
};

TEST_P(placement, shared_cores_and_failures_on_one_host_are_pointed_out)
{
    build_mpi("mpi/crash.c");
    write("rank.sh",
          "#!/bin/sh\ncase $(hostname) in\nn1) exec taskset -c 0 ./case -1;;\nn2) exec ./case "
          "all;;\nesac\nexec ./case -1\n",
          true);
    const outcome result = run_on_head(under_run(six_ranks() + strings{"./rank.sh"}),
                                       {"HWLOC_SYNTHETIC=pack:1 core:1024 pu:1"});

    EXPECT_THAT(result.err,
                Has("^ucs-debug: ranks 0-1 on n1: bound so that several ranks share a core"))
        << result;
    EXPECT_THAT(result.err, HasSubstr("All 2 failures are on n2"));
}

INSTANTIATE_TEST_SUITE_P(, placement, testing::Values(all_mpis()[1]),
                         testing::PrintToStringParamName());

using doctor = fixture;

TEST_F(doctor, tries_the_product_and_gives_each_problem_its_remedy)
{
    REQUIRE("mpirun.mpich", "ucx_info");
    build("without_ptrace.c");
    const outcome result =
        run({"prlimit", "--memlock=65536", "--core=0", "./case", command, "doctor"});

    EXPECT_EQ(0, result.exit_code) << result;
    EXPECT_THAT(result.out,
                AllOf(Has("^ok +reporter"), Has("^ok +symbols, dw +found product.c"),
                      Has("^ok +launcher .*hydra, [0-9]"), Has("^ok +MPI .*layer is installed"),
                      Has("^ok +UCX +1\\."), Has("^note +ptrace +refused"),
                      Has("^note +locked memory only 64 KiB"), Has("^note +core files")));
    EXPECT_EQ(find_all(result.out, "^note").size(),
              find_all(result.out, "^note.*\n +try: .").size());
}

TEST_F(doctor, fails_where_a_crash_would_get_no_stack)
{
    shell("cp -a " STAGE_DIR " moved; mv moved" BIN_DIR "/ucs-debug moved" BIN_DIR "/renamed");
    const outcome result = run({"moved" BIN_DIR "/renamed", "doctor"});

    EXPECT_EQ(1, result.exit_code);
    EXPECT_THAT(result.out, Has("^FAIL +reporter .*\n +try: "));
}

} // namespace
