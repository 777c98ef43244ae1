"""Logins, TLS, privacy, names, and who may change what."""

import asyncio
import shutil
import socket
import stat
import subprocess

import pytest

from motifd import Client, MotifdError
from tests.fixtures import require
from tests.ops.support import Plain, add_user, refusal, until_status
from tests.rig import MOSQUITTO, Daemon, Mosquitto, wait_until

SECRET = 'correct "horse" \\ ünï'


def certificate(folder, name, *signing):
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"]
    files = ["-keyout", f"{name}.key", "-out", f"{name}.crt", "-subj", f"/CN={name}"]
    command = ["openssl", "req", "-x509", "-days", "2", *key, *files, *signing]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


async def test_tls_with_a_client_certificate_and_a_password(tmp_path):
    require(MOSQUITTO and shutil.which("openssl"), "Mosquitto and OpenSSL")
    certificate(tmp_path, "ca", "-addext", "keyUsage=keyCertSign")
    certificate(tmp_path, "stranger")
    for name in ("broker", "client"):
        signing = ("-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "subjectAltName=IP:127.0.0.1")
        certificate(tmp_path, name, *signing, "-addext", "basicConstraints=critical,CA:FALSE")
    (tmp_path / "password").write_text(SECRET + "\n")
    (tmp_path / "wrong").write_text("not the secret")
    add_user(tmp_path / "users", "ann", SECRET)
    settings = "cafile @/ca.crt\ncertfile @/broker.crt\nkeyfile @/broker.key\npassword_file @/users"
    settings = f"{settings}\nrequire_certificate true\n".replace("@", str(tmp_path))
    files = {"password_file": "password", "ca_file": "ca.crt"}
    files |= {"cert_file": "client.crt", "key_file": "client.key"}

    def config(**others):
        lines = (f'{name} = "{file}"\n' for name, file in (files | others).items())
        return 'username = "ann"\n' + "".join(lines)

    with Mosquitto(tmp_path, settings) as broker:
        broker.url = broker.url.replace("mqtt:", "mqtts:")
        for fault, cause in [
            ({"password_file": "wrong"}, "login"),
            ({"ca_file": "stranger.crt"}, "TLS"),
        ]:
            said = refusal(Daemon(tmp_path, broker, config=config(**fault)))
            assert cause in said
            assert "secret" not in said
        with Daemon(tmp_path, broker, config=config()) as daemon:
            access = {name: tmp_path / file for name, file in files.items()}
            async with Client(broker.url, username="ann", **access) as client:
                assert (await client.feed("s", ["a b " * 1000] * 1000)).accepted == 1000
            assert "horse" not in daemon.log


async def test_the_embedded_broker_needs_a_password_beyond_loopback_and_checks_it(tmp_path):
    async def turned_away(access):
        async with Client(daemon.url, **access) as stranger:
            with pytest.raises(MotifdError, match="password"):
                await stranger.status()

    exposed = Daemon(tmp_path, arguments=["--listen", "0.0.0.0:18830"])
    assert "give a password_file" in refusal(exposed)

    (tmp_path / "password").write_text(SECRET)
    (tmp_path / "wrong").write_text("wrong")
    with Daemon(tmp_path, config='password_file = "password"') as daemon:
        async with Client(daemon.url, password_file=tmp_path / "password") as client:
            await client.feed("s", ["a"])
        await asyncio.gather(turned_away({}), turned_away({"password_file": tmp_path / "wrong"}))
        assert "horse" not in daemon.log


def test_the_state_is_made_private(tmp_path):
    with Daemon(tmp_path) as daemon:
        daemon.stop()
        paths = [daemon.state, *daemon.state.iterdir()]
        modes = [stat.S_IMODE(path.stat().st_mode) for path in paths]
        assert modes == [0o700] + [0o600] * 3
        for path in paths:
            path.chmod(0o777)
        daemon.start()
        assert [stat.S_IMODE(path.stat().st_mode) for path in paths] == modes


def publish_unchecked(port, topic):
    """A careless client. MQTT libraries refuse to publish on such topics."""

    def packet(kind, body):
        size = len(body)
        return bytes([kind, size & 127 | 128, size >> 7 & 127 | 128, size >> 14]) + body

    with socket.create_connection(("127.0.0.1", port)) as line:
        line.sendall(b"\x10\x0d\0\4MQTT\4\2\0\x3c\0\1x")
        line.recv(4)
        line.sendall(packet(0x32, len(topic).to_bytes(2) + topic + b"\0\1{}"))
        line.recv(4)


async def test_names_reach_no_other_topic_or_path_and_logs_hold_no_escapes(daemon):
    async with Client(daemon.url) as client:
        for name in ("../up", "a/b", "+", "#", "", "_daemon", "a\0b", "x" * 65):
            with pytest.raises(MotifdError, match="cannot name a stream"):
                await client.feed(name, ["a"])
        for topic in (b"+/in", b"#/in", b"s/request/#", b"\x1b[2J/in", b"x" * 65_525 + b"/in"):
            publish_unchecked(daemon.port, b"motifd/" + topic)
        with Plain(daemon.port, "motifd/+/rejected", "motifd/+/reply/open") as plain:
            plain.publish("motifd/../in", ["a"])
            plain.publish("motifd/../request/open", ["{}"])
            assert "cannot name" in wait_until(lambda: plain.last("rejected"))["reason"]
            assert "cannot name" in wait_until(lambda: plain.last("open"))["error"]
            plain.publish("motifd/s/request/open", ['{"settings": {"bias": "/etc/hostname"}}'])
            assert "cannot name a bias" in wait_until(lambda: plain.last("s/reply/open"))["error"]
        assert (await client.status())["streams"] == []
        await client.feed("s", ["\x1b]0;title\x07 \x9b2J"] * 2, tokens="split")
    shown = daemon.cli("patterns", "s").stdout + daemon.cli("find", "s", "\x9b2J").stdout
    assert "title" in shown
    assert not set(shown + daemon.log) & set("\x1b\x07\x9b")


async def test_remote_changes_can_be_switched_off(tmp_path):
    config = "remote_changes = false\n[streams.s]\nmin_support = 3"
    with Daemon(tmp_path, config=config) as daemon:
        async with Client(daemon.url) as client:
            await client.feed("s", ["a"], min_support=3)
            changes = [client.feed("new", ["a"]), client.feed("s", ["a"], min_support=4)]
            for change in [*changes, client.set("s", window=9), client.drop("s")]:
                with pytest.raises(MotifdError, match="config file only"):
                    await change
            with Plain(daemon.port, "motifd/new/rejected") as plain:
                plain.publish("motifd/new/in", ["a"])
                assert "config file only" in wait_until(lambda: plain.last("rejected"))["reason"]
            assert (await client.status())["records"] == 1


async def test_discarding_records_must_be_asked_for(daemon):
    async with Client(daemon.url) as client:
        await client.feed("s", list("abcde"))
        for change in (client.set("s", window=2), client.feed("s", ["f"], window=2)):
            with pytest.raises(MotifdError, match="discard 3 "):
                await change
        await until_status(client, "s", records=5)
        assert (await client.set("s", window=2, discard=True))["records"] == 2
