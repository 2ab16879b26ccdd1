#include "run/cgroup.hpp"

#include <fstream>

#include "support/folder.hpp"

namespace shoal::test {

class Cgroups : public InFolder {
protected:
    static void put(const std::filesystem::path& path, const std::string& text) {
        std::filesystem::create_directories(path.parent_path());
        std::ofstream(path) << text << '\n';
    }
};

TEST_F(Cgroups, Version2HasTheLeastThatAnyParentLeaves) {
    put("proc/self/cgroup", "0::/job:7/step");
    put("sys/fs/cgroup/job:7/memory.max", "1000");
    put("sys/fs/cgroup/job:7/memory.current", "900");
    put("sys/fs/cgroup/job:7/memory.stat", "anon 600\nactive_file 100\ninactive_file 200");
    put("sys/fs/cgroup/job:7/cpu.max", "250000 100000");
    put("sys/fs/cgroup/job:7/step/memory.max", "max");
    put("sys/fs/cgroup/job:7/step/cpu.max", "max 100000");
    EXPECT_EQ(Cgroup(".").free_memory(), 400);
    EXPECT_EQ(Cgroup(".").cores(), 3);
}

TEST_F(Cgroups, Version1HasAFolderForEachController) {
    put("proc/self/cgroup", "4:memory:/job\n3:cpuacct,cpu:/job\n2:cpuset:/other");
    put("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "1000");
    put("sys/fs/cgroup/memory/job/memory.usage_in_bytes", "700");
    put("sys/fs/cgroup/memory/job/memory.stat", "inactive_file 1\ntotal_inactive_file 50");
    put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1");
    put("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000");
    put("sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "200000");
    put("sys/fs/cgroup/cpu/job/cpu.cfs_period_us", "100000");
    EXPECT_EQ(Cgroup(".").free_memory(), 350);
    EXPECT_EQ(Cgroup(".").cores(), 2);
}

TEST_F(Cgroups, WithNoneThereIsNoLimit) {
    EXPECT_FALSE(Cgroup(".").free_memory() || Cgroup(".").cores());
}

}  // namespace shoal::test
