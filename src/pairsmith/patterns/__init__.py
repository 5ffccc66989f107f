"""The regular expression compiler: from a pattern to a table that a kernel runs."""
