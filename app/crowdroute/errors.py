"""The failures that a user can act on. Each message names the cause."""


class CrowdrouteError(Exception):
    """`field` is the path to the part of the input at fault, such as `(3, "cost")`."""

    def __init__(self, detail: str, *field: str | int) -> None:
        super().__init__(detail)
        self.detail = detail
        self.field = field


class Malformed(CrowdrouteError):
    """The input cannot be parsed."""


class Invalid(CrowdrouteError):
    """The input parses, but is wrong."""


class TooLarge(CrowdrouteError):
    """The input is past a stated limit of size."""


class Unauthenticated(CrowdrouteError):
    """The credential is missing, unknown or revoked."""


class Forbidden(CrowdrouteError):
    """The credential does not reach this."""


class NotFound(CrowdrouteError):
    """The input names something that does not exist."""


class Conflict(CrowdrouteError):
    """The input contradicts what is stored."""


class TooMany(CrowdrouteError):
    """The input is past a stated limit of rate."""


class Unavailable(CrowdrouteError):
    """The database is out of reach or overloaded. Trying again is safe."""


STATUSES: dict[type[CrowdrouteError], int] = {  # in HTTP
    Malformed: 400,
    Unauthenticated: 401,
    Forbidden: 403,
    NotFound: 404,
    Conflict: 409,
    TooLarge: 413,
    Invalid: 422,
    TooMany: 429,
    Unavailable: 503,
}
