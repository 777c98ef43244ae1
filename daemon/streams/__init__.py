"""Streams: records in, changes out. Synchronous, and ignorant of sockets and disks.

A `Corpus` holds the tokens of the records in the window. Each miner follows it at its own pace.
"""
