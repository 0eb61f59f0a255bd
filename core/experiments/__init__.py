"""The papers' experiments and the public test sets. Nothing else in `core` imports them."""
