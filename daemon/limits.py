"""The largest input that motifd takes. Anything past a limit is refused with a message."""

MIB = 1 << 20

MESSAGE_BYTES = 64 * MIB  # also once unzipped
MESSAGE_RECORDS = 1_000_000
MESSAGE_REJECTIONS = 10_000  # then the rest of the message is rejected as one
RECORD_BYTES = 16 * MIB
RECORD_TOKENS = 5_000_000
RECORD_LINES = 200_000  # of one JSON value or CSV row
NESTING = 64
COLUMNS = 20_000
TITLE_LINES = 50  # above a CSV header
EXCERPT_CHARACTERS = 500  # of a rejected record

REGEX_SECONDS = 1.0  # for a batch

# Past its first GZIP_FREE_BYTES, a file may unzip to GZIP_EXPANSION times its size.
# Logs reach about 50, and deflate cannot pass 1,032.
GZIP_FREE_BYTES = 64 * MIB
GZIP_EXPANSION = 500

TOPIC_CHARACTERS = 4096
JOURNAL_REVISIONS = 10_000  # of a stream; then those that are published are folded into one
ALERTS = 1000  # kept for each stream
HISTORY_IDS = 1000  # in one request
FEEDERS = 10_000  # remembered for each stream; also the files that it can follow
