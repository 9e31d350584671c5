"""Adds security headers to every response, and counts the responses by status code."""

from prometheus_client import Counter

from runtime.service.http_server.messages import Response

HEADERS = [
    (b"content-security-policy", b"default-src 'none'; style-src 'unsafe-inline'; img-src data:"),
    (b"x-content-type-options", b"nosniff"),
]


def finish_response(responses: Counter, response: Response) -> Response:
    responses.labels(response.status).inc()
    return response._replace(headers=[*response.headers, *HEADERS])
