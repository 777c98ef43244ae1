"""A lookout over a corpus, with no daemon and a clock of our own."""

import msgspec

from motifd.daemon.alerts.lookout import Lookout
from motifd.daemon.settings import Settings
from motifd.daemon.streams.corpus import Corpus

SECOND = 10**6
START = 1_800_000_000 * SECOND


class Watched:
    def __init__(self, **settings):
        self.corpus, self.lookout = Corpus(Settings().changed(settings)), Lookout()
        self.alerts, self.now = [], START

    def feed(self, records, turn=10_000, pause=0.0):
        """`turn` records at a time, `pause` seconds apart. Returns the new alerts."""
        known = len(self.alerts)
        for start in range(0, len(records), turn):
            self.now += round(pause * SECOND)
            accepted = self.corpus.add(records[start : start + turn], self.now).records
            sightings = self.lookout.observe(self.corpus, accepted, self.now)
            self.alerts += [msgspec.to_builtins(each.alert) for each in sightings]
            self.corpus.expire(self.now)
            self.corpus.release()
        return self.alerts[known:]
