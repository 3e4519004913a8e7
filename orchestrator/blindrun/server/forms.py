"""Reading a form in two steps: its fields, and then its one file, which must come last.

So a request can be refused on its fields before its file is taken. Starlette's own reader spools
a whole form to the system's temporary folder before any check.
"""

from collections import deque
from collections.abc import AsyncIterator
from typing import Annotated
from urllib.parse import parse_qsl

from fastapi import Depends, Request
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.datastructures import ImmutableMultiDict

from blindrun.server.middleware import BODY_LIMIT, allow_body, too_large
from blindrun.server.parameters import MOST_VALUES, check_parameters
from blindscore.problems import InputError

FormFields = ImmutableMultiDict[str, str]

_LONGEST_HEADER = 2000
_Disposition = dict[bytes, bytes]


class Form:
    """`file_name` is the sender's name for the file that follows the fields, if one does."""

    def __init__(self, request: Request) -> None:
        self.fields: FormFields = ImmutableMultiDict()
        self.file_name: str | None = None
        self._request = request
        self._pieces: AsyncIterator[_Disposition | bytes] | None = None

    async def read_fields(self) -> None:
        kind, options = _options(self._request.headers.get("content-type", ""))
        if kind == b"application/x-www-form-urlencoded":
            text = _text(await self._request.body())
            if text.count("&") >= MOST_VALUES:
                raise InputError(f"a form may have at most {MOST_VALUES:,} fields")
            self.fields = ImmutableMultiDict(parse_qsl(text, keep_blank_values=True))
        elif kind == b"multipart/form-data":
            # Its length includes the file's. Whoever takes the file sets the cap for that.
            allow_body(self._request, 2**62)
            self._pieces = _pieces(self._request, options.get(b"boundary", b""))
            await self._read_up_to_file(self._pieces)
        check_parameters(self.fields.multi_items())

    async def file_chunks(self) -> AsyncIterator[bytes]:
        if self._pieces is None:
            return
        async for piece in self._pieces:
            if not isinstance(piece, bytes):
                raise InputError("the form must have one file, after all its other fields")
            yield piece

    async def _read_up_to_file(self, pieces: AsyncIterator[_Disposition | bytes]) -> None:
        fields: list[tuple[bytes, bytearray]] = []
        size = 0
        async for piece in pieces:
            if isinstance(piece, bytes):
                fields[-1][1].extend(piece)
                size += len(piece)
            # A browser sends a file input that was left empty as a file with no name.
            elif piece.get(b"filename"):
                self.file_name = piece[b"filename"].decode(errors="replace")
                break
            else:
                fields.append((piece.get(b"name", b""), bytearray()))
                size += sum(map(len, [*piece, *piece.values()]))
            if size > BODY_LIMIT or len(fields) > MOST_VALUES:
                raise too_large(BODY_LIMIT)
        self.fields = ImmutableMultiDict([(_text(name), _text(value)) for name, value in fields])


async def read_form(request: Request) -> Form:
    """The request's form, read up to its file. Asking again gives the same one."""
    form: Form | None = getattr(request.state, "form", None)
    if form is None:
        form = request.state.form = Form(request)
        await form.read_fields()
    return form


async def form_fields(request: Request) -> FormFields:
    return (await read_form(request)).fields


Fields = Annotated[FormFields, Depends(form_fields)]


def lines_of(fields: FormFields, name: str) -> tuple[str, ...]:
    """The values of a repeated field, or the lines of a long one."""
    lines = (line.strip() for value in fields.getlist(name) for line in value.splitlines())
    return tuple(filter(None, lines))


def _options(header: str | bytes) -> tuple[bytes, _Disposition]:
    """Parsing them takes quadratic time."""
    if len(header) > _LONGEST_HEADER:
        raise InputError(f"a header of the form has over {_LONGEST_HEADER:,} characters")
    return parse_options_header(header)


def _text(data: bytes | bytearray) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise InputError("the form's text is not UTF-8") from None


async def _pieces(request: Request, boundary: bytes) -> AsyncIterator[_Disposition | bytes]:
    """For each part, the options of its Content-Disposition, and then its content in chunks."""
    ready: deque[_Disposition | bytes] = deque()
    headers: list[tuple[bytearray, bytearray]] = []
    ended = []

    def begin_content() -> None:
        by_name = {bytes(name).lower(): bytes(value) for name, value in headers}
        ready.append(_options(by_name.get(b"content-disposition", b""))[1])
        headers.clear()

    try:
        parser = MultipartParser(
            boundary,
            {
                "on_header_begin": lambda: headers.append((bytearray(), bytearray())),
                "on_header_field": lambda data, start, end: headers[-1][0].extend(data[start:end]),
                "on_header_value": lambda data, start, end: headers[-1][1].extend(data[start:end]),
                "on_headers_finished": begin_content,
                "on_part_data": lambda data, start, end: ready.append(bytes(data[start:end])),
                "on_end": lambda: ended.append(True),
            },
        )
        idle = 0
        async for chunk in request.stream():
            parser.write(chunk)
            idle = 0 if ready else idle + len(chunk)
            if idle > BODY_LIMIT:
                raise too_large(BODY_LIMIT)
            while ready:
                yield ready.popleft()
    except FormParserError as error:
        raise InputError(f"the form is faulty: {error}") from error
    if not ended:
        raise InputError("the form is cut short, and nothing of it was kept")
