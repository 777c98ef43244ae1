#!/bin/sh
# The phrases that recur in support tickets, one ticket a line.
set -e
cd "$(dirname "$0")"

motifd feed tickets tickets.txt --min-support 3 --min-length 2
motifd patterns tickets
motifd find tickets "link has expired"
