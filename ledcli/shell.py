"""Commands for the user to copy."""

import os
import re
import shlex


def command(*words: object, windows: bool = os.name == "nt") -> str:
    """Quoted for the shell of this system."""
    return " ".join((_for_windows if windows else shlex.quote)(str(word)) for word in words)


def _for_windows(word: str) -> str:
    """cmd and PowerShell both take double quotes, which no file name there can hold."""
    if re.fullmatch(r"[\w.:/\\-]+", word):
        return word
    return '"' + re.sub(r"(\\+)$", r"\1\1", word) + '"'
