"""An item as one sentence: "The premise because" and " the alternative."."""

JOINS = {
    "en": {"cause": "because", "effect": "therefore"},
    "id": {"cause": "karena", "effect": "maka"},
}
SENTENCE_ENDS = ".!?…,;:。！？"


def context(premise: str, question: str, language: str) -> str:
    # Cutting off the last character, as is often done, would cut a letter from 440 of
    # COPAL-ID's colloquial premises. A closing quotation mark stays too.
    return f"{premise.strip().rstrip(SENTENCE_ENDS + ' ')} {JOINS[language][question]}"


def continuation(alternative: str, language: str) -> str:
    """In lower case, unless it starts with an acronym or the English "I"."""
    text = alternative.strip()
    word = text.split()[0].partition("'")[0]
    keeps_capital = word[1:2].isupper() or (language == "en" and word == "I")
    return " " + (text if keeps_capital else text[0].lower() + text[1:])
