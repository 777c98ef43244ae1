"""Random small biases and data, with empty productions, cycles, recursion and ambiguity."""

from hypothesis import strategies as st

from motifd.kernels.grammar import parse_bias

SUPPORTS = ["entire", "substring", "positions"]
HEADS = ["S", "A", "B", "C"]
TERMINALS = ['"a"', '"b"', "any", "any", "Early", "Late", "any*", "any*", "any?", "any{1,2}"]
PREAMBLE = ['set Early = "a" "b"', 'set Late = not "a"', "Even -> any any Even | ()"]

tokens = st.lists(st.sampled_from("aaabbbcd"), max_size=5)
sequences = st.lists(tokens, min_size=2, max_size=5)
records = st.lists(
    st.tuples(st.sampled_from([None, 1, 1, 2]), st.lists(st.sampled_from("aaabbbcd"), max_size=3)),
    max_size=4,
)


def random_source(random, support):
    heads = HEADS[: random.randint(1, 4)]
    roles = {head: random.choice(["fixed", "fixed", "select", "delete"]) for head in heads}
    marked = [mark + head for head in heads if roles[head] == "fixed" for mark in "@^^"]
    kinds = {"fixed": ["", "", "default"], "select": ["select"], "delete": ["delete", "delete", ""]}

    def line(head, last):
        pools = [TERMINALS, ["x", "x", "y"], heads, marked or heads]
        if last and random.random() < 0.7:  # a way out of any recursion
            pools = [["any*", "any*", "any", "x"]]
        body = [
            random.choice(random.choice(pools)) for _ in range(random.choice([0, 1, 2, 2, 3, 5]))
        ]
        variables = [
            f"{name} in {random.choice(['any', 'Early'])}" for name in "xy" if name in body
        ]
        if body and random.random() < 0.15:
            start = 0 if variables else random.randrange(len(body))
            body[start:] = ["(Even &", *body[start:], ")", random.choice(["any*", "()"])]
        clause = "for " + ", ".join(variables) if variables else ""
        return f"{random.choice(kinds[roles[head]])} {head} -> {' '.join(body) or '()'} {clause}"

    counts = {head: random.randint(1, 3) for head in heads}
    lines = [line(head, at + 1 == counts[head] > 1) for head in heads for at in range(counts[head])]
    if random.random() < 0.5:
        starts = heads + [each for each in marked if each[0] == "@"] * 2
        lines.insert(0, "Top -> " + " ".join(random.choices(starts, k=random.randint(1, 2))))
    lines += [*PREAMBLE, f"support {support}"]
    if support != "entire" and random.random() < 0.6:
        lines.append(f"span {random.randint(1, 4)}")
    return "\n".join(lines + ["sorted"] * (random.random() < 0.1))


def sources(support):
    """The text of a bias. It is drawn from a seed, so that the simplest kinds do not dominate."""
    return st.randoms(use_true_random=True).map(lambda random: random_source(random, support))


def biases(support):
    return sources(support).map(lambda source: parse_bias(source, name="random"))
