"""What exports write for a missing value. Each reader says how sure it must be."""

# No one would give these as an id.
MARKERS = ("", "\\N", "#N/A", "<NA>", "[PAD]")
# No one would give these as the name of a group.
BLANKS = (*MARKERS, "NULL", "null", "NaN", "nan", "NaT", "N/A", "n/a")
# "NA" and "None" may well be names. They are blank only where a number or a time is due, or no such id is known.
WORDS_FOR_NOTHING = (*BLANKS, "NA", "None", "-")
IN_LOWER_CASE = tuple(dict.fromkeys(word.lower() for word in WORDS_FOR_NOTHING))
