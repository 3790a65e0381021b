"""The errors that users are meant to read."""


class BotsightError(Exception):
    """Stops a command. The message names the file, the value, the rule and the remedy; no traceback is shown."""


class FileFault(Exception):
    """One image or label cannot be used. Its frame is rejected with this message and the run goes on."""
