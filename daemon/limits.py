"""The largest input that motifd takes. Anything past a limit is refused with a message."""

MIB = 1 << 20

MESSAGE_BYTES = 64 * MIB
RECORD_BYTES = 16 * MIB
NESTING = 64
REGEX_SECONDS = 1.0
