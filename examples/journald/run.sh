#!/bin/sh
# The cycles that each service goes through, over the last day.
# For the real journal: journalctl -f -o json | motifd feed journal, with the same settings.
set -e
cd "$(dirname "$0")"

motifd feed journal --tokens template --key _SYSTEMD_UNIT --count occurrences \
    --time __REALTIME_TIMESTAMP --window 24h --min-support 5 < journal.json
motifd patterns journal
