#include <algorithm>
#include <cfloat>

#include "base/cores.h"
#include "base/files.h"
#include "base/thread_pool.h"
#include "support/testing.h"

namespace assay {
namespace {

void ExpectEachTaskOnce(ThreadPool& pool) {
  Team team(pool);
  for (const int tasks : {0, 1, 2, 7, 100}) {
    std::vector<std::atomic<int>> calls(tasks);
    std::vector<std::atomic<bool>> busy(pool.size());
    team.ForEach(tasks, [&](int64_t task, int worker) {
      EXPECT_FALSE(busy.at(worker).exchange(true)) << "two threads would share one scratch";
      ++calls[task];
      busy[worker] = false;
    });
    EXPECT_EQ(std::count(calls.begin(), calls.end(), 1), tasks);
  }
}

TEST(ThreadPool, RunsEachTaskOnce) {
  for (const int threads : {1, 2, 5}) {
    ThreadPool pool(threads);
    for (int run = 0; run < 50; ++run) ExpectEachTaskOnce(pool);
  }
}

TEST(ThreadPool, ServesTeamsOnSeveralThreadsAtOnce) {
  ThreadPool pool(3);
  std::vector<std::jthread> callers(4);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] {
      for (int run = 0; run < 100; ++run) ExpectEachTaskOnce(pool);
    });
  }
}

TEST(ThreadPool, FlushesDenormalsOnlyWhileATeamLives) {
  ThreadPool pool(2);
  const volatile float least = FLT_MIN;
  {
    Team team(pool);
    team.ForEach(50, [&](int64_t /*task*/, int /*worker*/) { EXPECT_EQ(least / 2, 0); });
  }
  EXPECT_GT(least / 2, 0);
}

TEST(CpuQuota, IsTheTightestOfNestedGroupsRoundedDown) {
  const TemporaryFolder root;
  WriteFileAtomically(root / "proc/self/cgroup", "0::/pod/job\n");
  WriteFileAtomically(root / "sys/fs/cgroup/pod/job/cpu.max", "max 100000\n");
  EXPECT_EQ(CpuQuota(root.path()), std::nullopt);
  WriteFileAtomically(root / "sys/fs/cgroup/cpu.max", "800000 100000\n");
  WriteFileAtomically(root / "sys/fs/cgroup/pod/cpu.max", "250000 100000\n");
  EXPECT_EQ(CpuQuota(root.path()), 2);
}

TEST(CpuQuota, ReadsVersion1AndIsNeverZero) {
  const TemporaryFolder root;
  WriteFileAtomically(root / "proc/self/cgroup", "5:cpuset:/\n4:cpu,cpuacct:/not/mounted\n");
  WriteFileAtomically(root / "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  WriteFileAtomically(root / "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(CpuQuota(root.path()), std::nullopt);
  WriteFileAtomically(root / "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
  EXPECT_EQ(CpuQuota(root.path()), 1);
}

TEST(ThreadCount, HonoursARequestAndRefusesAnAbsurdOne) {
  EXPECT_EQ(ThreadCount(7), 7);
  EXPECT_GE(ThreadCount(0), 1);
  EXPECT_ERROR(ThreadCount(-1), "not -1");
}

}  // namespace
}  // namespace assay
