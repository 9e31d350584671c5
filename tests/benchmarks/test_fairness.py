"""The benchmarks' own instruments: what they count, and when they call two sides' work the same."""

import subprocess
import sys

import numpy as np
import pytest

from benchmarks.physics_scenes import Quality, pyramid
from benchmarks.pictures import share_of_same_pixels
from benchmarks.processes import PeakMemory

# Three generations each fill 50 MB of their own, and read all of one file. They end when their input closes.
GENERATION = """
import mmap, subprocess, sys
own = b"x" * 50_000_000
with open(sys.argv[1], "rb") as file:
    shared = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
shared.find(b"y")
if sys.argv[2] == "1":
    print("full", flush=True)
    sys.stdin.read()
else:
    subprocess.call([*sys.orig_argv[:-1], str(int(sys.argv[2]) - 1)])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_memory_counts_a_grandchild_and_counts_a_shared_file_once(tmp_path):
    path = tmp_path / "shared"
    path.write_bytes(b"x" * 60_000_000)
    command = sys.executable, "-S", "-c", GENERATION, path, "3"
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"full\n"
        peak = PeakMemory(process.pid)
        peak.sample()
        peak.sample()
    assert peak.count == 3
    assert 210 < peak.megabytes < 260  # with three interpreters on top of 3 × 50 + 60


def test_a_peer_that_draws_nothing_is_caught_however_small_the_subject():
    ours = np.zeros((40, 40, 3), np.uint8)
    ours[:2, :2] = 255
    assert share_of_same_pixels("dot", ours, ours, least=0.9) == 1
    with pytest.raises(AssertionError, match="do not do the same work"):
        share_of_same_pixels("dot", ours, np.zeros_like(ours), least=0.9)


@pytest.mark.parametrize(("cube", "move"), [(-1, (0, -1, 0)), (-1, (0, 1, 0)), (7, (0.6, 0, -0.8))])
def test_a_pyramid_that_sinks_bounces_or_spreads_in_one_sample_is_not_held(cube, move):
    scene = pyramid()
    assert len(scene) == 1240
    samples = np.array([scene[:, :3]] * 3)
    still = Quality.of(scene, samples)
    samples[1, cube] += 0.009 * np.array(move)
    assert Quality.of(scene, samples).is_as_good_as(still)
    samples[1, cube] += 0.002 * np.array(move)
    assert not Quality.of(scene, samples).is_as_good_as(still)
