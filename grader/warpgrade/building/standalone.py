"""The frozen main and a student's file as one program, for debuggers and profilers."""

import json
from dataclasses import replace
from pathlib import Path

from warpgrade import compiler, source
from warpgrade.assignment import Assignment
from warpgrade.building.builder import Builder, library_stems
from warpgrade.building.submission import Submission
from warpgrade.jail import scratch_folder
from warpgrade.process import run_trusted


def build(assignment: Assignment, file: Path, builder: Builder, output: Path) -> None:
    """Raises Rejected as a grading would. The program's line information names `file`."""
    given = source.read(file)
    origin = f"#line 1 {json.dumps(str(file.resolve()), ensure_ascii=False)}\n"
    objects = builder.objects(["standalone_main", *library_stems()], assignment)
    libraries = [*builder.runtime(), *builder.judge_libraries(assignment), "-pthread"]
    with scratch_folder() as scratch:
        submission = Submission(
            assignment, replace(given, text=origin + given.text), scratch, "none"
        )
        if not (done := submission.compile(builder)).ok:
            raise submission.rejection(builder, done)
        submission.link(builder)
        units = [submission.library().with_suffix(".o"), builder.caller(assignment)]
        output.parent.mkdir(parents=True, exist_ok=True)
        run_trusted([compiler.cxx(), *units, *objects, *libraries, "-o", output])
