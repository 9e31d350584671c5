"""Makes JSON responses, for the leaderboard's routes and the lobby's."""

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response


def json_response(value: object, code: int = 200) -> Response:
    return Response(msgspec.json.encode(value), code, media_type="application/json")


async def refusal_as_json(_request: Request, refusal: Exception) -> Response:
    """Answer an HTTPException with an object that has its `reason`."""
    assert isinstance(refusal, HTTPException)
    response = json_response({"reason": refusal.detail}, refusal.status_code)
    response.headers.update(refusal.headers or {})
    return response
