#!/bin/sh
# What SSH sessions do. Each line becomes its template, and a process's lines form a sequence.
# For the real log: motifd feed ssh /var/log/auth.log --follow, with the same settings.
set -e
cd "$(dirname "$0")"

motifd feed ssh auth.log --tokens template --key 'sshd\[(\d+)\]' --window 100000 --min-support 3
motifd patterns ssh
