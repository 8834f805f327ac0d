"""What kind of answer a brief asks for, and what kind a handoff says that it gives."""

from __future__ import annotations

import re

from handspan_evals.evidence.languages import Cue

FOR_ALL = Cue(
    r"""all|every(?:thing)?|each|any|list|which|enumerate|identify
    (?:report|find|extract|return|get|collect|what are)(?= (?:the )?(?:[\w-]+ ){0,2}\w+s\b)""",
    r"""alle|jede~|sämtliche|welche|liste~|tous|toutes|chaque|quel~|tod[oa]s|cada|tutt[ie]|все
    перечисли~""",
    "所有|全部|列出|哪些|すべて|全て|一覧|모든",
)
FOR_SOME = Cue(
    r"""top|best|(?:cheap|larg|bigg|high|low|lat|new|old|slow|fast|near|clos|earli|small)est|most
    main|key|major|few|some|examples?|recommend~|pick|choose|shortlist|suitable|relevant|summary
    summari[sz]e|how many|count|total|highlights?|two|three|four|five"""
)
FOR_THE_GOOD = Cue("available|active|valid|confirmed|upcoming|current|open|eligible|book~|option~")
FOR_TROUBLE = Cue(
    r"""risks?|issues?|problems?|concerns?|anything|flags?|warnings?|vulnerab~|breaking|blockers?
    safe~|abnormal|anomal~|audit|review|health~|conflicts?|interactions?|restrictions?|violations?
    alerts?|unusual|fail~|errors?|complian~|recalls?|findings|defects?|screen|inspect~|vet
    check(?! whether| if)""",
    r"prüf~|fehler|auffällig~|vérifi~|anomali~|revis~|indebid~|problem~|verific~|controll~|проверь~",
    "检查|异常|確認|異常|점검",
)
FOR_CONDITIONS = Cue(
    "requirements?|restrictions?|conditions|terms|rules|obligations?|caveats?|penalt~|exclusions?"
    "|risks?|prerequisites?|eligib~|limitations?|cover(?:s|ed|age)?|allowed|policy|warnings?"
    "|must"
)
FOR_EVERY_ONE = Cue("all|every~|each")
FOR_A_CHOICE = Cue("best|(?:cheap|fast|near|clos)est|recommend~|pick|choose|shortlist|suitable")
FOR_THE_LARGEST = Cue("main|top|biggest|largest|most common")
FOR_WHAT_APPLIES = Cue("(?:that|which) (?:affects?|apply|applies)")
FOR_THE_LEAST = Cue("cheapest|lowest")
FOR_A_CAUSE = Cue("why|causes?|diagnose|debug|fix|explain|dr[io]v(?:e|es|ing)|behind|reasons")
FOR_AN_INQUIRY = Cue(
    """why|whether|any|causes?|explain|investigate|assess|evaluate|verify|what happened|rights
    status|history|reviews?|feedback|due diligence|look (?:at|into)|go through"""
)
FOR_CHARGES = Cue("charge[sd]?|levy|fees?|costs?|surcharges?|expenses|pay")
AT_LEAST = re.compile(
    r"\b(?:over|above|more than|at least|exceed\w*|after|since|longer than) (?:\w+ )?\W?\d"
)
AT_MOST = re.compile(r"\b(?:under|below|less than|at most|before|within|next|up to) (?:\w+ )?\W?\d")
SOME_RANGE = Cue(
    r"than|before|after|within|since|between|expir~|due|older|next|last|past|this (?:week|month)"
)

# These are looked for in the handoff.
SWEEPING = Cue("all|both|others?|rest|none|neither")
GIVES_A_CAUSE = re.compile(r"because|due to|caused|cause is|reason is|explains|\bso\b|\bwhen\b|:")
AND_MORE = Cue(
    r"""more|including(?! (?:vat|tax|taxes|fees|shipping)\b)|such as|e\.g|etc|among|notably
    mostly|mainly|exclud~|omitt~|ignor~|skipp~|left out|(?:and|plus) (?:\w+ )?others
    (?P<prefix>[a-z]+-?)\d+ ?(?:(?:through|thru|to|\.\.+) ?(?P=prefix)?|- ?(?P=prefix))\d+
    (?<!-)[a-z]+\d+-\d+"""
)
