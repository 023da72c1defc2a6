"""Limits of containers and batch jobs, read from folders that imitate Linux's."""

from pathlib import Path

import pytest

from nodelabel import InputError
from nodelabel.support import cgroups, memory

GB = 10**9
VERSION_2 = ["30 20 0:26 / {root} rw,nosuid shared:4 - cgroup2 cgroup2 rw"]


def version_1(top):
    return [
        f"31 20 0:27 {top} {{root}}/memory rw - cgroup cgroup rw,memory",
        f"32 20 0:28 {top} {{root}}/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct",
        f"33 20 0:29 {top} {{root}}/cpuset rw - cgroup cgroup rw,cpuset",
        "34 20 0:30 / {root}/unified rw - cgroup2 cgroup2 rw",
    ]


@pytest.fixture
def system(tmp_path, monkeypatch):
    def imitate(groups, mounts, files):
        mounts = ["20 1 8:1 / / rw - ext4 /dev/sda1 rw", *mounts]
        process = {
            "self/cgroup": groups,
            "self/mountinfo": "\n".join(mounts).format(root=tmp_path),
        }
        for name, content in (process | files).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")

    def read_text(path, *options, real=Path.read_text, **named):
        if path.is_relative_to("/proc"):
            path = tmp_path / path.relative_to("/proc")
        return real(path, *options, **named)

    monkeypatch.setattr(Path, "read_text", read_text)
    return imitate


def test_a_container_of_version_2(system):
    system("0::/", VERSION_2, {"memory.max": 2 * GB, "cpu.max": "150000 100000"})
    assert (cgroups.memory_limit(), cgroups.within_cpu_quota(64)) == (2 * GB, 2)
    assert cgroups.within_cpu_quota(1) == 1


def test_the_tightest_of_nested_groups_holds(system):
    files = {
        "jobs/memory.max": 8 * GB,
        "jobs/cpu.max": "300000 100000",
        "jobs/7/memory.max": 3 * GB,
        "jobs/7/cpu.max": "800000 100000",
        "jobs/7/step/memory.max": "max",
        "jobs/7/step/cpu.max": "max 100000",
        "jobs/8/memory.max": GB,
    }
    system("0::/jobs/7/step", VERSION_2, files)
    assert (cgroups.memory_limit(), cgroups.within_cpu_quota(64)) == (3 * GB, 3)


@pytest.mark.parametrize(("top", "folder"), [("/", "docker/abc"), ("/docker/abc", ".")])
def test_version_1_on_the_host_and_in_a_container(system, top, folder):
    files = {
        f"memory/{folder}/memory.limit_in_bytes": 2 * GB,
        f"memory/{folder}/task/memory.limit_in_bytes": 9223372036854771712,
        f"cpu,cpuacct/{folder}/cpu.cfs_quota_us": -1,
        f"cpu,cpuacct/{folder}/cpu.cfs_period_us": 100000,
        f"cpu,cpuacct/{folder}/task/cpu.cfs_quota_us": 50000,
        f"cpu,cpuacct/{folder}/task/cpu.cfs_period_us": 100000,
    }
    groups = "4:memory:/docker/abc/task\n3:cpu,cpuacct:/docker/abc/task\n2:cpuset:/\n0::/"
    system(groups, version_1(top), files)
    assert (cgroups.memory_limit(), cgroups.within_cpu_quota(64)) == (2 * GB, 1)


def test_no_limits(system):
    assert (cgroups.memory_limit(), cgroups.within_cpu_quota(64)) == (None, 64)  # not Linux
    system("4:memory:/", version_1("/"), {"memory/memory.limit_in_bytes": 9223372036854771712})
    assert (cgroups.memory_limit(), cgroups.within_cpu_quota(64)) == (None, 64)


def test_a_job_keeps_to_the_memory_limit(system):
    system("0::/", VERSION_2, {"memory.max": GB})
    with pytest.raises(InputError, match=r"needs about 1\.1 GB"):
        memory.require(1.1 * GB, "The job", "Use less")
