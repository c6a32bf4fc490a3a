"""The package's exceptions."""

# In the order of symra::ErrorCode, which starts at 1.
_CODES = (
    "invalid_argument",
    "invalid_setting",
    "out_of_memory",
    "limit_exceeded",
    "unsupported",
    "ended",
    "mismatch",
    "peer_lost",
    "timeout",
    "aborted",
    "rendezvous",
    "system",
)


class Error(RuntimeError):
    """A failure. The message names the PE, the call and the cause."""

    code: str
    """Its kind, such as "peer_lost", "timeout" or "mismatch"."""

    def __init__(self, message: str, code: str = "invalid_argument") -> None:
        super().__init__(message)
        self.code = code


class ArgumentError(Error, ValueError):
    """A call was refused for one of its arguments."""


def from_native(number: int, message: bytes) -> Error:
    code = _CODES[number - 1]
    return (ArgumentError if code.startswith("invalid") else Error)(message.decode(errors="replace"), code)
