"""motifd finds what keeps recurring in live documents, logs and call records."""
