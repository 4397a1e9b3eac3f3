"""Gets the archive of a model or a world from a Fuel server, by the requests of gz-fuel-tools' FuelClient."""

from email.message import Message
from http.client import HTTPException, HTTPResponse
from typing import IO
from urllib import request
from urllib.parse import quote, unquote, urljoin, urlsplit

from sim_core.description.files.fuel import Resource

TIMEOUT = 30.0  # s of silence
MOST_BYTES = 2 * 2**30  # of an archive
MOST_HOPS = 5  # redirections and links
REDIRECTIONS = (301, 302, 303, 307, 308)
LONGEST_LINK = 8192


class FuelError(OSError):
    """One model cannot be had."""


def _open(address: str) -> HTTPResponse:
    """It knows no other scheme than HTTP's two, and follows no redirection."""
    opener = request.OpenerDirector()
    for handler in (request.ProxyHandler, request.HTTPHandler, request.HTTPSHandler):
        opener.add_handler(handler())
    response: HTTPResponse = opener.open(request.Request(address, headers={"User-Agent": "Grouser"}), timeout=TIMEOUT)
    return response


def _next_address(address: str, target: str) -> str:
    allowed = ("https",) if urlsplit(address).scheme == "https" else ("http", "https")
    if urlsplit(target).scheme not in allowed:
        raise FuelError(f"the server sent {target[:80]!r} in place of an archive or an {allowed[0]} address of one")
    return quote(target, safe="%/:?&=+#@!$,;~*'()[]")


def _version(headers: Message) -> str | None:
    text = headers.get("X-Ign-Resource-Version", "").strip()
    return str(int(text)) if text.isascii() and text.isdecimal() and len(text) < 10 and int(text) else None


def _copy(response: HTTPResponse, file: IO[bytes]) -> None:
    promised, size = response.length or 0, 0
    while max(promised, size) <= MOST_BYTES and (block := response.read(2**20)):
        size += file.write(block)
    if max(promised, size) > MOST_BYTES:
        raise FuelError(f"its archive is larger than the limit of {MOST_BYTES // 2**20:,} MB")
    if size < promised:
        raise FuelError(f"the connection ended after {size:,} of {promised:,} bytes")


def get_archive(resource: Resource, file: IO[bytes]) -> str:
    """Returns its version. The server may answer with the archive, or with a link to it as plain text."""
    owner, name = (quote(unquote(part), safe="") for part in (resource.owner, resource.name))
    address = f"{resource.server}/{resource.api}/{owner}/{resource.kind}/{name}/{resource.version}/{name}.zip?link=true"
    version = None if resource.version == "tip" else resource.version
    try:
        for _ in range(MOST_HOPS + 1):
            with _open(address) as response:
                version = version or _version(response.headers)
                if response.status in REDIRECTIONS:
                    address = _next_address(address, urljoin(address, response.headers.get("Location", "")))
                elif response.status != 200:
                    advice = " (a private model needs `gz fuel download`)" * (response.status in (401, 403))
                    raise FuelError(f"the server answered {response.status} {response.reason[:80]!r}{advice}")
                elif "text/plain" in response.headers.get("Content-Type", ""):
                    address = _next_address(address, response.read(LONGEST_LINK).decode(errors="replace").strip())
                else:
                    _copy(response, file)
                    return version or "1"
    except FuelError:
        raise
    except (OSError, HTTPException, ValueError) as error:
        raise FuelError(f"the download failed: {getattr(error, 'reason', None) or error}") from None
    raise FuelError(f"the server sent it on more than {MOST_HOPS} times")
