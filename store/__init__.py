"""The only code that knows LMDB and the stored format."""
