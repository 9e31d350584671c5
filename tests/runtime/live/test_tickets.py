import os
import stat
import sys

import pytest

from protocol.formats.join_codes import Address, JoinCode
from runtime.live.tickets import Ticket

CODE = JoinCode(Address("host", 1), bytes(range(15)), b"fifteen letters")


def test_a_ticket_outlives_its_command_and_two_commands_have_one_each(home):
    first, second = Ticket(CODE), Ticket(CODE)
    first.close(keep=True)
    second.close(keep=False)
    third = Ticket(CODE)
    third.close(keep=False)
    assert third.secret == first.secret != second.secret
    assert not any((home / "tickets").iterdir())


def test_a_ticket_that_was_cut_short_is_made_anew(home):
    Ticket(CODE).close(keep=True)
    (path,) = (home / "tickets").iterdir()
    path.write_bytes(b"short")
    ticket = Ticket(CODE)
    ticket.close(keep=True)
    assert path.read_bytes() == ticket.secret and len(ticket.secret) == 16


@pytest.mark.skipif(sys.platform == "win32", reason="it has no permission bits")
def test_only_its_owner_can_read_a_ticket_even_in_a_folder_that_all_can_list(home):
    (home / "tickets").mkdir(parents=True)
    usual = os.umask(0)
    try:
        ticket = Ticket(CODE)
    finally:
        os.umask(usual)
    ticket.close(keep=True)
    (path,) = (home / "tickets").iterdir()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert ticket.secret.hex() not in path.name and CODE.secret.hex() not in path.name


def test_a_short_code_finds_its_own_ticket_again(home):
    kept = Ticket("K7F-Q2M")
    kept.close(keep=True)
    other, again = Ticket("K7F-Q2N"), Ticket("K7F-Q2M")
    assert again.secret == kept.secret != other.secret
    assert not list(home.rglob("*K7F*"))
    for ticket in other, again:
        ticket.close(keep=False)
