"""The targets, and the tiles that follow from them."""
