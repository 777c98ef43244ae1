"""The general engine: CYK on a trie of distinct substrings, with forbid sets."""
