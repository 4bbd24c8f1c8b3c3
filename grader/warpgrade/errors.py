"""The two failures that are never a student's."""


class UsageError(Exception):
    """The command or a course file is wrong. The message states the fix."""


class GraderFault(Exception):
    """The grader or its machine failed, so no score can be given."""
