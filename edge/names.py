"""When two names, as people type them, are the same."""

import re
import unicodedata

# The columns of a file of ratings that are no questionnaire's items.
NOT_ITEMS = {"", "t", "score", "task", "step", "collapsed"}


def person_key(operator: str) -> str:
    """P01 and p01 are one person, to erase and to keep on one side of a split."""
    return unicodedata.normalize("NFKC", operator).strip().casefold()


def column_name(name: str) -> str:
    return re.sub(r"[\s-]+", "_", re.sub("[µμ]", "u", name.strip(" #\t\xa0").lower()))
