"""Whose fault a failure is, and so what to do about it."""


class UserError(Exception):
    """The command cannot go on. The message names the cause and the fix."""


class BadRecordError(Exception):
    """One record is unusable. It goes to the dead letters, and the stream goes on."""


class UnavailableError(Exception):
    """A server does not answer. Nothing is wrong with the work: wait, and do it again."""


class ContentionError(Exception):
    """Another worker changed the same rows first. Read them again, and decide again."""


class NotFoundError(UserError):
    """What was named does not exist."""


class ConflictError(UserError):
    """Someone else acted first. The person must look again before they act."""
