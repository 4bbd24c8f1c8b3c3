"""Finds the submissions that are most alike, with copydetect. It informs and changes no score."""

import heapq
import io
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from warpgrade import source
from warpgrade.course.batch import Batch
from warpgrade.course.extras import instructor_package
from warpgrade.course.intake import Submission
from warpgrade.report.templating import environment

# The shortest match that counts, in characters once every name is one letter. copydetect's default.
_MATCH_LENGTH = 25
# A file with fewer fingerprints of its own says too little to be compared.
_LEAST_FINGERPRINTS = 40
_LEAST_SHARE = 0.5
_PAIRS_SHOWN = 50
# What more than this many students wrote, and more than half of the class, came from the course.
_COMMON_AMONG = 10


@dataclass(frozen=True)
class Side:
    submission: Submission
    # The source, in runs that are or are not shared.
    runs: list[tuple[str, bool]]


@dataclass(frozen=True)
class Pair:
    # Of the smaller file's own fingerprints, the share that the other has too.
    share: float
    sides: tuple[Side, Side]


class Comparison:
    """Holds only sorted fingerprints, and reads files again for the few pairs that are shown."""

    def __init__(self, batch: Batch, submissions: Sequence[Submission]) -> None:
        self._copydetect = instructor_package("copydetect", "The similarity report")
        self._numpy = instructor_package("numpy", "The similarity report")
        self._batch = batch
        self._submissions = [each for each in submissions if not each.problem]
        self._ignored: set[int] = set()
        self._ignored = self._fingerprint(batch.assignment.skeleton).hashes
        self._found = 0

    def render(self) -> tuple[str, int]:
        """The page, and how many pairs are alike enough to be listed."""
        closest = heapq.nlargest(_PAIRS_SHOWN, self._alike(), key=lambda pair: pair[0])
        page = environment().get_template("similarity.html.j2")
        html = page.render(
            assignment=self._batch.assignment,
            compared=len(self._submissions),
            found=self._found,
            least_share=_LEAST_SHARE,
            pairs=[self._pair(*each) for each in closest],
        )
        return html, self._found

    def _alike(self) -> Iterator[tuple[float, Submission, Submission]]:
        np, submissions = self._numpy, self._submissions
        if len(submissions) < 2:
            return
        owners, hashes = self._index()
        sizes = np.bincount(owners, minlength=len(submissions))
        for first, one in enumerate(submissions):
            if sizes[first] < _LEAST_FINGERPRINTS:
                continue
            own = hashes[owners == first]
            spans = zip(hashes.searchsorted(own), hashes.searchsorted(own, "right"), strict=True)
            sharers = np.concatenate([owners[start:end] for start, end in spans])
            smaller = np.minimum(sizes, sizes[first]).clip(1)
            shares = np.bincount(sharers, minlength=len(submissions)) / smaller
            for second in np.flatnonzero((shares >= _LEAST_SHARE) & (sizes >= _LEAST_FINGERPRINTS)):
                other = submissions[second]
                if second > first and not (one.team and one.team == other.team):
                    self._found += 1
                    yield float(shares[second]), one, other

    def _index(self) -> tuple[Any, Any]:
        """Who has each fingerprint, and the fingerprints, in the order of the fingerprints."""
        np = self._numpy
        each = [np.fromiter(self._of(one).hashes, np.int64) for one in self._submissions]
        owners = np.repeat(np.arange(len(each), dtype=np.int32), [len(own) for own in each])
        hashes = np.concatenate(each)
        del each
        values, counts = np.unique(hashes, return_counts=True)
        common = counts > max(_COMMON_AMONG, len(self._submissions) / 2)
        self._ignored |= set(values[common])
        order = hashes.argsort()[np.repeat(~common, counts)]
        return owners[order], hashes[order]

    def _pair(self, share: float, one: Submission, other: Submission) -> Pair:
        first, second = self._of(one), self._of(other)
        slices = self._copydetect.compare_files(first, second)[2]
        return Pair(
            share,
            (
                Side(one, _runs(first.raw_code, slices[0])),
                Side(other, _runs(second.raw_code, slices[1])),
            ),
        )

    def _of(self, submission: Submission) -> Any:
        return self._fingerprint(self._batch.source_path(submission.key))

    def _fingerprint(self, path: Path) -> Any:
        # The lexer drops blank lines at the start, which would shift what is highlighted.
        text = io.StringIO(source.read(path).text.lstrip("\n"))
        fingerprint = self._copydetect.CodeFingerprint(
            path.name, _MATCH_LENGTH, 1, language="cuda", fp=text
        )
        # copydetect's own `boilerplate` also drops whatever a file repeats.
        fingerprint.hashes -= self._ignored
        return fingerprint


def _runs(text: str, slices: Any) -> list[tuple[str, bool]]:
    edges = [0, *(int(edge) for span in zip(*slices, strict=True) for edge in span), len(text)]
    edges = list(itertools.accumulate(edges, max))
    spans = enumerate(itertools.pairwise(edges))
    return [(text[start:end], number % 2 == 1) for number, (start, end) in spans]
