"""Where the server listens, and whom it answers."""

import hmac
import ipaddress
import re
import socket
from dataclasses import dataclass, field

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException

from automl_elm.errors import InputError

KEY_VARIABLE = "AUTOML_ELM_API_KEY"
_KEY = re.compile(r"[!-~]{16,}")
_LOCAL_HOST = re.compile(r"(localhost|127(\.\d+){3}|\[::1\])(:\d+)?", re.ASCII | re.IGNORECASE)


@dataclass(frozen=True)
class Access:
    key: str | None = field(default=None, repr=False)
    is_open: bool = False  # the user has chosen to go without a key

    def __post_init__(self) -> None:
        if self.key is not None and self.is_open:
            raise InputError(f"--no-auth contradicts the key in {KEY_VARIABLE}. Drop one of them.")
        if self.key is not None and not _KEY.fullmatch(self.key):
            raise InputError(
                f"{KEY_VARIABLE} must hold 16 or more ASCII characters and no space. "
                "`openssl rand -hex 24` makes such a key."
            )

    def check(self, headers: Headers) -> None:
        if self.key:
            scheme, _, given = headers.get("authorization", "").partition(" ")
            is_right = hmac.compare_digest(given.strip().encode(), self.key.encode())
            if scheme.lower() != "bearer" or not is_right:
                message = "Send the API key in the header 'Authorization: Bearer KEY'."
                raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})
        # A web page can point its own name at loopback, and so read replies through a browser.
        elif not self.is_open and not _LOCAL_HOST.fullmatch(headers.get("host", "localhost")):
            raise HTTPException(
                403,
                "The header 'Host' does not name this machine's loopback. Behind a proxy, "
                f"start the server with a key in {KEY_VARIABLE}, or with --no-auth.",
            )

    def listen(self, host: str, port: int) -> socket.socket:
        try:
            found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
            family, *_, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
            if not (self.key or self.is_open or ipaddress.ip_address(address[0]).is_loopback):
                raise InputError(
                    f"--host {host} lets other machines use the model. Put an API key in "
                    f"{KEY_VARIABLE}, or pass --no-auth if something else guards the port."
                )
            return socket.create_server(address, family=family)
        except (OSError, UnicodeError) as error:
            cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
            raise InputError(
                f"Cannot listen on {host!r}, port {port}: {cause}. Choose another --host or --port."
            ) from error
