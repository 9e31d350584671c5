"""Defines the figures that a lobby's route /metrics gives to Prometheus."""

import trio
from prometheus_client import CollectorRegistry, Counter, Gauge, ProcessCollector

from runtime.lobby.registry import Registry


class LobbyMetrics:
    """The lobby's counters, and gauges that count the matches when they are asked for."""

    def __init__(self, matches: Registry) -> None:
        registry = CollectorRegistry()
        self.registry = registry
        ProcessCollector(registry=registry)
        known = Gauge("tercet_lobby_matches", "Matches that are registered", registry=registry)
        known.set_function(lambda: matches.count(trio.current_time()))
        public = Gauge("tercet_lobby_public_matches", "Matches on the public list", registry=registry)
        public.set_function(lambda: matches.count_public(trio.current_time()))
        self.introductions = Counter("tercet_lobby_introductions", "Players' requests", registry=registry)
        self.stun = Counter("tercet_lobby_stun_packets", "UDP packets read", ["outcome"], registry=registry)
        self.responses = Counter("tercet_responses", "HTTP responses", ["code"], registry=registry)
