"""The command line, the Python client and file readers."""
