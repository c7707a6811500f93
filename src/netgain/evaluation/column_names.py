"""What a column's name says about it, where its values can't: a customer and a merchant recur alike."""

import re

_ID = r"id|uuid|guid|no|nr|num|number|key|ref|reference|code|name|hash|token"
_PERSON = (
    r"cust(omer)?|client|patient|acc(oun)?t|user|member|subscriber|person|participant|respondent|household|"
    r"borrower|applicant|(card|policy|account) ?holder|donor|employee|student|player|visitor|guest|buyer|"
    r"claimant|debtor|tenant|kunden?|cliente|mrn|ssn|iban|msisdn|e ?mail( address)?"
)
_HELD = (
    r"card|loan|policy|contract|subscription|subject|device|session|phone"  # only as an id is it one person's
)
_KIND = (
    r"product|item|article|sku|brand|make|model|category|type|class|segment|store|shop|outlet|branch|merchant|"
    r"vendor|supplier|seller|retailer|dealer|carrier|airline|hospital|clinic|ward|doctor|agent|school|site|"
    r"warehouse|station|terminal|route|location|zip|post(al)?|city|town|county|district|region|state|country|"
    r"campaign|channel|plan|department|occupation|industry|mcc|diagnosis"
)
_UNIT = (
    r"date|time|datetime|timestamp|ts|t|epoch|step|period|second|sec|minute|hour|day|week|wk|month|quarter"
)
_EVENT = r"event|order|transaction|txn|trans|purchase|payment|sale|visit|application|calendar|unix|year"
_PERSONAL_DATE = (
    r"sign(ed)? ?up|join\w*|regist\w+|enrol\w+|open\w*|hire\w*|since|first|last|prev\w*|expir\w+|end\w*|"
    r"cancel\w*|closed|due|built|founded"
)
_CYCLES = {"second": 60, "minute": 60, "hour": 24, "day": 31, "month": 12, "quarter": 4}
_ROW_ID = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|rowid|unnamed)($|[\W_])|^(index|row|key)$)|[a-z](Id|ID)$|^$"
)


def has_word(name: str, keyword: str) -> bool:
    """Whether the regular expression `keyword` matches whole words of a name, in any case or style."""
    words = re.sub(r"[\W_]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)).lower().strip()
    return bool(re.search(rf"\b(?:{keyword})\b", words))


def names_an_id(name: str) -> bool:
    return bool(_ROW_ID.search(name))


def names_a_person(name: str) -> bool:
    """As `customer` and `card_no` do, and `customer_age` doesn't."""
    return has_word(name, rf"^({_PERSON})$|({_PERSON}|{_HELD}) ?({_ID})$|^({_ID}) ({_PERSON})$")


def names_a_kind(name: str) -> bool:
    """A product, a place or the like, which will be seen again."""
    return has_word(name, rf"({_KIND})( ?({_ID}))?$") and not names_a_person(name)


def names_a_birth(name: str) -> bool:
    return has_word(name, r"birth\w*|dob|born")


def names_a_personal_date(name: str) -> bool:
    """A date that describes the row, such as that of signing up, and doesn't say when the row arose."""
    return names_a_birth(name) or has_word(name, _PERSONAL_DATE)


def names_a_clock(name: str) -> bool:
    """As `week_no` and `seconds_since_start` do, and `days_since_order` doesn't."""
    counted = rf"^(({_EVENT}) ?)?({_UNIT})( ?({_ID}|index|idx|count(er)?))?$"
    return has_word(
        name, rf"{counted}|({_UNIT})s? (since|from) (the )?(start|launch|epoch)|^seconds$|elapsed"
    )


def cycle_length(name: str) -> int:
    """How many values a unit of time has if it comes round again, as an hour of the day does. Otherwise 0."""
    return next((length for unit, length in _CYCLES.items() if has_word(name, f"{unit}$")), 0)
