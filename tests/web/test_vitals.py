import pytest
from prometheus_client.openmetrics.parser import text_string_to_metric_families as openmetrics
from prometheus_client.parser import text_string_to_metric_families as prometheus

from tests.rig import wait_until
from tests.web.support import Site


def readings(site, parse=prometheus, accept="*/*"):
    families = parse(site.get("/metrics", {"Accept": accept}).text)
    return {(s.name, *s.labels.values()): s.value for each in families for s in each.samples}


@pytest.mark.parametrize(
    ("parse", "accept"),
    [(prometheus, "text/plain"), (openmetrics, "application/openmetrics-text; version=1.0.0")],
)
def test_metrics_agree_with_the_status(site, parse, accept):
    stream = accept.partition("/")[0]
    lines = ['{"message": "a b c"}'] * 5 + ['{"other": 1}']
    site.feed(stream, lines, "--window", 4, "--bias", "itemsets")
    assert len(site.json("patterns", stream, "--bias", "itemsets")) == 7
    expected = {
        ("motifd_records_accepted_total", stream): 5,
        ("motifd_records_rejected_total", stream): 1,
        ("motifd_window_records", stream): 4,
        ("motifd_window_tokens", stream): 12,
        ("motifd_patterns", stream): 1,
        ("motifd_stream_fault", stream): 0,
        ("motifd_grammars", "itemsets", stream): 7,
        ("motifd_bias_lag_records", "itemsets", stream): 0,
        ("motifd_alerts_total", "new", stream): 0,
        ("motifd_healthy",): 1,
    }
    wait_until(lambda: expected.items() <= readings(site, parse, accept).items())


def test_health_follows_the_broker(tmp_path, mosquitto):
    with Site(tmp_path, mosquitto) as site:
        assert site.get("/healthz")[::2] == (200, "ok\n")
        mosquitto.kill()
        wait_until(lambda: site.get("/healthz")[::2] == (503, "not connected to the broker\n"))
        assert readings(site)["motifd_broker_connected",] == 0
        mosquitto.start()
        wait_until(lambda: site.get("/healthz").status == 200)


def test_a_stream_has_a_rate(site):
    site.feed("busy", ["a"] * 1000)
    wait_until(lambda: 200 < sum(site.api("streams")["rates"].get("busy", [])) <= 1001)
