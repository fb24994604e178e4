"""A coordinator's address, as a person gives it to an agent, a command or a client."""

import re

from yarl import URL


def read_address(text: str) -> URL:
    """Return the address. Raises ValueError if it is not a coordinator's."""
    if re.fullmatch(r"spider_[\w-]{43}", text.strip()):  # The message below would put the token in a log.
        raise ValueError("That is a token, where the coordinator's address belongs")
    try:
        url = URL(text.strip())
    except ValueError:
        url = URL()
    if url.scheme not in ("http", "https") or not url.host:
        form = "http://HOST:PORT, or https://HOST:PORT if it has a certificate"
    elif below := re.search(r"/(api/v1|console)(/|$)", url.path):
        form = str(url.origin().with_path(url.path[: below.start()]))
    else:
        return url
    raise ValueError(f"'{text}' is not a coordinator's address. Write it as {form}")
