"""Opens the TCP socket that an `HttpServer` listens on."""

import socket

from protocol.formats.join_codes import Address
from protocol.host.listening import prepare_listener

BACKLOG = 1024
SENDING_TIME = 60  # seconds for which a client may leave sent data unacknowledged


def listening_socket(address: Address) -> socket.socket:
    """Return a socket that listens at the address, or raise BadInput."""
    family, place = address.resolved()[0]
    listener = socket.socket(family, socket.SOCK_STREAM)
    try:
        prepare_listener(listener, SENDING_TIME)
        listener.bind(place)
        listener.listen(BACKLOG)
    except OSError as error:
        listener.close()
        raise address.cannot_listen(error) from None
    return listener
