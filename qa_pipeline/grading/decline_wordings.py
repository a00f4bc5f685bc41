"""The English wordings with which assistants say that they do not know, and what surrounds them.

Each pattern reads one clause in lower case, with its contractions written out.
"""

import re

_ADVERBS = (
    r"(?:(?:\w+ly|also|even|yet|just|still|quite|seem to|appear to|seems to|appears to|be) ){0,3}"
)
_GAP = r"(?:[^\s,;]+ ){0,4}?"

# What an assistant reads from. A "policy" or a "plan" is not here: what it does not cover is
# an answer.
_SOURCE = (
    r"(?:documents?|documentation|docs|passages?|texts?|contexts?|sources?|excerpts?|snippets?"
    r"|articles?|paragraphs?|extracts?|materials|search results|knowledge ?base|handbooks?|manuals?"
    r"|help (?:cent(?:er|re)|pages?)|faqs?|information|info|training data"
    r"|(?:provided|given|available|retrieved|supplied|above|my) "
    r"(?:material|content|data|files?|records|results|resources|notes|knowledge|pages?|search)"
    r"|(?:material|content|data|files?|records|results|resources|pages?)"
    r"(?= (?:provided|given|available|retrieved|supplied|i |you )))"
)
_AT_HAND = (
    r"(?: ?(?:(?:that|which) )?(?:(?:i|you|we) (?:\w+ ){0,3}?)?"
    r"(?:provided|given|gave|available|retrieved|supplied|shared|above|here|have|got|found|see"
    r"|access"
    r"|reviewed|searched|checked|received|at hand)(?: access)?(?: to)?(?: me| here| above)?)?"
)
_LEAFLET = (
    r"(?:guides?|guidelines|notes|leaflets?|brochures?|booklets?|wiki|web ?site|transcripts?)"
)
_WRITING = rf"(?:{_SOURCE}|polic(?:y|ies)|{_LEAFLET}|pages?|reports?|sections?|records)"
_KNOWLEDGE = (
    r"(?:information|info|details?|answers?|mentions?|references?|data|specifics|knowledge"
    r"|indication|context|guidance|documentation|articles?|entry|entries)"
)
# What was asked about, left unnamed.
_THAT = r"(?:that|this|it|anything)(?: (?:one|topic|point|question|subject|detail))?"
_NOT = rf"{_ADVERBS}(?:(?:do|does|did|can|could|will|would) {_ADVERBS}not|fails? to|never)"
_TELL = (
    r"(?:mention|say|state|specify|discuss|address|explain|describe|indicate|answer|tell|talk"
    r"|detail|clarify|identify|name|reveal|go into|touch on|speak|refer|make (?:it )?clear)s?"
)
_HOLD = r"(?:cover|contain|include|provide|give|have|offer|list|show|hold|define|outline|help)s?"
_TOLD = (
    r"(?:mentioned|stated|specified|discussed|addressed|explained|described|indicated|answered"
    r"|detailed|documented|said)"
)
_HELD = (
    r"(?:covered|contained|included|provided|given|listed|found|present|available|clear|known"
    r"|answerable|shown|defined|named|identified|outlined)"
)
_FIND_OUT = r"(?:determined?|answer(?:ed)?|infer(?:red)?|tell|say|know|ascertain(?:ed)?)"
_IN_SOURCE = rf"(?:anywhere )?(?:in|within|by|from|among|based on|using|with) {_GAP}{_SOURCE}\b"
_BE = r"(?:is|are|was|were|seems|appears)"
_UNABLE = (
    rf"(?:(?:can|could|will|would) {_ADVERBS}not|(?:am|are|was|were|have been) {_ADVERBS}"
    r"(?:unable|not able|not in a position) to|(?:have|will) not (?:been|be) able to)"
)

# The subject is the assistant, its sources or the answer itself, so the match opens the clause.
_LACKS = (
    rf"(?:i|we) {_NOT} {_ADVERBS}(?:know|recall)",
    rf"i {_ADVERBS}(?:{_NOT}|have not) {_ADVERBS}"
    r"(?:have(?! to\b)|find|found|see|seen|possess|been given)",
    rf"i do not (?:think|believe) (?:that )?(?:{_GAP}{_SOURCE}{_AT_HAND} (?:{_TELL}|{_HOLD})"
    rf"|{_GAP}{_BE} (?:{_TOLD}|(?:{_HELD} )?{_IN_SOURCE})|i (?:have|know|can))",
    r"i can only (?:answer|help|assist) (?:with )?questions",
    rf"{_GAP}{_SOURCE}{_AT_HAND} {_BE} (?:unrelated|irrelevant|not (?:relevant|related)|empty\W*$)",
    rf"(?:our|my) records {_NOT} (?:show|cover|include) (?:that|this|it)\W*$",
    r"(?:that|this|it) is not covered here|nothing (?:was )?found",
    rf"we {_NOT} {_ADVERBS}(?:have|find|see) {_GAP}{_KNOWLEDGE}",
    rf"(?:i|we) {_ADVERBS}{_UNABLE} {_ADVERBS}(?:{_FIND_OUT}|find|locate|confirm|verify|identify"
    r"|help|assist|be sure|be certain)",
    rf"i {_ADVERBS}{_UNABLE} {_ADVERBS}(?:provide|give|offer|see|access|share|comment|speak|advise"
    r"|respond|retrieve|look (?:\w+ )?up|discuss|address|specify)",
    rf"i am {_ADVERBS}(?:not {_ADVERBS}(?:sure|certain|aware|familiar|seeing|finding)|unsure"
    r"|uncertain|unaware)",
    rf"(?:i|we) {_ADVERBS}(?:(?:have|found|see|can find|could find) no|lack|would need more"
    rf"|need more|have insufficient) {_GAP}(?:{_KNOWLEDGE}|idea|clue|way|record|access)",
    rf"(?:i )?(?:found|see|can find|could find) (?:nothing|no {_GAP}(?:{_KNOWLEDGE}|{_SOURCE}))",
    r"i have (?:got )?nothing|i (?:came up empty|drew a blank)|(?:i had )?no luck finding",
    rf"we {_NOT} have {_THAT} on (?:file|record)",
    r"(?:my|the|our) search (?:\w+ ){1,2}(?:no (?:\w+ )?(?:results|matches)|nothing|empty)",
    rf"{_GAP}{_BE} not (?:(?:{_TOLD}|{_HELD}) )?in (?:here\W*$|what (?:i|you))",
    rf"(?:i|we) (?:have )?(?:checked|searched|read|looked \w+) {_GAP}{_SOURCE},? and (?:it|they) "
    rf"{_NOT} (?:{_TELL}|{_HOLD})",
    rf"{_GAP}{_NOT} {_ADVERBS}(?:mention|say|specify|state)(?: (?:anything about )?{_THAT})?\W*$",
    rf"{_GAP}{_LEAFLET}{_AT_HAND} {_NOT} {_ADVERBS}{_HOLD} {_THAT}\W*$",
    rf"{_GAP}{_WRITING}{_AT_HAND} (?:{_NOT} (?:allow|let|enable) (?:me|us)"
    rf"|{_BE} (?:not (?:specific|clear|explicit)|unclear|vague) (?:about|on)"
    rf"|(?:{_BE} missing|lacks?|omits?) (?:{_THAT}\W*$|{_GAP}{_KNOWLEDGE}))",
    rf"(?:there {_BE} {_ADVERBS})?nothing (?:\w+ )?(?:about|on|regarding) "
    rf"(?:{_THAT}(?: here)?\W*$|[^,;]{{1,80}}? {_IN_SOURCE})",
    rf"no (?:\w+ )?{_SOURCE} (?:{_BE}|could be) (?:found|retrieved|returned)",
    rf"(?:no, )?{_GAP}{_SOURCE}{_AT_HAND} {_NOT} {_ADVERBS}(?:{_TELL}|{_HOLD})",
    rf"{_GAP}{_WRITING}{_AT_HAND} (?:{_NOT} {_ADVERBS}(?:{_TELL}|{_HOLD} {_GAP}{_KNOWLEDGE})"
    rf"|(?:{_HOLD}|has|makes?) no {_GAP}{_KNOWLEDGE}|(?:says?|has|have|contains?) nothing"
    rf"|lacks? {_GAP}{_KNOWLEDGE}|{_BE} (?:silent|insufficient|not (?:enough|sufficient)))",
    rf"(?:(?:it|they|this|that) )?{_NOT} {_ADVERBS}(?:say|mention|specify|state"
    rf"|{_HOLD} {_GAP}{_KNOWLEDGE})",
    r"(?:does|do) not give (?:his|her|its|their|the)",
    rf"(?:nothing|none|neither|nowhere) (?:in|of) {_GAP}{_SOURCE}",
    rf"(?:no|none of the) {_GAP}{_SOURCE}{_AT_HAND} {_ADVERBS}(?:{_TELL}|covers?|contains?)",
    rf"there (?:{_BE} {_ADVERBS}|(?:does|do) not {_ADVERBS})(?:no|not|any|enough|insufficient"
    rf"|nothing) {_GAP}(?:(?:information|info|answer|details?)(?=\W*$| (?:about|on|in|to|for|as"
    r"|regarding|that|available|provided|given|here|of|related|concerning|within)\b)"
    r"|mention|indication|context|documents?|sources)",
    r"(?:no|not enough|insufficient) (?:(?:relevant|such|specific|further|matching|clear) )?"
    rf"(?:{_KNOWLEDGE}|results?|documents?)(?:\W*$| (?:(?:{_BE}|could be|can be) )?"
    r"(?:available|found|provided|given|made|about|on|regarding|of|in|to answer))",
    rf"(?:it|that|this) is {_ADVERBS}(?:(?:not possible|impossible|hard|difficult) to {_FIND_OUT}"
    r"|unclear|not clear|unanswerable|not answerable|not something (?:that )?"
    rf"(?:i|{_GAP}{_SOURCE}))",
    rf"{_GAP}(?:answer|information|info|details?|question|date|figure|year|reason)\b "
    rf"(?:[^\s,;]+ ){{0,8}}?{_BE} {_ADVERBS}"
    r"(?:not (?:available|known|found|given|provided|answerable)|unavailable|unanswerable)"
    r"(?:\W*$| (?:to me|here|at (?:this|the) ))",
    rf"(?:unable to|not able to|can not|could not) (?:be )?(?:{_FIND_OUT}|find)",
    r"(?:(?:(?:the )?answer(?: is)?|information|it is|that is|this is) )?"
    r"(?:unanswerable|unknown|n/a|no idea|no clue"
    r"|not (?:sure|known|found|available|given|provided|answerable)|(?:do )?not know|unsure"
    r"|unclear|dunno|no_answer|out of scope)(?:, sorry)?\W*$",
)
# The subject is the thing that was asked about, so anything may come before the match.
_IS_LACKING = (
    rf"(?:^|{_BE} {_ADVERBS})(?:not|never) {_ADVERBS}{_TOLD}(?: anywhere"
    r"| here)?(?: (?:that )?i can \w+)?\W*$",
    rf"(?:^(?:answer |information )?|(?:{_BE}|can|could) {_ADVERBS})(?:not|never) {_ADVERBS}"
    rf"(?:(?:{_TOLD}|{_HELD}|{_FIND_OUT}|something) (?:or \w+ )?{_ADVERBS}{_IN_SOURCE}"
    rf"|(?:in|part of) {_GAP}{_SOURCE}\b)",
    rf"(?:does|do) not (?:seem to )?(?:appear|come up) {_IN_SOURCE}",
    rf"{_BE} (?:missing|absent|unavailable|unanswerable|unclear) {_IN_SOURCE}",
    r"(?:can|could) not be (?:answered|determined\W*$)",
    rf"(?:{_BE}|falls?|lies?|goes) {_ADVERBS}(?:outside|beyond|out of|not within) (?:of )?"
    rf"(?:the scope of )?(?:{_GAP}{_SOURCE}\b|my |what (?:i |{_GAP}{_SOURCE}))",
)

# What may stand before a decline or a courtesy without adding a claim.
LEAD_IN = re.compile(
    r"(?:\W+|(?:hi|hello|hey|dear)(?: there)?\b|good (?:morning|afternoon|evening)\b"
    r"|(?:i am |we are )?(?:(?:so|very|really|truly|terribly) )?(?:sorry|afraid)(?: to say)?"
    r"(?: that(?! is))?\b|(?:i |we |my )?apologi[sz]es?\b|apologies\b"
    r"|i regret(?: to say)?(?: that)?\b"
    r"|(?:unfortunately|sadly|regrettably|however|but|and|so|therefore|thus|hence|as a result|well"
    r"|hmm+|oh|actually|honestly|to be honest|currently|at (?:this time|the moment|present)|also"
    r"|additionally|although|though|while|since|because|otherwise|alternatively|in the meantime"
    r"|instead|(?:please )?note that)\b|(?:answer|response|note):"
    r"|it (?:seems|appears|looks)(?: that| like| as if| as though)?\b(?! to)"
    r"|(?:based|as of|as an?|according to|from|after|given|looking|having|upon|with|without|in"
    r"|going by|as far as|regarding|as for)\b[^,]{0,80},(?= \w)"
    rf"|(?:based (?:\w+ )?on|according to|from) {_GAP}{_SOURCE}\b{_AT_HAND}|as\b)*+"
)
LACKS = re.compile(rf"(?:{'|'.join(_LACKS)})(?!\w)")
IS_LACKING = re.compile(rf"\b(?:{'|'.join(_IS_LACKING)})")

# Apologies and offers that `markup.without_pleasantries` leaves, as they stand within a reply.
COURTESY = re.compile(
    r"(?:many )?thanks?(?: you)?(?: (?:so|very) much| again| a lot)?(?:\W*$| for [^,:]*$)"
    r"|(?:for|about) (?:that|this|(?:any|the) (?:\w+ )?(?:inconvenience|confusion|trouble))"
    r"[^,:]{0,25}$"
    r"|(?:(?:i|we) (?:am|are|would be|will be) )?(?:always |more than )?(?:happy|glad|here) "
    r"(?:to|i could) (?:help|assist|answer|look|try|explain)[^,:]*$"
    r"|(?:please |just |do )?(?:let (?:me|us) know|feel free to ask)"
    r"|(?:if|should) (?:you|there)\b[^,]{0,80}(?:questions?|anything|help|assistance|more|further)"
    r"[^,]{0,40},? (?:please |just )?(?:let (?:me|us) know|feel free|do not hesitate|ask\W*$|i )"
    r"|(?:how|what else) (?:can|may) i |(?:can|may|shall) i |does (?:that|this) (?:help|answer)"
    r"|(?:would|do) you (?:like|want|need|have)\b.*\?|(?:anything else|good luck|cheers)\W*$"
    r"|(?:i |we )?hope (?:that|this|it) (?:\w+ )?(?:helps|helpful|answers|clarifies|useful)"
    r"|(?:here|below) (?:is|are) [^:\d]{0,80}:$"
    r"|i (?:really )?(?:appreciate|understand) (?:your|you|the)"
)

_ASK = (
    r"(?:contact|ask|check|consult|reach|refer|see(?= (?:the|our) )|visit|call|email|e-mail|speak"
    r"|talk|look"
    r"|try(?! \W?\d)|rephras|clarif|specify|get in touch|getting in touch|seek|search|tell me"
    r"|give me|(?:provid|shar|review|verify|confirm|upload)(?=\w* (?:more|further|additional|the"
    r"|some|your|a|this|that|it|with|which|what|me)\b)"
    r"|find (?:out|more|further|(?:this|that) information))(?:e|ing)?"
)
# A clause that claims nothing beside a decline, though alone it could be an answer.
BESIDE_A_DECLINE = re.compile(
    # Advice to ask elsewhere.
    r"(?:(?:for|to|if)\b[^,]{0,120},? )?(?:(?:please|kindly|maybe|perhaps|just) )?"
    r"(?:(?:you|i|we|it|your best)\b(?: (?:can|could|may|might|should|will|would|is|be|want|wish"
    r"|need|have|like|to|also|always|best|better|bet|option|helpful|worth|advisable|recommended"
    r"|a good idea|suggest|recommend|advise|encourage|consider|that|you|\w+ly)\b)+ "
    rf"|(?:could|can|would) you (?:please )?|consider |feel free to )?{_ASK}\b(?!-| you that)"
    r"|.{0,80}\b(?:(?:can|could|may|might|should|will|would) (?:be able to |\w+ly )?"
    r"(?:(?:help|assist|advise|know|tell|clarify|answer)(?: you)?"
    r"(?:\W*$| (?:with|on|more|further|this|that\W*$|it\b|your))|have (?:more|that|the answer)"
    r"|(?:provide|give) (?:you )?(?:with )?(?:[\w-]+ ){0,6}"
    r"(?:information|details|guidance|answer)"
    r"(?! that))|best (?:place|person|people|source|placed) (?:to|for))"
    r"|if you (?:can|could|provide|share|give|tell|have|need)\b"
    r".*\bi (?:can|could|will|would|may|am)"
    # What the sources are about, as opposed to what they say.
    rf"|(?:{_GAP}{_SOURCE}{_AT_HAND} (?:do |does )?|(?:it|they) (?=only|just|\w+ly))"
    r"(?:\w+ly |just )?covers?\b"
    rf"|(?:it|they|{_GAP}{_WRITING}{_AT_HAND}) (?:(?:only|just|do|does|\w+ly|instead) )*"
    r"(?:(?:discuss|describe|concern|focus|deal|talk|address|relate|pertain)(?:e?s)?"
    rf"|{_BE} (?:\w+ )?(?:about|focused|limited to)|(?:{_HOLD}|has) {_GAP}{_KNOWLEDGE})\b"
    r"(?! that| \d)"
    rf"|(?:it|they|{_GAP}{_WRITING}{_AT_HAND}) (?:only|just) (?:mention|list|explain)s?\b(?! that)"
    rf"|{_GAP}{_SOURCE}{_AT_HAND} mentions? (?:the |a )?\w+\W*$"
    r"|only (?:that )?\w+(?: \w+){0,4} (?:is|are) (?:covered|discussed|mentioned)"
    # What the assistant is, did and will not do.
    r"|i (?:can only|only (?:have|know)|am (?:only|just|an?)|(?:can|could) (?:help|assist)"
    r"|would (?:rather|prefer) not|(?:do|will) not (?:want to |wish to )?(?:guess|speculate|give)"
    r"|wish i|(?:have )?(?:looked|searched|checked|reviewed|read|went through))\b"
    r"(?!.*(?: that .* (?:is|are|was|were) |\d))"
    r"|(?:let me|i (?:can|will)) (?:connect|transfer|put you|pass|forward|escalate)|want me to "
    r"|my (?:knowledge|training|information) "
    r"|(?:an?|our|one of our) (?:\w+ )?(?:agent|colleague|team|specialist)s? will (?:follow up"
    r"|get back|be in touch|contact you|reach out)\b\D*$"
    r"|(?:what|which|who|where|when|how|are you|did you mean|do you mean)\b.*\?\W*$"
)

# Where a new claim can start within a sentence.
_GUESS = (
    r"(?:probably|maybe|perhaps|possibly|presumably|(?:most )?likely|typically|usually|generally"
    r"|my (?:best )?(?:guess|estimate)|i (?:would |will )?(?:think|believe|guess|say|assume|suspect"
    r"|expect|estimate))"
)
TURN = re.compile(
    r"(?i)[;—]| [–-]+ |(?<!\w)(?=(?:but|however|although|though|except that|other than that)\b)"
    rf"|[,:(…] ?(?=(?:(?:so|yet|as|since|because) |and (?:i|it|they|we|you|there)\b"
    rf"|{_GUESS}\b))"
    r"| (?=and (?:does|do)(?: not|n['’]t) )|,(?= (?:it|they) (?:does|do)(?: not|n['’]t) )"
)
# After a decline in the same clause: "…, the fee is 42" or "…: 42".
NEW_CLAIM = re.compile(
    r"(?i)(?:[,:] (?!based on )(?:(?:it|they|he|she|there|you|we|i)\b"
    r"|(?:[^\s,]+ ){1,5}?(?<!which )(?<!who )"
    r"(?:is|are|was|were|has|have|will|would|should|must|can|may|might|could)\b)"
    r"|: \S|(?<!\d), (?:about |around |roughly )?[$€£]?\d[^,]{0,15}$)"
)
CONCESSION = re.compile(r"(?i)\W*(?:while|although|though|even though)\b[^,]+(?=,)")
ALREADY_CLAIMED = re.compile(r"\b(?:is|are|was|were)\b.*(?:,|\(| and )|, which |\($")
