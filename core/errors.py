"""The one error that Beliefscope raises on purpose."""


class BeliefscopeError(Exception):
    """Something the user can put right. The message says what happened and what to do."""
