"""One folder for each algorithm, with all that it knows."""
