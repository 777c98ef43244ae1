"""Short ways to run input through the readers."""

from motifd.clients.files import read_batches
from motifd.daemon.records import Batch, Decoder, Extractor, decode_message
from motifd.daemon.settings import Settings


def settings(**given):
    return Settings().changed(given)


def in_pieces(data, size, *, encoding=None, resume=False, **given):
    """With `resume`, each piece goes to a new decoder restored from the last."""
    out, chosen = Batch([], []), settings(**given)
    decoder = Decoder(chosen, encoding=encoding)
    for start in range(0, len(data), size):
        decoder.feed(data[start : start + size], out)
        if resume:
            saved, decoder = decoder.save(), Decoder(chosen, encoding=encoding)
            decoder.restore(saved)
    decoder.feed(b"", out, final=True)
    return out


def decode(data, **given):
    """A message's records, which must not depend on how it is cut."""
    data = data.encode() if isinstance(data, str) else data
    whole = decode_message(data, settings(**given))
    for size in (1, 2, 7):
        assert in_pieces(data, size, resume=size == 7, **given) == whole
    return whole


def extract(records, **given):
    return Extractor(settings(**given)).extract(records)


def read(path, encoding=None, **given):
    batches = list(read_batches(path, settings(**given), encoding=encoding))
    return Batch(
        [record for batch in batches for record in batch.records],
        [rejection for batch in batches for rejection in batch.rejections],
    )


def reasons(batch):
    return [rejection.reason for rejection in batch.rejections]


def rejected_lines(batch):
    return [int(reason.split(":")[0].removeprefix("line ")) for reason in reasons(batch)]
