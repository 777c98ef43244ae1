"""Random biases of the shapes that the fast engines take, and data that they match."""

from hypothesis import strategies as st

from tests.kernels.grammar import strategies

SUPPORTS = [
    "",
    "",
    "support substring",
    "support substring\nspan 4",
    "support positions",
    "support positions\nspan 3",
]
SETS = 'set AB = "a" "b"\nset BC = /[bc]/\nset Label = not "(" ")"'
SKIPS = [
    "Skip -> any Skip | ()",
    "Skip -> Skip any | ()",
    "Skip -> () | Skip Skip | any",
    "Skip -> More | ()\nMore -> y Skip  for y in any",
    "Skip -> any Skip any | any | ()",
]
GAPS = ["", "", "Skip", "Skip", "any*", "any?", "any{1,2}", "any+", "AB*", "Pairs", "Twice", "Cs"]
HELPERS = """
Pairs -> Pairs any any | ()
Twice -> y any? y | ()  for y in any
Cs -> Cs Cs | "c" | ()
"""
WINDOWS = [
    ("x", "for x in any"),
    ("x", "for x in any"),
    ("x", "for x in BC"),
    ("x x", "for x in any"),
    ('"a" x', "for x in any"),
    ("x any", "for x in AB"),
    ("z x", "for x in AB, z in any"),
    ('"b"', ""),
]

one_of = st.sampled_from
words = st.lists(one_of("abc"), min_size=1, max_size=7)


def mirror(body):
    return " ".join(reversed(body.split()))


@st.composite
def chain_biases(draw):
    turn = mirror if draw(st.integers(0, 3)) == 0 else str
    gaps = one_of(GAPS) if draw(st.booleans()) else st.just("Skip")
    windows = one_of(WINDOWS) if draw(st.booleans()) else st.just(draw(one_of(WINDOWS)))

    def rule(head, rest):
        window, values = draw(windows)
        return f"{head} -> {turn(f'{draw(gaps)} {window} {rest}')}  {values}"

    root = draw(one_of(["@Rest", "select", "One Gap @Rest", "@Rest @Rest", "Gap @Rest Gap"]))
    if root == "select":
        lines = [rule("select S", "@Rest")]
    else:
        lines = ["S -> " + turn(root), f"Gap -> {draw(gaps) or '()'}", rule("select One", "")]
    lines.append(rule("Rest", "^Rest"))
    if draw(st.integers(0, 3)) == 0:
        lines += [rule("Rest", draw(one_of(["^Other", "", "any? ^Rest"]))), rule("Other", "^Rest")]
    lines.append(f"{draw(one_of(['default'] * 3 + ['']))} Rest -> {draw(gaps) or '()'}")
    lines += [draw(one_of(SKIPS)), draw(one_of(SUPPORTS)), draw(one_of(["", "", "sorted"]))]
    return "\n".join([*lines, SETS, HELPERS])


@st.composite
def record_biases(draw):
    record, window, values = draw(
        one_of(
            [
                ("AB", "x", "x in AB"),
                ("AB any", "x z", "x in AB, z in any"),
                ("any BC", "any x", "x in BC"),
                ("any any", "x z", "x in AB, z in any"),
            ]
        )
    )
    turn = draw(one_of([str, str, mirror]))
    skip = draw(one_of(["Record*", "Records", "Record?"]))
    lines = [
        f"S -> {draw(one_of(['@Rest', '@Rest', '@Rest @Rest', 'Record @Rest']))}",
        f"Rest -> {turn(f'{skip} {window} ^Rest')}  for {values}",
        "default Rest -> Records",
        f"Records -> Records {turn(record)} | ()",
        f"Record -> {turn(record)}",
    ]
    return "\n".join([*lines, draw(one_of(["", "", "sorted"])), SETS])


@st.composite
def regular_biases(draw):
    """Each head uses only later ones, and itself at one end."""
    heads = ["S", "A", "B"]
    lines = [f"Start -> {draw(one_of(['Skip S Skip', 'S Skip', 'S', 'S A', 'S Skip S']))}"]
    for at, head in enumerate(heads):
        kinds = one_of(draw(one_of([["select"], ["delete", ""], ["delete"]])))
        symbols = one_of(["x", "x", "any", "AB", '"a"', "Skip", *heads[at + 1 :] * 2])
        turn = draw(one_of([str, mirror]))
        for recurs in draw(one_of([(0, 1), (0, 0), (0,), (0, 0, 1)])):
            body = draw(st.lists(symbols, max_size=3)) + [head] * recurs
            values = f"for x in {draw(one_of(['AB', 'BC']))}" if "x" in body else ""
            lines.append(f"{draw(kinds)} {head} -> {turn(' '.join(body)) or '()'}  {values}")
    return "\n".join([*lines, draw(one_of(SKIPS)), draw(one_of(SUPPORTS)), SETS])


FORESTS = [
    'Forest -> Tree Forest | ()\nTree -> "(" LABEL Forest ")"',
    'Forest -> () | Forest Tree\nTree -> "(" y Forest ")"  for y in LABEL',
    'Forest -> Forest "(" LABEL Forest ")" Forest | ()\nTree -> "(" LABEL Forest ")"',
    'Forest -> Tree*\nTree -> "(" LABEL Tree* ")"',
]
ROOTS = [
    ("NODE", "support substring"),
    ("NODE", "support substring\nspan 9"),
    ("NODE", "support positions"),
    ("NODE", ""),
    ("any* NODE any*", ""),
]


@st.composite
def tree_biases(draw):
    embedded = draw(st.booleans())
    node = '(Tree & "(" x MARKKids ")")' if embedded else '"(" x MARKKids ")"'
    skip = "any*" if embedded else draw(one_of(["Forest", "Tree*"]))
    root, support = draw(one_of(ROOTS))
    lines = [
        f"select S -> {root.replace('NODE', node.replace('MARK', '@'))}  for x in LABEL",
        f"Kids -> {skip} {node.replace('MARK', '^')} ^Kids  for x in LABEL",
        f"default Kids -> {skip}",
        draw(one_of(FORESTS)),
        support,
        SETS,
    ]
    labels = ["Label", "AB"] if embedded else ["Label", "AB", "any"]
    return "\n".join(lines).replace("LABEL", draw(one_of(labels)))


def _tree(label, children):
    return ["(", label, *(token for child in children for token in child), ")"]


trees = st.recursive(
    st.builds(_tree, one_of("aabc"), st.just([])),
    lambda children: st.builds(_tree, one_of("aabc"), st.lists(children, min_size=1, max_size=3)),
    max_leaves=4,
).filter(lambda tokens: len(tokens) <= 24)


@st.composite
def damaged_trees(draw):
    tokens = draw(trees) + draw(st.one_of(st.just([]), trees))[:9]
    for _ in range(draw(st.integers(0, 2))):
        at = draw(st.integers(0, len(tokens)))
        tokens[at : at + draw(st.integers(0, 1))] = draw(st.lists(one_of("()a"), max_size=1))
    return tokens


tree_words = st.one_of(trees, trees, damaged_trees())
FAMILIES = {
    "any": (one_of(strategies.SUPPORTS).flatmap(strategies.sources), words),
    "chains": (chain_biases(), words),
    "records": (record_biases(), words),
    "regular": (regular_biases(), words),
    "trees": (tree_biases(), tree_words),
}
