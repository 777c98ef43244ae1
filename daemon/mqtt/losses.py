"""Noticing that the broker has dropped messages, which it does silently when our queue is full.

Two signs prove it. While records flow, numbered probes go down the same queue, so one may go
missing. And a broker that numbers its messages in turn, as Mosquitto does, skips the numbers of
those that it drops, even while the daemon is away.
"""

import logging
import secrets
import time
from collections.abc import Callable

log = logging.getLogger("motifd")

IDS_IN_TURN = 128  # it takes this many to show that a broker numbers its messages so
WARNING_SECONDS = 60


class LossDetector:
    def __init__(self, on_loss: Callable[[], object]) -> None:
        self._on_loss = on_loss
        self._run = secrets.token_hex(4).encode()
        self.probes_sent = self.probes_back = 0
        self._last_id = self._ids_in_turn = 0
        self._gap_in_ids = False  # since the last probe
        self._next_warning = 0.0

    def start_afresh(self) -> None:
        """For a new connection: what was lost with the old one proves nothing."""
        self.probes_back, self._ids_in_turn = self.probes_sent, 0

    def next_probe(self) -> bytes:
        self.probes_sent += 1
        return b"%b %d" % (self._run, self.probes_sent)

    def see_id(self, message_id: int) -> None:
        if message_id == self._last_id + 1:
            self._ids_in_turn += 1
        elif self._ids_in_turn < IDS_IN_TURN:
            self._ids_in_turn = 0
        elif message_id != 1:
            self._gap_in_ids = True
            self._report()
        self._last_id = message_id

    def see_probe(self, payload: bytes) -> None:
        run, _, digits = payload.partition(b" ")
        if run == self._run and digits[:18].isdigit():
            number = int(digits[:18])
            if number > self.probes_back + 1 and not self._gap_in_ids:
                self._report()
            self.probes_back, self._gap_in_ids = max(self.probes_back, number), False

    def _report(self) -> None:
        self._on_loss()
        if time.monotonic() >= self._next_warning:
            self._next_warning = time.monotonic() + WARNING_SECONDS
            log.warning(
                "the broker dropped messages on their way here: enlarge its queue "
                "(max_queued_messages, or broker_buffer), or send with `motifd feed`"
            )
