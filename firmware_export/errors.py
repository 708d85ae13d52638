"""The one family of expected failures. It lives here because both packages raise it."""


class EdgeRbfError(Exception):
    """A failure that the user can put right: what went wrong, and the way out. Each is whole sentences."""

    def __init__(self, cause: str, advice: str = "") -> None:
        super().__init__(f"{cause} {advice}" if advice else cause)
        self.cause, self.advice = cause, advice
