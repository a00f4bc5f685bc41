"""The English words whose meaning the grader knows."""

from qa_pipeline.grading.words import stem


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Each row is one meaning. The words after "/" deny it.
_MEANINGS = """
    allow permit permissible / prohibit forbid forbidden ban disallow
    require mandatory compulsory obligatory necessary need / optional voluntary unnecessary
    include cover / exclude
    eligible qualify entitled / ineligible
    accept approve / reject refuse deny
    enable activate / disable deactivate
    legal lawful / illegal unlawful
    valid / invalid
    possible / impossible
    correct true / incorrect false untrue wrong
    taxable taxed / exempt
    able / unable
    safe / unsafe dangerous
    paid pay / unpaid
    available / unavailable
    limit / unlimited
    buy bought purchase
    get got receive obtain
    send sent submit
    begin began begun start commence
    tell told notify inform
    doctor physician
    manager supervisor
    employee staff worker
    vacation holiday
    annual yearly annually
    refund reimburse reimbursement
    fee charge
    phone telephone
    delete remove erase
    choose chose select pick
    click tap press
    restart reboot
    child children kid
    man men
    woman women
    foot feet
    tooth teeth
    saint st
    mount mt mountain
    us usa
    grey gray
    monday mon
    tuesday tue
    thursday thu
    friday fri
    uk britain british
    france french
    germany german
    spain spanish
    italy italian
    norway norwegian
    sweden swedish
    denmark danish
    finland finnish
    netherlands dutch
    switzerland swiss
    ireland irish
    scotland scottish
    greece greek
    china chinese
    japan japanese
    canada canadian
    mexico mexican
    write wrote written
    take took taken
    give gave given
    make made
    keep kept retain
    hold held
    build built
    sell sold
    win won
    increase rise rose risen raise grow grew grown
    decrease fall fell fallen reduce drop decline
    maximum max
    minimum min
    before prior
    above over
    below under
"""
# The stem of each word, to the stem that stands for its meaning and whether the word denies it.
MEANINGS = {
    stem(word): (stem(row.split()[0]), denying)
    for row in _MEANINGS.strip().splitlines()
    for denying, half in zip((False, True), row.split("/"), strict=False)
    for word in half.split()
}

_OPPOSITES = """before/after above/below more/less more/fewer most/least maximum/minimum
    increase/decrease higher/lower high/low highest/lowest longer/shorter larger/smaller
    earlier/later first/last north/south east/west northern/southern eastern/western left/right
    inside/outside internal/external public/private open/closed win/lose win/lost buy/sell
    import/export credit/debit gross/net profit/loss fixed/variable full/partial full/part
    permanent/temporary positive/negative male/female hot/cold upper/lower morning/evening
    employer/employee buyer/seller landlord/tenant plaintiff/defendant lender/borrower
    manual/automatic online/offline domestic/international acute/chronic guilty/innocent"""
OPPOSITES = [tuple(pair.split("/")) for pair in _OPPOSITES.split()]

# Of each row, a thing is usually just one.
ALTERNATIVES = [
    row.split()
    for row in (
        "monday tuesday wednesday thursday friday saturday sunday",
        "hourly daily weekly fortnightly monthly quarterly annually",
        "red orange yellow green blue purple black white grey brown pink amber",
    )
]

# A negation does not reach past these: "cannot be returned after 30 days" affirms the 30 days.
ENDS_NEGATION = _set(
    """after before until till unless without than beyond exceed exceeding over above past except
    if when once since outside during within besides apart only so where below under"""
)
STARTS_CLAUSE = _set("but whereas while although though however because which who whose")
AUXILIARIES = _set(
    "is are was were am do does did has have had can could will would shall should may might must"
)
PRONOUNS = _set("it its he his she her they their this these")
FILLER = _set(
    """generally usually typically often cases certain various important note please simply
    currently additionally furthermore overall well many all yes"""
)
HEDGES = _set("either maybe perhaps possibly might could probably")

TITLES = _set(
    """mr mrs ms miss dr prof professor sir dame lord lady rev reverend father saint st president
    senator governor judge justice general colonel col captain lieutenant king queen prince
    princess emperor pope jr sr"""
)
# With one of these before it, a name is another name: York and New York.
QUALIFIERS = _set("new north south east west northern southern vice deputy assistant non anti ex")
# Alone, these name nothing.
KINDS = _set(
    """university college school institute hospital clinic bank company corporation inc ltd llc
    group department office team desk service services centre center committee council board
    court act plan policy program programme form portal city county state states river lake sea
    ocean island islands mountain mountains valley street road avenue park stadium hall house
    building tower bridge airport station church award awards party club united national"""
)
COUNTRIES = _set("usa us uk united america england scotland wales canada australia india")
_NICKNAMES = """bill/william billy/william bob/robert bobby/robert dick/richard rick/richard
    jim/james jimmy/james jack/john joe/joseph tom/thomas tommy/thomas mike/michael tony/anthony
    ted/edward eddie/edward liz/elizabeth beth/elizabeth kate/katherine kate/catherine meg/margaret
    nick/nicholas chuck/charles charlie/charles harry/henry andy/andrew dave/david steve/stephen"""
NICKNAMES = _set(_NICKNAMES)
LIMITS = _set("after before until unless beyond exceed more over above past except without")
IMPLY_NEGATION = _set("without only free lack lacks avoid fail fails failed stop except instead")
