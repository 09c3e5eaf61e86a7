"""One run, many runs, and the reports made from them."""
