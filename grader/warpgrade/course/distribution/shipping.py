"""Chooses the files that go into a handout or an autograder: those that are needed or declared."""

import re
import shutil
import urllib.parse
from collections.abc import Iterator
from pathlib import Path

from warpgrade.model import shared_cases, source
from warpgrade.model.assignment import SETTINGS, Assignment
from warpgrade.model.data_files import files_matching
from warpgrade.model.errors import UsageError
from warpgrade.model.extras import instructor_package
from warpgrade.model.paths import PACKAGE, ROOT
from warpgrade.model.toml_table import Table

_PAGE = "README.md"
_SCRIPTS = ("setup.sh", "missing_packages.py", "client.py", "warpgrade")
# Warpgrade's own files, as patterns. Anything else in those folders is somebody's working file.
_COMMON = ("*.h", "*.sh", "*/**/*.h", "*/**/*.cpp", "*/**/*.cu")
_PACKAGE = ("**/*.py", "**/*.j2", "**/*.css", "**/cuda_names.txt", "estimating/profiles/*.json")
# In a wheel, data/ holds the whole course with its solutions.
_NEVER_SHIPPED = ("data", "server")
_LINK = re.compile(r"""\]\(<?([^)\s>#]+)|\b(?:src|href)=["']([^"'#]+)""")
_NAMES_SHOWN = 12


def assignment_files(assignment: Assignment, *, held_back: bool = False) -> list[Path]:
    """The settings, the task page and the files that it links to, the skeleton, the frozen main
    and the headers that these include or name, the data files, and whatever `handout_files` lists.
    Held-back data files are among them only with `held_back`."""
    folder = assignment.folder
    page = folder / _PAGE
    text = source.decode(page.read_bytes()) if page.is_file() else ""
    links = (urllib.parse.unquote(one or other) for one, other in _LINK.findall(text))
    named = [each for each in assignment.headers if each.name in re.findall(r"[\w.-]+\w", text)]
    code = [assignment.skeleton, assignment.main, folder / f"{assignment.name}.h", *named]
    included = (
        path.parent / header.name
        for path in code
        if path.is_file()
        for header in source.read(path).headers
    )
    wanted = [folder / SETTINGS, page, *code, *included, *(folder / link for link in links)]
    inside = (path for path in wanted if ".." not in path.parts and path.is_relative_to(folder))
    data = (each.path for each in assignment.data_files)
    hidden = {each.path for each in assignment.data_files if each.held_back and not held_back}
    return sorted({*filter(Path.is_file, inside), *_declared(assignment), *data} - hidden)


def copy_assignment(assignment: Assignment, target: Path, *, held_back: bool = False) -> Path:
    """Returns the assignment's folder in the course at `target`."""
    new_folder = target / "assignments" / assignment.id
    for path in assignment_files(assignment, held_back=held_back):
        copy(path, new_folder / path.relative_to(assignment.folder))
    if assignment.shared_settings:  # The copy must do without the assignments that it draws on.
        settings = shared_cases.resolved(Table.read(assignment.folder / SETTINGS))[0].values
        writer = instructor_package("tomli_w", "Shipping cases that another assignment defines")
        (new_folder / SETTINGS).write_text(writer.dumps(settings), "utf-8")
    return new_folder


def copy_framework(target: Path) -> None:
    """Copies the parts of Warpgrade that a grading needs."""
    common = (path for pattern in _COMMON for path in (ROOT / "common").glob(pattern))
    scripts = (ROOT / "scripts" / name for name in _SCRIPTS)
    for path in (*common, *scripts, ROOT / "pyproject.toml", ROOT / "LICENSE"):
        copy(path, target / path.relative_to(ROOT))
    for path in (path for pattern in _PACKAGE for path in PACKAGE.glob(pattern)):
        if (inner := path.relative_to(PACKAGE)).parts[0] not in _NEVER_SHIPPED:
            copy(path, target / "grader" / PACKAGE.name / inner)


def listing(assignment: Assignment, *, held_back: bool = False) -> Iterator[str]:
    """Says which of the assignment's files are shipped, and which are not."""
    folder, shipped = assignment.folder, assignment_files(assignment, held_back=held_back)
    names = ", ".join(str(path.relative_to(folder)) for path in shipped)
    yield f"Besides Warpgrade itself, it holds these files of {assignment.id}: {names}."
    used = {*shipped, *(parent for path in shipped for parent in path.parents)}
    folders = (each for each in sorted(used) if each.is_dir() and each.is_relative_to(folder))
    left = [
        str(path.relative_to(folder))
        for each in folders
        for path in sorted(each.iterdir())
        if path not in used
    ]
    if left:
        more = f" and {len(left) - _NAMES_SHOWN} more" if len(left) > _NAMES_SHOWN else ""
        names = ", ".join(left[:_NAMES_SHOWN])
        yield f"Left out, unless `handout_files` names them: {names}{more}."


def copy(origin: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(origin, target)


def _declared(assignment: Assignment) -> Iterator[Path]:
    for pattern in assignment.handout_files:
        if not (found := files_matching(assignment.folder, pattern)):
            raise UsageError(
                f"{assignment.folder / SETTINGS}: `handout_files` lists {pattern!r}, which fits no "
                'file in that folder. For all the files of a folder, write "data/*".'
            )
        yield from found
