"""Carries a match's connections over UDP, with aioquic. Nothing else in Tercet knows of QUIC.

Sockets never block. A task, `receive_forever`, hands packets to QUIC as they come. Once a tick, a driver
drains what they held into the connections, and after the tick it flushes their answers.

With a lobby, `paths/` lies between QUIC and the sockets, and finds a way through routers.
"""
