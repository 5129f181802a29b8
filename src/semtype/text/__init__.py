"""Words, tags, n-grams and vocabularies. Arrays in, arrays out."""
