"""Where a bias or a search is stopped. Biases come from the network, and searches can explode."""

BIAS_CHARACTERS = 65_536
PRODUCTIONS = 4_096
NONTERMINALS = 512
BODY_SYMBOLS = 256
NESTED_CONJUNCTIONS = 8
SETS = 64  # one bit each in a mask, `any` included
VARIABLES = 8
NUMBER = 1_000_000_000
REGEX_SECONDS = 1.0  # on one token

RESULTS = 1 << 23
RESULT_TOKENS = 1 << 28
CHOICES = 10_000  # in one grammar
BORDER_COUNTS = 1 << 23  # past this, a live miner mines afresh at each update

# The general engine.
COMPILED_SYMBOLS = 200_000
SUBSTRINGS = 1 << 27
TRIE_NODES = 1 << 24
TABLE_COLUMNS = 4_096  # reading a cell can recurse through all of them
TABLE_BYTES = 1 << 30
PARSE_STEPS = 10_000_000_000

SECONDS_BEFORE_PROBE = 1.0  # then a search looks ahead, to see whether it will pass RESULTS
