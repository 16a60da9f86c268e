"""The one error that is shown to users as it stands."""


class UserError(Exception):
    """Something the user can put right. Its text is one line: the cause, then the cure."""
