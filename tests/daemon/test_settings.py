import pytest
from hypothesis import given
from hypothesis import strategies as st
from paho.mqtt.client import topic_matches_sub

from motifd import MotifdError
from motifd.daemon.config import load_config
from motifd.daemon.mqtt.filters import disjoint
from motifd.daemon.settings import Settings


@pytest.mark.parametrize(
    ("min_support", "population", "threshold"),
    [
        ("1%", 21577, 216),
        ("1%", 10, 2),
        ("7%", 100, 7),
        ("0.1 %", 3000, 3),
        ("1", 50, 1),
        (15, 0, 15),
    ],
)
def test_threshold(min_support, population, threshold):
    assert Settings().changed({"min_support": min_support}).threshold(population) == threshold


def test_flags_and_values_mean_the_same():
    flags = {"window": "100,000", "symbols": "a, b", "tokens": "LOG", "max_length": "None"}
    values = {"window": 100_000, "symbols": ["a", "b"], "tokens": "log", "max_length": "none"}
    settings = Settings().changed(flags)
    assert settings == Settings().changed(values) == Settings().changed(settings.to_dict())
    assert Settings().changed({"window": "1h30m"}).window_microseconds == 5400 * 10**6


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"min_suport": 2}, "did you mean min_support"),
        ({"min_support": 0}, "1 or more"),
        ({"min_support": 0.05}, "percentage"),
        ({"min_support": "101%"}, "percentage"),
        ({"window": "yesterday"}, "24h"),
        ({"window": -1}, "24h"),
        ({"window": "1M"}, "millions"),
        ({"tokens": "letters"}, "chars"),
        ({"key": "k", "single": True}, "not both"),
        ({"idle": "5m"}, "give key"),
        ({"bias": "a/b"}, "cannot name a bias"),
    ],
)
def test_a_wrong_setting_names_the_cure(given, words):
    with pytest.raises(MotifdError, match=words):
        Settings().changed(given)


def test_paths_in_a_config_start_from_its_folder(tmp_path):
    (tmp_path / "mine.bias").write_text("S -> ()")
    (tmp_path / "c.toml").write_text('state = "s"\n[streams.a]\nbias = "mine.bias"\ntopics = "x/#"')
    config = load_config(tmp_path / "c.toml", {"prefix": "p", "state": None})
    assert (config.folder, config.prefix, config.topics_of("a")) == (tmp_path / "s", "p", ["x/#"])
    assert config.settings_of("a") == {"bias": [{"name": "mine", "text": "S -> ()"}]}


levels = st.lists(st.sampled_from("ab+"), min_size=1, max_size=3)
filters = st.builds(lambda parts, end: "/".join(parts) + end, levels, st.sampled_from(["", "/#"]))
topics = st.lists(st.sampled_from("abc"), min_size=1, max_size=4).map("/".join)


@given(st.lists(filters, max_size=5), st.lists(topics, min_size=10))
def test_a_topic_matches_one_subscription(wanted, names):
    for topic in names:
        matches = sum(topic_matches_sub(each, topic) for each in disjoint(wanted))
        assert any(topic_matches_sub(each, topic) for each in wanted) <= matches <= 1
