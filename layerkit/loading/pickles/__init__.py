"""Opens pickles, wherever their classes have moved and whichever version wrote them."""
