#include <gtest/gtest.h>

#include <csignal>

int main(int argc, char **argv)
{
    signal(SIGPIPE, SIG_IGN);
    testing::InitGoogleTest(&argc, argv);

    int status = RUN_ALL_TESTS();
    const testing::UnitTest &tests = *testing::UnitTest::GetInstance();

    // CI has everything installed, so there a skip means that a test has stopped running.
    int excused = getenv("CI") == nullptr ? tests.skipped_test_count() : 0;
    int failed = tests.failed_test_count() + tests.skipped_test_count() - excused;

    printf("%d passed, %d failed, %d skipped\n", tests.successful_test_count(), failed, excused);
    return status != 0 || failed > 0;
}
