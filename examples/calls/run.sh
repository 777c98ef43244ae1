#!/bin/sh
# How callers fare, from Asterisk's call records, which have no header.
set -e
cd "$(dirname "$0")"

columns=accountcode,src,dst,dcontext,clid,channel,dstchannel,lastapp,lastdata
columns=$columns,start,answer,end,duration,billsec,disposition,amaflags

motifd feed calls Master.csv --columns $columns --key src --symbols disposition \
    --time start --idle 1h --window 30d --min-support 4 --bias subsequences
motifd patterns calls
motifd patterns calls --bias subsequences
