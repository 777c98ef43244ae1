"""The general grammar engine: what its parts gain, its speed against lark, and live updates."""

import functools
import statistics
import time
from collections.abc import Callable, Iterator

import lark

from benchmarks.harness import DATA, Row, best_of, duration
from motifd.kernels.grammar import Bias, GrammarMiner, mine, parse_bias
from motifd.kernels.grammar.cyk.counter import CykEngine
from motifd.kernels.grammar.cyk.program import Program
from motifd.kernels.grammar.engine import Watch
from motifd.kernels.grammar.family import Family
from motifd.kernels.grammar.search import Cursor
from motifd.kernels.grammar.workspace import EngineChooser, Workspace, best_engine, general_engine
from tests.kernels.grammar.samples import (
    Feed,
    batch,
    bracket_lines,
    call_records,
    preset,
    split_lines,
)

TREES = """
set Label = not "(" ")"
Tree -> "(" Label Forest ")" | "(" Label ")"
Forest -> Tree Forest | Tree
"""
LARK_TREES = """
tree: "(" LABEL forest ")" | "(" LABEL ")"
forest: tree forest | tree
LABEL: /[^()]+/
"""
WINDOW, BATCH = 50_000, 500


def rows() -> Iterator[Row]:
    for name, min_support in (("hepatitis", 75), ("anneal", 780)):
        yield from ablation(name, min_support)
    yield trie_on_events()
    trees = list(dict.fromkeys(map(tuple, bracket_lines(DATA / "trees/gum.txt"))))
    yield against_lark("every 30th tree of gum", trees[::30], 1000)
    yield against_lark("short trees only", [each for each in trees if len(each) <= 60][::3], None)
    yield from live("general engine", general_engine)
    yield from live("its own engine", best_engine)


def ablation(name: str, min_support: int) -> Iterator[Row]:
    """Itemsets in the paper's two forms, as in its Figure 2."""
    baskets = split_lines(DATA / f"itemsets/{name}.txt")
    items = sorted({item for basket in baskets for item in basket})
    source = "S -> " + " ".join(f"I{item}" for item in items)
    source += "".join(f'\nI{item} -> "1"\ndelete I{item} -> "0"' for item in items)
    matrix = [["01"[item in basket] for item in items] for basket in baskets]
    forms = (
        ("sorted lists", preset("itemsets"), baskets),
        ("a matrix", parse_bias(source, name="matrix"), matrix),
    )
    for form, bias, sequences in forms:
        data = batch(sequences)
        run = functools.partial(mine, bias, *data, min_support)
        count = len(run(engines=general_engine))
        whole = best_of(2, functools.partial(run, engines=general_engine))
        started = time.perf_counter()
        counts = [len(run(engines=without_trie))]
        no_trie = time.perf_counter() - started
        counts.append(mine_without_forbid_sets(bias, sequences, min_support))
        no_forbid = time.perf_counter() - started - no_trie
        if counts != [count, count]:
            raise AssertionError(f"{counts} patterns instead of {count}")
        yield Row(
            f"CYK, {name} at {min_support} as {form} ({count:,} patterns)",
            f"{duration(whole)}; {no_trie / whole:.1f} times that without the trie, "
            f"{no_forbid / whole:.1f} without forbid sets",
        )


def trie_on_events() -> Row:
    """Logs repeat far more text than baskets do, and every substring of them is parsed."""
    data = batch(split_lines(DATA / "events/hdfs_normal.txt"))
    run = functools.partial(mine, preset("substrings"), *data, 50)
    whole, no_trie = (
        best_of(2, functools.partial(run, engines=each)) for each in (general_engine, without_trie)
    )
    return Row(
        "CYK, substrings of hdfs_normal at 50",
        f"{duration(whole)}; {no_trie / whole:.1f} times that without the trie",
    )


def without_trie(bias: Bias) -> Callable[..., CykEngine]:
    return functools.partial(CykEngine, Program(Family(bias)), share_substrings=False)


def cursor_on(bias: Bias, data: tuple, **options: bool) -> tuple[Workspace, Cursor, object]:
    workspace = Workspace(bias, general_engine, Watch())
    workspace.move(*data, book=False)
    corpus = workspace.whole()[0]
    engine = CykEngine(Program(workspace.family, **options), corpus, workspace.watch)
    return workspace, Cursor(workspace.space, engine, workspace.vocabulary.hashes), corpus.copies()


def mine_without_forbid_sets(bias: Bias, sequences: list[list[str]], min_support: int) -> int:
    """The same search over itemsets, but each restriction is parsed to learn its support."""
    workspace, cursor, copies = cursor_on(bias, batch(sequences), forbid_sets=False)
    sites, in_order = workspace.family.sites, workspace.vocabulary.in_order().tolist()

    def frequent_under(depth: int, first: int) -> int:
        count = 0
        for item in range(first, len(in_order) if bias.sorted else len(sites)):
            if bias.sorted:
                cursor.enter(depth, sites[0].productions[0], in_order[item])
            else:
                cursor.enter(item, sites[item].productions[0], 0)
            if cursor.supports() @ copies >= min_support:
                count += 1 + frequent_under(depth + 1, item + 1)
            cursor.leave()
        return count

    return frequent_under(0, 0)


def against_lark(label: str, trees: list[tuple[str, ...]], target: int | None) -> Row:
    """Both parse the same distinct strings. Ours also builds its trie, and lark a parse tree."""
    bias, data = parse_bias(TREES, name="trees"), batch(trees)
    parser = lark.Lark(LARK_TREES, start="tree", parser="cyk")

    def ours() -> None:
        if not cursor_on(bias, data)[1].supports().all():
            raise AssertionError("a tree was not parsed")

    our_rate = len(trees) / best_of(10, ours)
    their_rate = len(trees) / best_of(1, lambda: [parser.parse("".join(each)) for each in trees])
    return Row(
        f"CYK, {label} ({len(trees)} strings, {statistics.mean(map(len, trees)):.0f} tokens each)",
        f"{our_rate:,.0f} a second, {our_rate / their_rate:,.0f} times lark's {their_rate:.1f}",
        f"{target:,} times" if target else "",
        our_rate >= target * their_rate if target else None,
    )


def live(label: str, engines: EngineChooser) -> Iterator[Row]:
    bias = parse_bias((DATA.parent / "biases/repeat-contact.bias").read_text(), name="calls")
    records, feed, miner = call_records(DATA), Feed(), GrammarMiner(bias, engines=engines)
    miner.update(*feed.move(records[:WINDOW]), 100)
    moves = [
        feed.move(records[at : at + BATCH], BATCH)
        for at in range(WINDOW, len(records) - BATCH, BATCH)
    ]
    times = [best_of(1, functools.partial(miner.update, *move, 100)) for move in moves]
    window = Feed().move(feed.records)
    afresh = best_of(3, lambda: mine(bias, *window, 100, engines=engines))
    if miner.patterns() != mine(bias, *window, 100):
        raise AssertionError("the live result differs from a fresh one")
    mean = statistics.mean(times)
    yield Row(
        f"live repeat-contact, {label}: {BATCH} records into {WINDOW:,}",
        f"mean {duration(mean)}, median {duration(statistics.median(times))}: "
        f"1/{afresh / mean:.1f} of afresh ({duration(afresh)})",
        "1/10",
        10 * mean <= afresh,
    )
