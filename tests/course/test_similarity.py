"""The similarity report."""

import re

import pytest

from course.classroom import HW1, NAIVE, SKELETON, TILED, batch_in
from warpgrade.course.download import Student
from warpgrade.course.intake import Submission
from warpgrade.course.similarity import Comparison

WARP_TILES = (HW1.solutions / "4_warp_tiles.cu").read_text()


def compare(folder, files, team=()):
    pytest.importorskip("copydetect")
    batch = batch_in(folder)
    for key, text in files.items():
        batch.stage(key, text.encode())
    submissions = [
        Submission(Student("folder", key, key), key, team="one" if key in team else "")
        for key in files
    ]
    page, count = Comparison(batch, submissions).render()
    pairs = re.findall(r"(\d+)%</span>\s*<bdi>(\w+)</bdi> and <bdi>(\w+)</bdi>", page)
    assert len(pairs) == min(count, 50)
    return {(one, other): int(share) for share, one, other in pairs}, page


def test_a_disguised_copy_is_found_and_other_methods_are_not(tmp_path):
    disguised = re.sub(r"//.*", "// </pre><script>", TILED).replace("tile", "block_of")
    files = {"a": TILED, "b": NAIVE, "c": disguised.replace("\n", "\n\n"), "d": WARP_TILES}
    pairs, page = compare(tmp_path, files)
    assert pairs == {("a", "c"): 100}
    assert "<script>" not in page
    assert any("__syncthreads" in run for run in re.findall(r"(?s)<mark>(.*?)</mark>", page))


def test_the_skeleton_and_empty_files_are_left_out(tmp_path):
    files = {"a": SKELETON, "b": SKELETON + "int x;", "c": "", "d": ""}
    assert compare(tmp_path, files)[0] == {}


def test_a_team_is_not_compared_with_itself(tmp_path):
    pairs, _ = compare(tmp_path, dict.fromkeys("abc", TILED), team="ab")
    assert pairs.keys() == {("a", "c"), ("b", "c")}


def test_what_most_of_a_class_wrote_is_left_out(tmp_path):
    files = {f"s{number}": NAIVE for number in range(12)} | {"a": WARP_TILES, "b": WARP_TILES}
    assert compare(tmp_path, files)[0].keys() == {("a", "b")}
