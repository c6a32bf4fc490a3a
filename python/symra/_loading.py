"""Says what is missing when an extension module cannot be loaded."""

import contextlib
from collections.abc import Iterator


@contextlib.contextmanager
def explained_imports() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        library, missing, _ = str(error).partition(": cannot open shared object file")
        if not missing:
            raise
        raise ImportError(
            f"Symra needs the system library {library}, which is not installed. Install the package that "
            f"has it (on Debian and Ubuntu, `apt-file search {library}` names it), or build Symra on this "
            "machine."
        ) from error
