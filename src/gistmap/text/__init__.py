"""Words, sentences, languages and passages."""
