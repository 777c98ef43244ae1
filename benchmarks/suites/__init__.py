"""One module a subject. Each has a `rows()` that measures and yields `Row`s."""
