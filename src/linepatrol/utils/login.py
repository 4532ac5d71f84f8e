"""The name of the user who runs the process."""

import getpass


def get_login_name() -> str:
    """Return the login name, or an empty string for a container's user who has none."""
    try:
        return getpass.getuser()
    except KeyError, OSError:
        return ""
