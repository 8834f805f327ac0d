"""Words that report harm, loss or a refusal, in any field."""

from __future__ import annotations

import re

from handspan_evals.evidence.languages import Cue
from handspan_evals.evidence.text import terms

_BAD = Cue(
    r"""critical|severe|urgent|blocker|blocked|fatal|danger~|hazard~|unsafe|toxic|contaminat~
    injur~|fatalit~|deaths?|died|fire|flood~|damaged|defect~|crack~|corro~|mould|mold|asbestos
    infest~|contraindicat~|anaphyla~|abnormal|malignan~|overdose
    fail|(?<!\d )fail(?:s|ed|ing|ure)|broken|crash~|corrupt~|outage|degraded|unhealthy|unreachable
    oomkilled|vulnerab~|compromised|exploit~|breach~|leak~|exposed|malware|malicious|unauthori[sz]ed
    stolen|unencrypted|unsupported|incompatible|end.of.life|discontinued|data loss
    expired|lapsed|revoked|suspended|withdrawn|retract~|recall(?:s|ed)?|banned|debarred|sanction~
    disqualified|ineligible|not (?:eligible|permitted|allowed|covered|approved|licensed|compliant)
    non.?complian~|violat~|fraud~|lawsuit|litigation|sued|convict~|misconduct|dismissed|fined
    terminat(?:e|ed)|evict~|bankrupt~|insolven~|liquidation|in default|defaulted|liens?|foreclos~
    overdue|unpaid|delinquent|arrears|past due|chargebacks?|disputed?|frozen|on hold|held|penalt~
    forfeit~|rejected|denied|declined|refused|cancell?ed|closures?|closed (?:until|for|from|due)
    strikes?|regression|duplicates?(?! of)|written off|overruled|lost
    quarantine~|out of stock|sold out|backorder~|shortages?|shortfall|missing|delayed"""
)
_DENIED_BEFORE = re.compile(
    r"\b(?:no|not|never|(?<!\.)0|zero|without|free of|if|unless|case of|event of)\b[\w ,/-]{0,30}$"
    r"|n't $"
)
_DENIED_AFTER = re.compile(r'\w*"? ?[:=] ?"?(?:0\b|no\b|none|null|false|\[\])|[ -]free')
_OVER = Cue(
    r"""resolved|fixed|cleared|repaired|lifted|reopened|remediated|mitigated|false positive
    duplicate of|unrelated|settled|recovered|patched|retry(?:ing)?|ignored|not affected
    low|minor|cosmetic|negligible|(?:status|state)\W{1,4}closed"""
)


def bad_news(folded: str) -> frozenset[str]:
    """The stems of those that the text neither denies nor calls over."""
    found = [
        cue[0]
        for cue in _BAD.pattern().finditer(folded.replace("_", " "))
        if not _DENIED_BEFORE.search(folded, max(0, cue.start() - 40), cue.start())
        and not _DENIED_AFTER.match(folded, cue.end())
    ]
    return terms(" ".join(found)) if found and not _OVER.search(folded) else frozenset()
