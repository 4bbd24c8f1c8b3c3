"""Grades on a GPU: small cases and compute-sanitizer side by side, then timing with it alone."""

import functools
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from warpgrade import limits
from warpgrade.building.native import NativeBuilder
from warpgrade.building.submission import Submission
from warpgrade.errors import GraderFault
from warpgrade.gpu import lock, resources, sanitizer, toolkit
from warpgrade.gpu.probe import Device
from warpgrade.running.checkers import Checkers
from warpgrade.running.lane import COMPARED, Lane
from warpgrade.running.session import Launch, Log, order
from warpgrade.running.sheet import Sheet
from warpgrade.running.timing import TimingLane


def builder_for(device: Device) -> NativeBuilder:
    kit = toolkit.find()
    assert kit, "a device is usable only with a toolkit"
    return NativeBuilder(kit, device.capability)


def build(submission: Submission, builder: NativeBuilder) -> str:
    """Returns what the compiler printed."""
    done = submission.compile(builder)
    if not done.ok:
        raise submission.rejection(builder, replace(done, output=resources.warnings(done.output)))
    submission.link(builder)
    return done.output


def plain_launch(submission: Submission, builder: NativeBuilder, device: Device) -> Launch:
    return Launch(
        builder.judge(submission.assignment),
        builder.runner(),
        submission.library(),
        submission.run_jail(builder, gpu=True),
        env={"CUDA_VISIBLE_DEVICES": device.selector},
    )


def timing_lane(submission: Submission, sheet: Sheet, plain: Launch, device: Device) -> TimingLane:
    def launch() -> Launch:
        log = Log()
        env = {**plain.env, "WARPGRADE_LAUNCH_LOG": str(log.descriptor)}
        return replace(plain, place="device", env=env, log=log)

    return TimingLane(sheet, launch, device, submission.assignment.speed)


def grade(submission: Submission, sheet: Sheet, device: Device) -> None:
    builder = builder_for(device)
    sheet.toolchain = builder.versions
    sheet.progress("Building the harness")
    plain = plain_launch(submission, builder, device)
    large = [case for case in sheet.cases if not case.is_small]
    with ThreadPoolExecutor() as pool:
        built = pool.submit(build, submission, builder)
        sheet.progress("Waiting for the GPU")
        with (
            lock.seat(device),
            timing_lane(submission, sheet, plain, device) as timing,
            Lane(sheet, lambda: plain) as small,
            Checkers(_sanitizer_lanes(sheet, plain, builder)) as checkers,
        ):
            if built.done():
                built.result()
            sheet.progress("Compiling")
            with lock.shared(device):
                checkers.begin(_start_sanitizer)
                for started in [pool.submit(lane.start) for lane in (timing, small)]:
                    started.result()
                checkers.finish()
            sheet.add_output(submission.own_words(resources.warnings(built.result())))
            with lock.shared(device):
                checkers.begin(functools.partial(_sanitize, submission.path.name))
                _run_small(small, timing)
                sheet.progress("Looking for races and bad accesses")
                checkers.finish()
            if any(case.group not in sheet.failed for case in large):
                sheet.progress("Waiting for the GPU")
                with lock.alone(device):
                    timing.run(large)
                    timing.end()
            for case in large:
                sheet.skips(case)
            sheet.kernels = resources.kernels(built.result(), timing.launch_log)


def _run_small(lane: Lane, timing: TimingLane) -> None:
    # Sanitizers and other gradings take turns on the GPU with these calls.
    sheet, limit_s = lane.sheet, 2 * limits.GPU_CALL_S
    for case in sheet.cases:
        if case.is_small and not sheet.skips(case):
            sheet.progress(f"Running {case.name}")
            reply = lane.ask(order(case, sheet.seed, limit_s))
            sheet.record(case, lane.result(case, reply, f"{limit_s:g} s"))
            if reply.fields["status"] == "pass" and _work(reply.fields) >= _work(
                timing.last_pass.get(case.group, {})
            ):
                timing.last_pass[case.group] = reply.fields
    lane.refuse_vendor_libraries()
    lane.end()


def _work(fields: Mapping[str, str]) -> float:
    return float(fields.get("bytes", 0))


def _sanitizer_lanes(sheet: Sheet, plain: Launch, builder: NativeBuilder) -> list[Lane]:
    cases = [case for case in sheet.cases if case.kind == "checked"]
    program = builder.toolkit.tool("compute-sanitizer")
    if program is None:
        for case in cases:
            sheet.unchecked(case, "compute-sanitizer is not installed, and")
    if program is None or not cases:
        return []

    def launch(program: Path, tool: str) -> Launch:
        log = Log()
        jail = replace(plain.jail, tool=tuple(sanitizer.command(program, tool, log.descriptor)))
        return replace(plain, memory="separate", jail=jail, log=log)

    launches = (functools.partial(launch, program, tool) for tool in sanitizer.TOOLS)
    return [Lane(sheet, each, quiet=True) for each in launches]


def _start_sanitizer(lane: Lane) -> None:
    """A failure shows again, and is reported, when the first case is tried."""
    try:
        lane.start()
    except GraderFault:
        lane.end()


def _sanitize(source_name: str, lane: Lane) -> None:
    sheet, has_found = lane.sheet, False
    for case in sheet.cases:
        # A finding spoils the session. More are started only for groups that may still pass.
        if case.kind != "checked" or not lane.takes(case):
            continue
        if has_found and case.group in sheet.failed:
            continue
        request = order(case, sheet.seed, limits.SANITIZED_CALL_S)
        request.pop("pictures", None)
        try:
            status = lane.ask(request).fields["status"]
        except GraderFault:
            status = "harness"
        log = lane.log()
        if found := list(sanitizer.read_log(log, source_name)):
            has_found = True
            sheet.find(case, found)
            lane.end()
        elif (said := sanitizer.failure(log)) or status not in COMPARED:
            sheet.unchecked(case, f"compute-sanitizer ({said})" if said else "compute-sanitizer")
            lane.end()
            if case.group not in sheet.failed and (said or status == "harness"):
                return
    lane.end()
