"""The English that log messages are written in, as far as telling wording from values needs it.

A word that is missing here makes two messages a little likelier to share a template.
"""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These say what happened wherever they stand, even after `=` or in quotes.
OUTCOMES = _words("""
    true false yes no not ok success successful succeeded failure failed error denied allowed
    accepted rejected enabled disabled on off up down
    trace debug info notice warn warning err severe crit critical alert emerg fatal panic
    get put post delete head patch options
""")

# The value of one of these keys is the message itself.
MESSAGE_KEYS = _words("""
    msg message log text event action op operation type level lvl severity err error reason
    status state result outcome method
""")

# A name often follows one of these.
PREPOSITION_CUES = _words("for from by as named called")
NOUN_CUES = _words("user username account login host hostname name")

UNITS = _words("""
    b kb mb gb tb kib mib gib tib k m g byte bytes ns us µs ms s sec secs second seconds
    min mins minute minutes h hour hours day days
""")

NOTHING = _words("null nil")

FUNCTION_WORDS = _words("""
    a about after again against all already an and any are as at be because been before being
    below between both but by can cannot could did do does during each for from had has have if
    in into is it its may more must no nor not now of off on only or out over per should since so
    some still than that the their then there these this those through to too under until up upon
    via was we were when where which while who will with within without would yet you your
""")

COMMON_WORDS = _words("""
    abort absent accept access account ack acquire add address agent alarm alive allocate
    allow answer api app append apply archive argument array ask assert assign async attach
    attempt audit auth auto await back backend backoff backup bad balance ban base batch battery
    begin big bind bit block body boot bound branch break bridge bring broadcast broke broken
    broker bucket buffer bug build built bus busy bye cache call callback cancel card caught
    certificate chain change channel charge check checkpoint checksum child chunk class clean
    cleanup clear click client clock clone close cluster code cold collect column command commit
    compact compile complete compress compute config confirm conflict connect console consume
    consumer contact container content context continue control controller convert cookie copy
    core corrupt count counter cpu crash create credential current cursor cycle daemon data
    database date dead deadline deadlock decode decrypt default defer delay deliver deny deploy
    depth destroy detach detect device die directory dirty discard discover disk dispatch display
    dispose document domain done download drain drive driver drop due dump duplicate early edit
    elect email emit empty encode encrypt end endpoint engine enqueue dequeue enter entry epoch
    event evict exceed execute executor exist exit expand expect expire export extend external
    extra fail failover fall fallback fan fast fault fetch field file fill filter final find
    finish fire first fix flag flush folder follow follower force fork format forward found frame
    free freeze front frozen full garbage gateway give go gone good got grant group grow halt
    handle handler handshake hang hard hardware hash header health healthy heap heartbeat held
    hello hidden hide high hit hold hook host hot hung id idle ignore illegal image import inbound
    index init initial inner input insert install interface internal interrupt interval invalid
    invoke issue item job join keep kept kernel key kill lag large last late launch layer leader
    leak lease leave left length less level library limit line link list listen listener live load
    local lock log login logoff logon logout long lookup loop lose loss lost low made mail main
    major make manager manual map mark mask master match max maximum media member memory merge
    message metadata method metric migrate minimum minor mismatch miss mode model modify module
    monitor mount move mute name native need network never new next node none normal notify number
    object offer offline offset old online open order other outbound outer output overflow owner
    pack package packet page paid parameter parent parity parse partial pass password path pause
    pay payload peer perform persist phase pick ping pipe pipeline plan play plugin point policy
    poll pong pool pop port power prepare present press previous primary print private probe
    problem process produce producer profile program progress promote property protocol provider
    proxy prune public publish pull purge push query queue quit quorum quota raise ran range rate
    reach read reader ready real reason receive receiver record recover recovery recv redirect
    reduce refresh refund refuse region register reject release remote remove render renew repair
    repeat replace replica reply report request require reserve reset resolve resource respond
    response restore result resume retries retry return reverse revert revoke right role roll
    rollback rotate round route router row rule run safe save scale scan schedule scheduler
    schema screen script search secondary secret sector secure seek seen select send sender sensor
    sent serve server service set setup share shell short show shrink shut shutdown sign signal
    size skip slave sleep slot slow small snapshot socket soft software sort source space spawn
    speed split stack stage stale stall standby start startup state status step stop storage store
    stream string stuck submit subscribe supply support suspend swap switch symbol sync syntax
    system tag take taken target task teardown terminate test text thread threshold throttle throw
    thrown tick ticket time timeout timer token took top topic total touch track traffic transfer
    transmit transport trigger trim truncate trust try turn type unit unknown update upgrade upload
    usage use user valid validate value verify version view virtual visit voltage volume vote wait
    wake wakeup warm watch watchdog width window wipe woke work worker write writer written wrong
    wrote yield zero zone
""")

_KNOWN = OUTCOMES | UNITS | FUNCTION_WORDS | COMMON_WORDS
_ENDINGS = tuple(
    _words("ed ing tion sion ment ness ity ble ure ly ful less ous ive ance ence ize ify n't")
)
_PREFIXES = ("un", "re", "de", "dis", "in", "pre", "non", "mis", "sub", "down", "over")


def is_english(word: str) -> bool:
    """Whether a lower-case word is known, derives from a known one, or ends as English does."""
    for form in (word, word.removesuffix("s"), word.removesuffix("es")):
        if form in _KNOWN or (len(form) > 5 and form.endswith(_ENDINGS)):
            return True
        if form.startswith(_PREFIXES) and any(
            form.removeprefix(prefix) in COMMON_WORDS for prefix in _PREFIXES
        ):
            return True
    return word.endswith(("ed", "ing")) and (word[:-1] in _KNOWN or word[:-2] in _KNOWN)
