"""A token estimate that needs no tokenizer."""


def estimate_tokens(text: str) -> int:
    """About four ASCII characters a token, and one token for each CJK character or emoji.

    Greek, Cyrillic, Arabic and accented letters count half a token each.
    """
    if text.isascii():
        return (len(text) + 3) // 4
    # A character's extra UTF-8 bytes tell its script: one for alphabets, two for CJK.
    extra_bytes = len(text.encode("utf-8", "surrogatepass")) - len(text)
    ascii_characters = len(text.encode("ascii", "ignore"))
    return (ascii_characters + 2 * extra_bytes + 3) // 4
