// Failures of RDMA, replayed through a real libucs over a made-up /sys/class/infiniband. The texts
// of Soft-RoCE are those that test/platforms/check-verbs.sh meets; those of mlx5 follow UCX's
// source.
#include "support/fixture.h"

#define _Static_assert static_assert // NOLINT: what C++ calls it
extern "C" {
#include "analyze/conclude.h"
#include "model/merge.h"
#include "ucx/messages.h"
}

namespace
{

constexpr const char *victim = "api/ucx_user.c";

std::string lost_on(const std::string &lane)
{
    return "3:ep 0x7f2e212b9058: error 'Endpoint timeout' on " + lane +
           " will not be handled since no error callback is installed";
}

constexpr const char *retries_exceeded =
    "send completion with error: transport retry counter exceeded [qpn 0x16 wrid 0x18vendor_err "
    "0x0]\n[rqpn 0x16 dlid=0 sl=0 port=1 src_path_bits=0 dgid=::ffff:10.9.0.2 sgid_index=1 "
    "traffic_class=106]";

// As UCX 1.13 does it.
strings fatal_timeout()
{
    return {lost_on("rc_verbs/rxe0:1"), std::string("0:") + retries_exceeded};
}

class rdma : public fixture
{
protected:
    void SetUp() override
    {
        REQUIRE("ucx_info", "mpirun.mpich");
        if (run({"unshare", "--map-root-user", "--mount", "true"}).exit_code != 0) {
            GTEST_SKIP() << "mount namespaces are not allowed";
        }
        build(victim, "-ldl");
    }

    // Rank N uses device N. Its counters are not 0, as on a node that has been up for long.
    void add_devices(const std::string &driver, const strings &counters) const
    {
        shell("rm -rf class out ready");
        for (const std::string n : {"0", "1"}) {
            const std::string port = "class/infiniband/" + driver + n + "/ports/1/";
            const std::string last = n == "0" ? "1" : "2";

            write(port + "state", "4: ACTIVE\n");
            write(port + "phys_state", "5: LinkUp\n");
            write(port + "lid", driver == "rxe" ? "0x0\n" : "0x1" + last + "\n");
            write(port + "gids/0", "fe80:0000:0000:0000:747d:07ff:fef2:26b" + n + "\n");
            write(port + "gids/1", "0000:0000:0000:0000:0000:ffff:0a09:000" + last + "\n");
            write(port + "gids/2", "0000:0000:0000:0000:0000:0000:0000:0000\n");
            for (const auto &counter : counters) {
                write(port + counter, "5\n");
            }
            write("class/infiniband_verbs/uverbs" + n + "/ibdev", driver + n + "\n");
            write("dev/infiniband/uverbs" + n, "");
        }
    }

    void add_soft_roce() const
    {
        add_devices("rxe", {"hw_counters/link_downed", "hw_counters/completer_retry_err"});
    }

    static std::string set(const std::string &device, const std::string &file,
                           const std::string &value)
    {
        return "S:echo '" + value + "' >class/infiniband/" + device + "/ports/1/" + file;
    }

    // Rank 0 takes @a steps. Returns the verdict, once each rank is known to have one report at
    // most.
    std::string verdict_after(const strings &steps, bool is_peer_attached = true)
    {
        const strings peer = is_peer_attached ? strings{"O:dev/infiniband/uverbs1"} : strings{};
        process job(in_directory(strings{"unshare", "--map-root-user", "--mount", "sh", "-c",
                                         "mount --bind class /sys/class && exec \"$@\"", "sh",
                                         command, "run", "--report-dir", "out", "mpirun.mpich",
                                         "-n", "1", "./case", "local", "O:dev/infiniband/uverbs0",
                                         "S:until [ -e ready ]; do sleep 0.02; done"} +
                                     steps + strings{":", "-n", "1", "./case", "local"} + peer +
                                     strings{"S:touch ready", "pause"},
                                 {"UCX_NET_DEVICES=" + allowed}));

        job.await("job\\.html");
        report = job.so_far().err;
        EXPECT_EQ(1U, count_reports(report)) << report;
        kill(job.pid(), SIGTERM);
        job.finish();
        return query("out/job.json",
                     "'\\n'.join([' '.join(job['verdict'][key] for key in ('kind', 'cause', "
                     "'suspects')), job['verdict']['summary']] + job['verdict']['details'])");
    }

    std::string allowed = "rxe0:1,mlx5_0:1"; // the first port is read however busy the machine is
    std::string report;
};

TEST_F(rdma, with_both_ports_active_packets_were_lost_whatever_was_counted_before_the_job)
{
    add_soft_roce();
    const std::string verdict = verdict_after(
        strings{set("rxe0", "hw_counters/completer_retry_err", "11")} + fatal_timeout());

    EXPECT_THAT(verdict, AllOf(Has("^network packet-loss 0$"),
                               Has("^rank 0 on [^ ]+ \\(rxe0:1\\) cannot reach rank 1 on [^ ]+ "
                                   "\\(rxe1:1, 10.9.0.2\\): transport retry counter exceeded"),
                               Has("has counted 6 time-outs\\.$"), Has("^Try: .*UCX_RC_TIMEOUT"),
                               Not(Has("down|ended"))));
    EXPECT_THAT(report, Has("\\] Network error: transport retry counter exceeded, transport "
                            "rc_verbs, device rxe0:1, peer 10.9.0.2$"));
}

TEST_F(rdma, its_own_link_is_down_and_newer_ucx_neither_names_the_device_nor_aborts)
{
    add_soft_roce();
    allowed = "all";
    const std::string verdict =
        verdict_after({set("rxe0", "state", "1: DOWN"), set("rxe0", "phys_state", "2: Polling"),
                       lost_on("NULL lane"), std::string("3:") + retries_exceeded,
                       "3:IB Async event on rxe0: port error on port 1", "pause"});

    EXPECT_THAT(verdict, AllOf(Has("^network link-down 0$"),
                               Has("^rank 0 on [^ ]+ \\(rxe0:1\\) cannot reach rank 1 .* its own "
                                   "link is down: transport retry .* \\(rc_verbs\\)$"),
                               Has("rxe0:1 on [^ ]+ is DOWN \\(Polling"), Not(Has("ended|lost"))));
    EXPECT_THAT(frames_in(report), Contains(marked(victim, "pause", "main")));
    EXPECT_THAT(report, Not(HasSubstr("peer died")));
}

TEST_F(rdma, the_peer_of_ud_has_no_address_but_its_link_is_down)
{
    add_soft_roce();

    EXPECT_THAT(
        verdict_after({set("rxe1", "state", "1: DOWN"), lost_on("ud_verbs/rxe0:1"), "fatal"}),
        AllOf(Has("^network link-down 1$"),
              Has("^rank 1 on [^ ]+ \\(rxe1:1\\) has its link down, so rank 0 .*: Endpoint "
                  "timeout \\(ud_verbs\\)$")));
}

TEST_F(rdma, a_failed_receive_bypasses_the_log_and_names_no_port)
{
    add_soft_roce();

    EXPECT_THAT(
        verdict_after({set("rxe0", "state", "1: DOWN"),
                       "X:receive completion[0] with error on rxe0/0x55b2b020e6f0: Work "
                       "Request Flushed Error, vendor_err 0x0 wr_id 0x7f22985179d4"}),
        AllOf(Has("^network link-down 0$"),
              Has("^rank 0 on [^ ]+ \\(rxe0:1\\) .*: Work Request Flushed Error \\(verbs")));
}

TEST_F(rdma, a_peer_that_has_no_device_open_has_ended)
{
    add_soft_roce();

    EXPECT_THAT(verdict_after(fatal_timeout(), false),
                AllOf(Has("^network peer-ended 1$"), Has("^rank 1 .*10.9.0.2\\) has ended"),
                      Not(Has("down|lost"))));
}

TEST_F(rdma, mlx5_has_its_own_words_counters_and_addresses)
{
    const strings counters = {"counters/link_downed", "counters/port_rcv_errors",
                              "hw_counters/local_ack_timeout_err"};

    add_devices("mlx5_", counters);
    EXPECT_THAT(
        verdict_after(
            {set("mlx5_0", counters[0], "6"), set("mlx5_0", counters[1], "0"),
             set("mlx5_0", counters[2], "12"), lost_on("dc_mlx5/mlx5_0:1"),
             "0:Transport retry count exceeded on mlx5_0:1/IB (synd 0x15 vend 0x81 hw_synd "
             "0/0)\nDCI QP 0x1d8 wqe[3]: SEND s-e [rqpn 0x1b2 rlid 18] [inl len 10]"}),
        AllOf(Has("^network link-down 0$"),
              Has("rank 1 on [^ ]+ \\(mlx5_1:1, LID 18\\): Transport retry count exceeded \\(dc_"),
              Has("counted 1 loss of the link, 7 time-outs\\.$"), Has("is up again")));

    add_devices("mlx5_", counters);
    EXPECT_THAT(
        verdict_after({"0:Remote access on mlx5_0:1/IB (synd 0x13 vend 0x88 hw_synd 0/0)\nRC "
                       "QP 0x9a wqe[1]: RDMA_READ s-- [rva 0x7f00 rkey 0x1] [rqpn 0x9b "
                       "dlid=18 sl=0 port=1 src_path_bits=0]"}),
        AllOf(Has("^rank 0 .* failed in log_message .* with rank 1 .*: Remote access "
                  "\\(rc_mlx5\\)$"),
              Has("^Usual cause: a buffer was freed"), Not(Has("cannot reach|lost"))));
}

TEST_F(rdma, a_bad_buffer_within_a_node_is_no_lost_connection)
{
    add_soft_roce();

    EXPECT_THAT(
        verdict_after({lost_on("cma/memory"), "0:process_vm_readv(pid=7 {0x10,8}-->{0x20,8}) "
                                              "returned -1: Bad address"}),
        AllOf(Has("^rank 0 .* in log_message .*: a buffer is shorter"), Has("^Try: check"),
              Not(Has("cannot reach"))));
}

TEST_F(rdma, a_report_that_was_put_off_comes_once_however_the_process_ends)
{
    const auto errors_of = [&](const std::string &mode, const strings &steps) {
        return run(strings{"./case", mode} + steps, {preload}).err;
    };

    for (const std::string &err :
         {errors_of("local", {lost_on("NULL lane")}), errors_of("deep", fatal_timeout()),
          errors_of("local", {"3:error 'Endpoint timeout' will not be handled for ep 0x1 - "
                              "ud_mlx5/mlx5_0:1 since no error callback is installed",
                              "fatal"})}) {
        EXPECT_EQ(1U, count_reports(err)) << err;
        EXPECT_THAT(err, Has("\\] Network error: (Endpoint timeout(, transport ud_mlx5, device "
                             "mlx5_0:1)?|transport retry.*)$"));
    }
    EXPECT_EQ("", errors_of("local", {std::string("3:") + retries_exceeded}))
        << "the program's own callback has handled it";
    EXPECT_THAT(errors_of("local", {"fatal"}), Has("\\] Fatal error: UD endpoint"));
}

class repeated_error : public fixture
{
protected:
    void SetUp() override
    {
        REQUIRE("ucx_info", "mpicc.mpich");
        build("mpi/failing_registration.c", "-ldl", "mpicc.mpich");
    }

    launch job_that_is(const std::string &mode) const
    {
        return in_directory({command, "run", "--report-dir", "out", "mpirun.mpich", "-n", "1",
                             "prlimit", "--memlock=65536", "./case", mode},
                            {"UCX_LOG_FILE=ucx.log", "UCX_TLS=self,tcp"});
    }
};

TEST_F(repeated_error, is_reported_once_with_the_ranks_limit_and_then_kept_out_of_the_log)
{
    process job(job_that_is("stuck"));

    job.await("job\\.html");
    write("stop", "");
    const outcome result = job.finish();

    SCOPED_TRACE(result);
    EXPECT_EQ(0, result.exit_code);
    EXPECT_EQ(1U, count_reports(result.err));
    EXPECT_THAT(query("out/job.json", "job['verdict']"),
                AllOf(Has("rank 0 on [^ ]+ is stuck in log_error"),
                      HasSubstr("times: \"ibv_reg_mr("), HasSubstr("`ulimit -l` is 64 KiB")));
    EXPECT_THAT(shell("tail -n 3 ucx.log"),
                AllOf(Not(HasSubstr("one more repeat")), HasSubstr("another error"),
                      HasSubstr("after progress")));
}

TEST_F(repeated_error, is_no_news_while_the_rank_gets_on)
{
    const outcome result = process(job_that_is("healthy")).finish();

    EXPECT_EQ(0, result.exit_code);
    EXPECT_EQ("", result.err);
    EXPECT_EQ("", shell("ls out 2>/dev/null || true"));
}

TEST(ucx_messages, each_version_words_a_completion_in_its_own_way)
{
    const auto cause_of = [](const std::string &text) -> std::string {
        const ucsd_known_message_t *known = ucsd_known_message(text.c_str());

        return ucsd_is_completion(known) ? known->cause : "";
    };
    const std::string on_mlx5 = " on mlx5_0:1/RoCE (synd 0x4 vend 0x51 hw_synd 0/2)\nRC QP 0x9";

    for (const std::string error :
         {"Remote access", "Local protection", "Remote QP", "Remote OP", "Remote access error",
          "Local protection error", "Remote operation error"}) {
        EXPECT_THAT(cause_of(error + on_mlx5), HasSubstr("a buffer was freed")) << error;
    }
    EXPECT_THAT(cause_of("send completion with error: remote access error qpn 0x9 wrid 0x1"),
                HasSubstr("a buffer was freed"));
    EXPECT_THAT(cause_of("Receive-no-ready retry count exceeded" + on_mlx5),
                Has("posts no buffers"));
    EXPECT_THAT(cause_of("Bad response" + on_mlx5), HasSubstr("the device"));
    EXPECT_EQ(nullptr, ucsd_known_message("ibv_dereg_mr() failed: Invalid argument"));
}

// Three nodes with two ranks each and two rails. Each rail is a subnet, so LIDs occur twice.
class rdma_job : public testing::Test
{
protected:
    rdma_job()
    {
        ucsd_job_init(&job, &m_config);
        job.resolver.is_raw = true;
        for (int rank = 1; rank < 6; rank++) {
            add_rank(rank, nullptr);
        }
        for (int node = 0; node < 3; node++) {
            auto *rdma = UCSD_NEW(&job.arena, ucsd_rdma_node_t);

            for (int rail = 0; rail < 2; rail++) {
                ucsd_port_t *port = ports[node][rail] = UCSD_NEW(&job.arena, ucsd_port_t);

                port->name = rail == 0 ? "mlx5_0:1" : "mlx5_1:1";
                port->state = "ACTIVE";
                ucsd_list_add(&port->addresses, &job.arena,
                              ucsd_strf(&job.arena, "LID %d", 1 + (node + rail) % 3));
                ucsd_rank_set_add_range(&port->ranks, &job.arena, 2 * node, 2 * node + 1);
                ucsd_list_add(&rdma->ports, &job.arena, port);
            }
            ucsd_job_host(&job, ucsd_strf(&job.arena, "n%d", node))->rdma = rdma;
        }
    }

    ~rdma_job() override
    {
        ucsd_job_release(&job);
    }

    void add_rank(int rank, const ucsd_endpoint_t *endpoint)
    {
        ucsd_record_t process;

        ucsd_record_init(&process);
        process.identity.rank = rank;
        process.identity.size = 6;
        snprintf(process.identity.host, sizeof(process.identity.host), "n%d", rank / 2);
        ucsd_record_add_thread(&process, 1, ucsd_trace_t{});
        if (endpoint != nullptr) {
            process.kind = UCSD_VERDICT_NETWORK;
            process.message = "Transport retry count exceeded";
            process.endpoint = endpoint;
            process.port = ports[0][1];
        }
        EXPECT_EQ(nullptr, ucsd_job_add_process(&job, &process));
        ucsd_record_release(&process);
    }

    // "cause: summary", once rank 0 has failed on the second rail.
    std::string verdict_for_peer(const char *address)
    {
        snprintf(m_endpoint.peer, sizeof(m_endpoint.peer), "%s", address);
        add_rank(0, &m_endpoint);
        ucsd_job_conclude(&job);
        return std::string(job.verdict.cause ?: "none") + ": " + job.verdict.summary;
    }

    ucsd_job_t job{};
    ucsd_port_t *ports[3][2] = {};

private:
    ucsd_config_t m_config{};
    ucsd_endpoint_t m_endpoint{"rc_mlx5", "mlx5_1:1", "", "", 0};
};

TEST_F(rdma_job, a_lid_is_looked_up_on_the_same_rail)
{
    EXPECT_THAT(verdict_for_peer("LID 3"),
                Has("^packet-loss: rank 0 on n0 .* reach ranks 2-3 on n1 \\(mlx5_1:1, LID 3\\)"));
}

TEST_F(rdma_job, no_loss_of_packets_is_claimed_while_a_rank_there_may_have_ended)
{
    ucsd_rank_set_add(&ucsd_job_host(&job, "n1")->rdma->detached, &job.arena, 3);

    EXPECT_THAT(verdict_for_peer("LID 3"), Has("^none: rank 0 on n0 .* cannot reach"));
}

TEST_F(rdma_job, a_killed_peer_comes_first_and_the_completion_is_its_result)
{
    ucsd_ending_t killed{};

    killed.rank = 3;
    killed.signal = SIGKILL;
    ucsd_list_add(&job.endings, &job.arena, &killed);

    EXPECT_THAT(verdict_for_peer("LID 3"), HasSubstr("rank 3 was killed"));
    EXPECT_THAT(
        ucsd_list_join(&job.verdict.details, &job.arena, "\n"),
        Has("^As a result, .* to n1 \\(mlx5_1:1, LID 3\\): Transport retry count exceeded"));
}

TEST_F(rdma_job, an_address_outside_the_job_is_only_quoted)
{
    EXPECT_THAT(verdict_for_peer("LID 77"), Has("^none: .* cannot reach a peer \\(LID 77\\)"));
}

TEST_F(rdma_job, without_an_address_a_spare_port_that_is_down_is_not_blamed)
{
    ports[2][0]->state = "DOWN";

    EXPECT_THAT(verdict_for_peer(""), Has("^packet-loss: .* cannot reach a peer:"));
}

TEST_F(rdma_job, without_an_address_a_node_whose_port_on_that_rail_is_down_is_blamed)
{
    ports[2][1]->state = "DOWN";

    EXPECT_THAT(verdict_for_peer(""), Has("^link-down: ranks 4-5 on n2 .* down, so rank 0"));
}

} // namespace
