"""The routes and their JSON, as one table from which both the router and the OpenAPI document are made."""

from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import Meta, Struct

from protocol.boards import MAX_NAME, MAX_UPLOAD, Entry, Status

API_VERSION = "1"
LONGEST_WAIT, LONGEST_PAGE = 30, 100

Wait = Annotated[float, Meta(ge=0, le=LONGEST_WAIT, description="Seconds to hold the answer for the verdict")]
Offset = Annotated[int, Meta(ge=0, le=10**9)]
Limit = Annotated[int, Meta(ge=1, le=LONGEST_PAGE)]


class Nothing(Struct):
    pass


class Waiting(Struct):
    wait: Wait = 0


class Submitting(Waiting):
    name: Annotated[str, Meta(description=f"The player's, of up to {MAX_NAME} characters")] = ""


class Paging(Struct):
    offset: Offset = 0
    limit: Limit = 50


class Inspecting(Paging):
    status: Status = "diverged"


class Page(Struct):
    total: int
    offset: int
    entries: list[Entry]


class Leaderboard(Page):
    game: str
    by: Annotated[str | None, Meta(description="The key of the result that ranks; null for a run's ticks")]
    best: Literal["lowest", "highest"]
    seats: int
    seed: int | None
    tick_rate: int


class Health(Struct):
    ok: bool
    queued: int
    reason: str | None = None


class Problem(Struct):
    reason: str


class Operation(NamedTuple):
    method: str
    path: str
    name: str  # of its handler
    summary: str
    query: type[Struct]
    answers: dict[int, Any]  # by status code: a type of JSON, or a media type
    problems: tuple[int, ...] = ()


TAPE = "application/octet-stream"
OPERATIONS = (
    Operation(
        "POST",
        "/runs",
        "submit",
        f"Submit a tape of up to {MAX_UPLOAD >> 20} MiB. It is on disk before the answer.",
        Submitting,
        {200: Entry, 202: Entry},
        (408, 413, 503),
    ),
    Operation("GET", "/runs/{id}", "verdict", "Read a run's verdict", Waiting, {200: Entry}, (404,)),
    Operation(
        "GET",
        "/runs/{id}/tape",
        "tape",
        "Download a ranked tape, or with the token any that is kept",
        Nothing,
        {200: TAPE, 401: Problem},
        (404,),
    ),
    Operation(
        "DELETE",
        "/runs/{id}",
        "remove",
        "Take a run off the board for good",
        Nothing,
        {200: Entry},
        (401, 404, 409),
    ),
    Operation("GET", "/runs", "inspect", "List the runs of one status", Inspecting, {200: Page}, (401,)),
    Operation(
        "GET",
        "/leaderboard",
        "leaderboard",
        "List the ranked runs, the best first",
        Paging,
        {200: Leaderboard},
    ),
    Operation("GET", "/", "page", "The leaderboard as a page", Paging, {200: "text/html"}),
    Operation(
        "GET", "/health", "health", "Whether runs are taken and judged", Nothing, {200: Health, 503: Health}
    ),
    Operation("GET", "/metrics", "metrics", "Metrics for Prometheus", Nothing, {200: "text/plain"}),
    Operation("GET", "/openapi.json", "openapi", "This document", Nothing, {200: "application/json"}),
)
_MEANINGS = {
    200: "Done",
    202: "Stored, and waiting for its verdict",
    400: "A parameter is wrong, or the body is empty",
    401: "The token is missing or wrong",
    404: "There is no such run",
    408: "The upload was too slow",
    409: "The run is still queued",
    413: "The tape is too large",
    429: "This client asks too much; see Retry-After",
    503: "The service cannot do it just now",
}


def openapi(game: str) -> dict[str, Any]:
    _, schemas = msgspec.json.schema_components(
        (Entry, Page, Leaderboard, Health, Problem), ref_template="#/components/schemas/{name}"
    )
    paths: dict[str, dict[str, Any]] = {}
    for operation in OPERATIONS:
        paths.setdefault(operation.path, {})[operation.method.lower()] = _described(operation)
    return {
        "openapi": "3.1.0",
        "info": {"title": f"The leaderboard of {game}", "version": API_VERSION},
        "paths": paths,
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _described(operation: Operation) -> dict[str, Any]:
    (query,) = msgspec.json.schema(operation.query)["$defs"].values()
    parameters = [
        {"name": name, "in": "query", "schema": schema} for name, schema in query["properties"].items()
    ]
    if "{id}" in operation.path:
        parameters.insert(0, {"name": "id", "in": "path", "required": True, "schema": {"type": "string"}})
    answers = dict.fromkeys((400, 429, *operation.problems), Problem) | operation.answers
    described = {
        "operationId": operation.name,
        "summary": operation.summary,
        "parameters": parameters,
        "responses": {
            str(code): {"description": _MEANINGS[code], "content": _content(answers[code])}
            for code in sorted(answers)
        },
    }
    if operation.method == "POST":
        described["requestBody"] = {"required": True, "content": _content(TAPE)}
    if 401 in operation.problems:
        described["security"] = [{"token": []}]
    return described


def _content(kind: Any) -> dict[str, Any]:
    if isinstance(kind, str):
        return {kind: {}}
    return {"application/json": {"schema": {"$ref": f"#/components/schemas/{kind.__name__}"}}}
