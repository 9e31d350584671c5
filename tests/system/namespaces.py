"""A small internet of network namespaces: a server, and homes behind nftables routers on slow, lossy lines.

    server (198.51.100.1) ── bridge ── wirefilter ── router (198.51.100.1N) ── home (10.0.N.2)

No namespace has a link to the machine's own network, so no packet can leave them.
"""

import os
import subprocess
import sys
import tempfile
import uuid
from contextlib import ExitStack
from pathlib import Path

from tests import needs
from tests.system.runs import Command, wait_for

SERVER = "198.51.100.1"
DELAY, JITTER, LOSS = 15, 5, 2  # of each home's line, each way: ms, ms and percent
NO_PROXY = {"no_proxy": "*", "NO_PROXY": "*"}
RULES = """
table inet router {{
    chain input {{
        type filter hook input priority filter; policy drop;
        meta l4proto ipv6-icmp accept
    }}
    chain forward {{
        type filter hook forward priority filter; policy drop;
        iifname "lan" accept
        ct state established,related accept
    }}
}}
table ip nat {{
    chain postrouting {{
        type nat hook postrouting priority srcnat;
        oifname "wan" {translation}
    }}
}}
"""
ORDINARY, SYMMETRIC = "masquerade", "masquerade random"


class _CommandInside(Command):
    def __init__(self, namespace, *arguments, **options):
        self._namespace = namespace
        super().__init__(*arguments, **options)

    def _launch(self, command, out, err, options):
        return super()._launch(["ip", "netns", "exec", self._namespace, *command], out, err, options)


class Namespace:
    """One machine. It and its processes last until `owned` is closed."""

    def __init__(self, owned, folder):
        self.name = f"tercet-{uuid.uuid4().hex[:8]}"
        self._owned = owned
        self._folder = folder
        if subprocess.run(["ip", "netns", "add", self.name], capture_output=True).returncode:
            needs.lacking("this user cannot make network namespaces")
        owned.callback(subprocess.run, ["ip", "netns", "delete", self.name])
        self.ip("link set lo up")

    def run(self, *command, given=None):
        inside = ["ip", "netns", "exec", self.name, *command]
        done = subprocess.run(inside, input=given, capture_output=True, text=True, timeout=60)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def ip(self, *lines):
        self.run("ip", "-batch", "-", given="\n".join(lines) + "\n")

    def start(self, *arguments, env=(), **options):
        """Start `tercet`, or another `program`, with a home folder of this machine's own."""
        environment = {**NO_PROXY, "TERCET_HOME": str(self._folder / self.name), **dict(env)}
        command = _CommandInside(self.name, self._folder, arguments, environment, **options)
        self._owned.callback(command.kill_all)
        return command


class Home(Namespace):
    """A machine behind a router of its own."""

    router: Namespace

    def translate(self, translation):
        """Give the router new rules, and make it forget every mapping."""
        self.router.run("nft", "-f", "-", given="flush ruleset\n" + RULES.format(translation=translation))
        self.router.run("conntrack", "--flush")

    def mappings(self):
        return self.router.run("conntrack", "--dump", "--proto", "udp")


class SmallInternet(ExitStack):
    """The server and the bridge, to which `home` adds. Leaving its block removes everything."""

    def __init__(self, folder):
        super().__init__()
        self._folder = folder
        self._homes = 0

    def open(self):
        if sys.platform != "linux":
            needs.lacking("only Linux has network namespaces")
        for program in "ip", "nft", "conntrack", "vde_switch", "wirefilter":
            needs.program(program)
        self.server = Namespace(self, self._folder)
        self.server.ip("link add net type bridge", f"addr add {SERVER}/24 dev net", "link set net up")

    def home(self, translation, ipv6=False):
        self._homes += 1
        n = self._homes
        router = Namespace(self, self._folder)
        home = Home(self, self._folder)
        home.router = router
        self._add_line(n, router)
        router.ip(
            f"link add lan type veth peer name eth0 netns {home.name}",
            f"addr add 10.0.{n}.1/24 dev lan",
            f"addr add 198.51.100.{10 + n}/24 dev wan",
            "link set lan up",
            "link set wan up",
        )
        home.ip(f"addr add 10.0.{n}.2/24 dev eth0", "link set eth0 up", f"route add default via 10.0.{n}.1")
        router.run("sh", "-c", "echo 1 > /proc/sys/net/ipv4/ip_forward")
        if ipv6:  # between the first two homes
            router.run("sh", "-c", "echo 1 > /proc/sys/net/ipv6/conf/all/forwarding")
            router.ip(
                f"addr add 2001:db8::{n}/64 dev wan nodad",
                f"addr add 2001:db8:{n}::1/64 dev lan nodad",
                f"route add 2001:db8:{3 - n}::/64 via 2001:db8::{3 - n}",
            )
            home.ip(f"addr add 2001:db8:{n}::2/64 dev eth0 nodad", f"route add default via 2001:db8:{n}::1")
        home.translate(translation)
        return home

    def _add_line(self, n, router):
        """Join a router to the bridge through two taps, between which wirefilter delays and drops."""
        server = self.server
        server.ip(
            f"link add line{n} type veth peer name wan netns {router.name}",
            f"link add near{n} type bridge",
            *(f"tuntap add {tap}{n} mode tap" for tap in "ab"),
            f"link set line{n} master near{n} up",
            f"link set a{n} master near{n} up",
            f"link set b{n} master net up",
            f"link set near{n} up",
        )
        hub = Path(self.enter_context(tempfile.TemporaryDirectory())) / "hub"  # a socket's path must be short
        # Each of the two programs ends when its standard input does.
        server.start("-c", f"sleep 600 | vde_switch --hub --tap a{n} --sock {hub}", program="sh")
        wait_for((hub / "ctl").exists, "the hub")
        wire = f"wirefilter -v {hub}:tap://b{n} -d {DELAY}+{JITTER} -l {LOSS}"
        server.start("-c", f"sleep 600 | {wire}", program="sh")
        wait_for(lambda: "LOWER_UP" in server.run("ip", "link", "show", f"b{n}"), "the line")


def start_coturn(server, folder, secret):
    """Start coturn with the manual's configuration, and return once it listens on port 3478."""
    manual = (needs.ROOT / "docs" / "internet.md").read_text(encoding="utf-8")
    configuration = manual.split("```ini\n# /etc/turnserver.conf\n")[1].partition("```")[0]
    (folder / "turnserver.conf").write_text(configuration.replace("SECRET", secret).replace("syslog\n", ""))
    flags = f"-c turnserver.conf -L {SERVER} -E {SERVER} --log-file stdout --pidfile turn.pid --db turn.db"
    relay = server.start(*flags.split(), program=os.fspath(needs.program("turnserver")))
    wait_for(lambda: ":3478" in server.run("ss", "-uln"), "coturn")
    return relay
