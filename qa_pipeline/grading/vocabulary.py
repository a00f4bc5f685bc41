"""English words that a faithful answer may use though its context does not, and opposites."""

from collections import defaultdict
from collections.abc import Iterable

from qa_pipeline.grading import lexicon
from qa_pipeline.grading.words import stem


def _stems(text: str) -> frozenset[str]:
    return frozenset(map(stem, text.split()))


# Words about the sources or the reply, and words that only join sentences.
FRAMING = _stems(
    """according based handbook faq document documentation passage text context source article
    excerpt provided given information mention say said says states stated tell told note noted
    explain describe indicate answer question ask asked found summary summarize overall short brief
    briefly simply basically essentially additionally furthermore moreover finally lastly firstly
    secondly instead specifically actually indeed really yes well please sure true correct case fact
    example instance including include following follows namely regarding respectively etc hence
    otherwise here words put know like us let meanwhile consequently ultimately"""
)

# Words so general that a paraphrase brings them in, and that say little alone.
GENERAL = _stems(
    """able about above across act action add after again against all allow almost along already
    always among amount another anyone anything appear apply approach area around aspect associated
    available away back be became become before begin behind being below best better between
    beyond both bring brought call came cause certain change check clear come common completely
    consider consist contain continue create current currently depend detail determine different
    directly down due during early effect enable end enough ensure entire especially essential even
    event eventually ever every everything exactly exist factor feature few find first focus form
    full further gave general generally get give go goes going gone good got great happen help high
    hold held idea important individual initially involve issue item keep kept key kind known
    large last late later lead least leave led less level list located long look lot made main
    mainly major make manner many matter mean meant method mind more most much name named necessary
    need new next now number occur off offer often once one only option order original originally
    out over part particular particularly people perform period person place play point portray
    possible potential present primarily primary process purpose quite range rather reason receive
    refer relate relevant remain remember represent require result role run see seem seen serve set
    several show significant similar since situation someone something sometimes specific start step
    subject suggest take taken term thing think through throughout time tip together took total
    toward try turn type typically under understand until up use used usually variety various
    want way went whether whole within without work"""
)

# Near enough to rest on one another, though too loose for the lexicon, which compares answers.
_LOOSE_SYNONYMS = """
    begin launch; end finish conclude complete stop cease; buy acquire; big large huge great vast;
    small little tiny minor; build built construct erect; make made create produce manufacture;
    write wrote written author; sing sang sung singer vocal vocalist; win won winner victory; lose
    lost loss defeat; die died death dead; born birth; film movie picture; show series programme
    program; song track; play portray actor actress star; found establish; locate situate lie; live
    reside inhabit; cost price fee charge fare; get receive entitle; help assist aid support; use
    utilize utilise employ; staff personnel; boss manager; company firm business employer; customer
    client; drug medicine medication; ill illness sick disease; people person individual; car
    vehicle automobile; ship boat vessel; house home residence; city town; country nation; shop
    store; job occupation role; leave left depart; arrive reach; change alter modify amend; fix
    repair mend; keep store; decrease lower; fast quick rapid; near close nearby; approximately
    roughly around nearly; year annual yearly; day daily; main chief principal primary; famous
    renowned; aim goal purpose objective; area region zone; part portion section; show display
    demonstrate; think thought believe; teach taught; fight fought battle; speak spoke spoken talk;
    give grant; lead led leader head; meet met; run ran operate; see saw seen; come came derive
    originate; go went gone travel; release publish issue; try attempt; enough sufficient; whole
    entire; often frequently; happen occur; phone call; mistake error fault; maximum limit cap; rule
    regulation policy; trip journey voyage; bag luggage baggage; bike bicycle
"""


def _related(groups: Iterable[Iterable[str]]) -> dict[str, frozenset[str]]:
    related: dict[str, frozenset[str]] = {}
    for group in map(frozenset, groups):
        for each in group:
            related[each] = related.get(each, frozenset()) | (group - {each})
    return related


_BY_MEANING: defaultdict[tuple[str, bool], list[str]] = defaultdict(list)
for _word, _meaning in lexicon.MEANINGS.items():
    _BY_MEANING[_meaning].append(_word)

SYNONYMS = _related([*_BY_MEANING.values(), *map(_stems, _LOOSE_SYNONYMS.split(";"))])
OPPOSITES = _related(
    [
        *(map(stem, group) for group in (*lexicon.OPPOSITES, *lexicon.ALTERNATIVES)),
        *(
            (word, other)
            for word, (meaning, denying) in lexicon.MEANINGS.items()
            if denying
            for other in _BY_MEANING[meaning, False]
        ),
    ]
)

# Words that deny without a "not", so that a faithful answer may put one in their place.
DENYING = frozenset(word for word, (_, denying) in lexicon.MEANINGS.items() if denying) | _stems(
    " ".join(lexicon.IMPLY_NEGATION)
    + " exclusion failure prevent unless until rarely hardly rather non unlike"
)

# The words of a decline that are not its topic.
DECLINING = _stems("sorry unfortunately apologize afraid unable cover contact help assist access")
