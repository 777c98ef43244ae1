"""A plain MQTT publisher. It writes ready packets: a Python client would be the slowest party."""

import multiprocessing
import socket
import time

CONNECT, PUBLISH_AT_QOS_1, PUBACK_BYTES = 0x10, 0x32, 4
BURST = 1000  # messages between two waits for the broker


def start_publishing(
    port: int, messages: list[tuple[str, str]], rate: float | None = None
) -> float:
    """Send topics and payloads from a new process. Returns the monotonic time of the first."""

    def publish() -> None:
        with socket.create_connection(("127.0.0.1", port)) as broker:
            broker.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            broker.sendall(packet(CONNECT, string("MQTT") + b"\4\2\0\xff" + string("bench")))
            replies = broker.makefile("rb")
            replies.read(4)
            step = 1 if rate else BURST
            for first in range(0, len(packets), step):
                time.sleep(max(0, start + (first / rate if rate else 0) - time.monotonic()))
                broker.sendall(b"".join(burst := packets[first : first + step]))
                replies.read(0 if rate else PUBACK_BYTES * len(burst))
            replies.read(PUBACK_BYTES * len(packets) if rate else 0)

    packets = [
        packet(PUBLISH_AT_QOS_1, string(topic) + number.to_bytes(2) + payload.encode())
        for number, (topic, payload) in enumerate(messages, 1)
    ]
    start = time.monotonic() + 0.1
    multiprocessing.get_context("fork").Process(target=publish, daemon=True).start()
    return start


def string(text: str) -> bytes:
    return len(text).to_bytes(2) + text.encode()


def packet(kind: int, body: bytes) -> bytes:
    header, rest = [kind], len(body)
    while rest >= 128:
        rest, low = divmod(rest, 128)
        header.append(low | 128)
    return bytes([*header, rest]) + body
