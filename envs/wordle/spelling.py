"""What a letter is: a grapheme cluster, whatever its case and however it is encoded."""

import unicodedata

import regex

WORD = regex.compile(r"\p{L}[\p{L}\p{M}\u200c\u200d]*")  # some scripts spell with joiners
CLUSTER = regex.compile(r"\X")
FINAL_SIGMA = regex.compile(r"(?<=\p{L}\p{M}*)σ\b")


def is_turkic(text: str) -> bool:
    """Whether the text has the letters that pair I with ı, and İ with i."""
    return "ı" in text or "İ" in unicodedata.normalize("NFC", text)


def normalise(text: str, turkic: bool = False) -> str:
    """In lower case, and with one encoding for each letter."""
    text = unicodedata.normalize("NFKC", text).strip()
    if turkic:
        text = text.replace("I", "ı")
    if text.isascii():
        return text.lower()
    folded = "".join(map(_fold, text)).replace("i\u0307", "i")
    return FINAL_SIGMA.sub("ς", unicodedata.normalize("NFKC", folded))


def letters_of(word: str) -> list[str]:
    """Those of a normalised word. Greek's final sigma is the same letter as the other."""
    return list(word) if word.isascii() else CLUSTER.findall(word.replace("ς", "σ"))


def is_word(text: str) -> bool:
    return WORD.fullmatch(text) is not None


def capitals(word: str, turkic: bool) -> str:
    """With as many letters as before."""
    return (word.replace("i", "İ") if turkic else word).replace("ß", "ẞ").upper()


def _fold(character: str) -> str:
    """Unicode's case folding, except where that would make two letters of one, as ss of ß."""
    folded = character.casefold()
    return folded if len(folded) == 1 else character.lower()
